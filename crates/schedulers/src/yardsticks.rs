//! The times that makespans and deadlines are measured against.

use std::collections::BTreeMap;

use squall_kernel::{Duration, IdVec};
use squall_platform::{Platform, VmTypeId};
use squall_wms::Rules;
use squall_workflow::{TaskId, Workflow};

use crate::problem::{Problem, ProblemError};
use crate::toolkit::paths::{earliest_finishes, latest};
use crate::toolkit::{Kind, Load, misfit};

/// The longest path, each task on the type where `cost` of its compute time is least.
fn longest_path(
    workflow: &Workflow,
    kinds: &[Kind<'_>],
    cost: impl Fn(TaskId, &Kind<'_>, Duration) -> Duration,
) -> Result<Duration, ProblemError> {
    let ends = earliest_finishes(workflow, |task, ready| {
        let least = kinds.iter().filter_map(|kind| Some(cost(task, kind, kind.compute(task)?))).min();
        Ok(ready + least.ok_or_else(|| misfit(workflow, kinds, task))?)
    })?;
    Ok(latest(ends.iter().copied()))
}

/// The types that a run can use, and how many VMs of each its fleet has. With no fleet, any can be leased.
pub(crate) fn types_in_use(Problem { workflow, setup, .. }: Problem<'_>) -> (Vec<Kind<'_>>, BTreeMap<VmTypeId, f64>) {
    let mut counts = BTreeMap::new();
    setup.fleet.iter().for_each(|machine| *counts.entry(machine.vm_type).or_default() += 1.0);
    let types = setup.platform.vm_types.ids().filter(|id| counts.is_empty() || counts.contains_key(id));
    (Kind::list(workflow, &setup.platform, types), counts)
}

/// The `x` of a deadline: the longest path with each task alone on the platform's fastest type for it, counting
/// read, compute, write and, where attacks are modelled, verify.
pub fn least_makespan(workflow: &Workflow, platform: &Platform, rules: &Rules) -> Result<Duration, ProblemError> {
    let loads: IdVec<TaskId, _> = workflow
        .tasks()
        .map(|task| (Load::of(workflow, platform, task), rules.verify_time(workflow.input_size(task))))
        .collect();
    longest_path(workflow, &Kind::list(workflow, platform, platform.vm_types.ids()), |task, kind, compute| {
        compute + loads[task].1 + kind.io(&loads[task].0, Duration::ZERO)
    })
}

/// What SLR divides a makespan by: the longest path when each task takes its least runtime and data moves for free.
pub fn critical_path(problem: Problem<'_>) -> Result<Duration, ProblemError> {
    longest_path(problem.workflow, &types_in_use(problem).0, |_, _, compute| compute)
}

/// What speedup divides by a makespan: the total runtime on the best single type. None if no type runs every task.
/// Light tasks do not count.
pub fn sequential_time(problem: Problem<'_>) -> Option<Duration> {
    let tasks = problem.workflow.tasks().filter(|&task| !problem.workflow.is_light(task));
    let total = |kind: &Kind<'_>| tasks.clone().map(|task| kind.compute(task)).sum::<Option<Duration>>();
    types_in_use(problem).0.iter().filter_map(total).min()
}
