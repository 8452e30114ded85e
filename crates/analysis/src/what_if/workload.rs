//! A recorded run's tasks, as a workload whose timing may change.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use serde_json::Value;
use squall_kernel::{IdVec, Time};
use squall_trace::{News, RunLog};
use squall_wms::{BoxedError, Desk, Workload};
use squall_workflow::{TaskId, Workflow};

/// Submits each task once its parents have succeeded. One that also waited for an arrival waits until that time again.
pub(super) struct Arrivals<'a> {
    log: &'a RunLog,
    graph: &'a Workflow,
    unfinished_parents: IdVec<TaskId, usize>,
    unfinished: usize,
    early: BinaryHeap<Reverse<(Time, TaskId)>>,
}

impl<'a> Arrivals<'a> {
    pub(super) fn new(log: &'a RunLog, graph: &'a Workflow) -> Self {
        let unfinished_parents = graph.tasks().map(|task| graph.parents(task).len()).collect();
        Self { log, graph, unfinished_parents, unfinished: graph.task_count(), early: BinaryHeap::new() }
    }

    fn offer(&mut self, task: TaskId) {
        if self.unfinished_parents[task] == 0 {
            let parents_done = self.graph.parents(task).iter().filter_map(|&parent| self.log.done_at(parent)).max();
            let arrival = self.log.progress[task].submitted.filter(|&submitted| Some(submitted) > parents_done);
            self.early.push(Reverse((arrival.unwrap_or_default(), task)));
        }
    }
}

impl Workload for Arrivals<'_> {
    fn start(&mut self, desk: &mut Desk<'_, '_>) -> Result<(), BoxedError> {
        self.graph.tasks().for_each(|task| self.offer(task));
        self.wake(desk)
    }

    fn completed(&mut self, task: TaskId, _: Option<Value>, desk: &mut Desk<'_, '_>) -> Result<(), BoxedError> {
        self.unfinished -= 1;
        for &child in self.graph.children(task) {
            self.unfinished_parents[child] -= 1;
            self.offer(child);
        }
        self.wake(desk)
    }

    fn wake(&mut self, desk: &mut Desk<'_, '_>) -> Result<(), BoxedError> {
        while let Some(&Reverse((arrival, task))) = self.early.peek() {
            if arrival > desk.now() {
                desk.tell(News::WakeAt(arrival));
                break;
            }
            self.early.pop();
            desk.tell(News::Submit { task, instance: None });
        }
        if self.unfinished == 0 {
            desk.tell(News::Done { failure: None, result: None });
        }
        Ok(())
    }
}
