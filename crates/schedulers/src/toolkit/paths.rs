//! Passes over a workflow from its entries to its exits, which need no fleet.

use std::borrow::Cow;

use squall_kernel::{Duration, IdVec};
use squall_workflow::{TaskId, Workflow};

use crate::problem::ProblemError;

/// Every task after its parents, for a pass to which any such order is the same. It is the input's if that will do,
/// which reads memory straight through.
pub(crate) fn parents_first(workflow: &Workflow) -> Cow<'_, [TaskId]> {
    let is_sorted = workflow.tasks().all(|task| workflow.parents(task).iter().all(|&parent| parent < task));
    if is_sorted { workflow.tasks().collect() } else { workflow.topological_order().into() }
}

/// The end of each task, if `finish` gives it from the end of its last parent.
pub(crate) fn earliest_finishes(
    workflow: &Workflow,
    mut finish: impl FnMut(TaskId, Duration) -> Result<Duration, ProblemError>,
) -> Result<IdVec<TaskId, Duration>, ProblemError> {
    let mut ends = IdVec::filled(Duration::ZERO, workflow.task_count());
    for &task in parents_first(workflow).iter() {
        ends[task] = finish(task, latest(workflow.parents(task).iter().map(|&parent| ends[parent])))?;
        if !ends[task].seconds().is_finite() {
            return Err(ProblemError::Overflow);
        }
    }
    Ok(ends)
}

pub(crate) fn latest(times: impl Iterator<Item = Duration>) -> Duration {
    times.max().unwrap_or_default()
}
