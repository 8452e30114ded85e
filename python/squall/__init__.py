"""Squall simulates workflows on rented machines: how long a run takes, what it costs and how often it fails."""

from ._commands import advise, campaign, execute, main, simulate
from ._errors import Error, InputError, ScenarioWarning
from ._native import VERSION, Plan, Problem, Run, Task, Vm, VmType, Workflow
from ._results import Advice, CampaignResult, Chart, RunResult, Table
from ._schedulers import Planner, Scheduler

__version__ = VERSION

__all__ = [
    "Advice",
    "CampaignResult",
    "Chart",
    "Error",
    "InputError",
    "Plan",
    "Planner",
    "Problem",
    "Run",
    "RunResult",
    "ScenarioWarning",
    "Scheduler",
    "Table",
    "Task",
    "Vm",
    "VmType",
    "Workflow",
    "advise",
    "campaign",
    "execute",
    "main",
    "simulate",
]
