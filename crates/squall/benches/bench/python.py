"""The Python side of the `python` and `ray` benchmarks: `python.py QUESTION SCENARIO AMOUNT` prints JSON."""

import json
import sys
import time
import timeit

import squall


class Dealer(squall.Scheduler):
    def on_submit(self, run, task):
        run.assign(task, task % 4)


class Ticker(Dealer):
    """Its timer events far outnumber the others."""

    EVENTS = 50_000

    def on_start(self, run):
        self.left = self.EVENTS
        run.set_timer(0)

    def on_timer(self, run, tag):
        self.left -= 1
        if self.left:
            run.set_timer(run.now + 1e-6)


def best_of(runs, work):
    return min(timeit.repeat(work, number=1, repeat=int(runs)))


def call(keys, runs):
    return {"seconds": best_of(runs, lambda: squall.simulate(keys).makespan_s)}


def decision(keys, runs):
    return {"seconds": best_of(runs, lambda: squall.simulate(keys, scheduler=Dealer)) / keys["workflow"]["tasks"]}


def event(keys, runs, command=squall.simulate):
    small = {"workflow.tasks": 25, "scheduler": Ticker}
    return {"seconds": best_of(runs, lambda: command(keys, small)) / Ticker.EVENTS}


def timed(work):
    began = time.perf_counter()
    return work(), time.perf_counter() - began


def on_ray(keys, seconds):
    from squall._ray import Client

    _, sample = timed(lambda: squall.campaign(keys, trials=300))
    trials = max(round(300 * seconds / sample), 1)
    client, start = timed(lambda: Client("local"))
    _, warm_up = timed(lambda: squall.campaign(keys, trials=10, ray=True))
    theirs, ray = timed(lambda: squall.campaign(keys, trials=trials, ray=True))
    client.close()
    ours, local = timed(lambda: squall.campaign(keys, trials=trials, threads=client.cores))
    assert theirs.summary == ours.summary
    runs = sum(ours.points["trials"])
    return {"local": local, "ray": ray, "start": start + warm_up, "runs": runs, "cores": client.cores}


QUESTIONS = {
    "call": call,
    "decision": decision,
    "event": event,
    "campaign-event": lambda keys, runs: event(keys, runs, squall.campaign),
    "ray": on_ray,
}

print(json.dumps(QUESTIONS[sys.argv[1]](json.loads(sys.argv[2]), float(sys.argv[3]))))
