"""The Python side of the `python` and `ray` benchmarks: `python.py QUESTION KEYS AMOUNT` prints JSON."""

import gc
import json
import sys
import time
import timeit
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import squall

Keys = dict[str, Any]
Answer = dict[str, float]
T = TypeVar("T")


class InTurn(squall.Planner):
    def plan(self, problem: squall.Problem) -> squall.Plan:
        plan = squall.Plan()
        for task in problem.workflow.tasks:
            plan.assign(task, 0, [0])
        return plan


class Dealer(squall.Scheduler):
    """Deals tasks out to four VMs."""

    def on_submit(self, run: squall.Run, task: int) -> None:
        run.assign(task, task % 4)


class FirstVm(squall.Scheduler):
    def on_submit(self, run: squall.Run, task: int) -> None:
        run.assign(task, 0)


class Ticker(Dealer):
    """Its timer events far outnumber the others."""

    EVENTS = 50_000

    def on_start(self, run: squall.Run) -> None:
        self.left = self.EVENTS
        run.set_timer(0)

    def on_timer(self, run: squall.Run, tag: int) -> None:
        self.left -= 1
        if self.left:
            run.set_timer(run.now + 1e-6)


def workflow(keys: Keys) -> squall.Workflow:
    return squall.Workflow.load(keys["workflow"])


def attempts(keys: Keys) -> Callable[[], object]:
    squall.Table([], []).to_pandas()
    return lambda: squall.simulate(keys["file"]).attempts.to_pandas()


def to_networkx(keys: Keys) -> Callable[[], object]:
    import networkx  # noqa: F401

    return workflow(keys).to_networkx


ADVICE: Keys = {"deadline": "2x", "vm_types": ["c6id.large"], "spot": False, "effort": 0.01, "confidence": 0.5}
SMALL = {"workflow.tasks": 25, "scheduler": Ticker}

# Each does what is not timed, imports included, and gives the call that is.
CALLS: dict[str, Callable[[Keys], Callable[[], object]]] = {
    "call": lambda keys: partial(squall.simulate, keys),
    "load": lambda keys: partial(squall.Workflow.load, keys),
    "save": lambda keys: partial(workflow(keys).save, keys["path"], keys["format"]),
    "to_dict": lambda keys: workflow(keys).to_dict,
    "from_dict": lambda keys: partial(squall.Workflow.load, workflow(keys).to_dict()),
    "to_networkx": to_networkx,
    "from_networkx": lambda keys: partial(squall.Workflow.from_networkx, workflow(keys).to_networkx()),
    "loaded": lambda keys: partial(squall.simulate, workflow(keys)),
    "planner": lambda keys: partial(squall.simulate, keys, scheduler=InTurn),
    "scheduler": lambda keys: partial(squall.simulate, keys, scheduler=FirstVm),
    "decision": lambda keys: partial(squall.simulate, keys, scheduler=Dealer),
    "event": lambda keys: partial(squall.simulate, keys, SMALL),
    "campaign-event": lambda keys: partial(squall.campaign, keys, SMALL),
    "summary": lambda keys: lambda: squall.simulate(keys["file"]).summary,
    "trace": lambda keys: partial(squall.simulate, keys["file"], trace=keys["out"]),
    "attempts": attempts,
    "gantt": lambda keys: lambda: squall.simulate(keys["file"]).gantt,
    "report": lambda keys: lambda: squall.simulate(keys["file"]).report(),
    "charts": lambda keys: lambda: squall.campaign(keys["file"]).charts,
    "runs": lambda keys: lambda: squall.campaign(keys["file"]).runs,
    "execute": lambda keys: partial(squall.execute, keys["file"]),
    "advise": lambda keys: partial(squall.advise, keys["file"], **ADVICE),
}


def best_of(question: str, keys: Keys, runs: float) -> Answer:
    """`timeit` would turn the garbage collector off, but users have it on."""
    seconds = min(timeit.repeat(CALLS[question](keys), setup=gc.enable, number=1, repeat=int(runs)))
    return {"seconds": seconds / Ticker.EVENTS if question.endswith("event") else seconds}


def timed(work: Callable[[], T]) -> tuple[T, float]:
    began = time.perf_counter()
    return work(), time.perf_counter() - began


def on_ray(keys: Keys, seconds: float) -> Answer:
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


warnings.simplefilter("ignore", squall.ScenarioWarning)
answer = on_ray if sys.argv[1] == "ray" else partial(best_of, sys.argv[1])
print(json.dumps(answer(json.loads(sys.argv[2]), float(sys.argv[3]))))
