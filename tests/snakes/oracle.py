"""Runs a net in SNAKES, for the tests and the benchmark to compare with.

The net comes as JSON on standard input. It may have only internal transitions, and its
expressions must mean the same in Python as in CEL.

    oracle.py states    counts its markings, and those in which nothing can fire
    oracle.py time      fires it until nothing can fire, and times that
"""

import json
import sys
import time

from snakes.nets import (
    Expression,
    Inhibitor,
    MultiArc,
    PetriNet,
    Place,
    StateGraph,
    Transition,
    Value,
    Variable,
    dot,
)


def annotation(label):
    if isinstance(label, int):
        return Value(dot) if label == 1 else MultiArc([Value(dot)] * label)
    if isinstance(label, list):
        return MultiArc([annotation(each) for each in label])
    return Variable(label) if label.isidentifier() else Expression(label)


def build(written):
    net = PetriNet("net")
    for name, tokens in written["places"].items():
        net.add_place(Place(name, [dot] * tokens if isinstance(tokens, int) else tokens))
    for name, keys in written["transitions"].items():
        guard = Expression(keys["guard"]) if "guard" in keys else None
        net.add_transition(Transition(name, guard))
        for place, label in keys["in"].items():
            net.add_input(place, name, annotation(label))
        for place in keys.get("unless", []):
            net.add_input(place, name, Inhibitor(Value(dot)))
        for place, label in keys.get("out", {}).items():
            net.add_output(place, name, annotation(label))
    return net


def count_states(net):
    graph = StateGraph(net)
    graph.build()
    dead = sum(1 for state in graph if not list(graph.successors(state)))
    return {"states": len(graph), "dead": dead}


def time_firings(net):
    """Tries only the transitions that follow the last firing, which is SNAKES at its best."""
    followers = {
        transition.name: [net.transition(name) for name in sorted(net.post(net.post(transition.name)))]
        for transition in net.transition()
    }
    candidates, firings = [each for each in net.transition() if each.modes()], 0
    began = time.perf_counter()
    while candidates:
        transition = candidates.pop()
        modes = transition.modes()
        if modes:
            transition.fire(modes[0])
            firings += 1
            seconds = time.perf_counter() - began
            if len(modes) > 1:
                candidates.append(transition)
            candidates.extend(followers[transition.name])
    return {"firings": firings, "seconds": seconds}


if __name__ == "__main__":
    job = {"states": count_states, "time": time_firings}[sys.argv[1]]
    print(json.dumps(job(build(json.load(sys.stdin)))))
