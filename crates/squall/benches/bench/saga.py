"""Times one SAGA scheduler on the instance on standard input. Building the instance is not timed."""

import itertools
import json
import logging
import math
import sys
import time
from importlib.metadata import version

import saga.schedulers
from saga import Network, TaskGraph

# SAGA warns when it joins several entries or exits under one.
logging.disable(logging.WARNING)

instance = json.load(sys.stdin)
nodes = [(f"p{number}", speed) for number, speed in enumerate(instance["speeds"])]
pairs = itertools.combinations_with_replacement([name for name, _ in nodes], 2)
network = Network.create(nodes, [(a, b, math.inf if a == b else instance["link"]) for a, b in pairs])
graph = TaskGraph.create(map(tuple, instance["tasks"]), map(tuple, instance["edges"]))

result = {"version": version("anrg-saga")}
name = {"heft": "HeftScheduler", "peft": "PEFTScheduler"}[instance["scheduler"]]
if scheduler := getattr(saga.schedulers, name, None):
    times = []
    while len(times) < 5 and sum(times) < 2:
        began = time.perf_counter()
        schedule = scheduler().schedule(network, graph)
        times.append(time.perf_counter() - began)
    result |= {"seconds": min(times), "makespan": schedule.makespan}
json.dump(result, sys.stdout)
