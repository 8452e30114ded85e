//! Running the entry task on several VMs, so that its children need not wait for its files.

use squall_kernel::{Duration, IdVec, Time};
use squall_workflow::{TaskId, Workflow};

use super::board::{Board, Slot};
use super::calendar::Fit;
use super::costs::KindId;
use super::offers::Duplicated;
use super::ranks::{first_least, is_less};
use crate::problem::{MAX_COPIES, ProblemError};

/// Which children a copy must help, to be worth making.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Helps {
    AnyChild,
    EveryChild,
}

/// The one task without parents, if there is just one and it is the scheduler's to place.
pub(crate) fn sole_entry(workflow: &Workflow) -> Option<TaskId> {
    let mut entries = workflow.tasks().filter(|&task| workflow.parents(task).is_empty());
    entries.next().filter(|&entry| entries.next().is_none() && !workflow.is_light(entry))
}

impl Board<'_> {
    /// Starts an empty board with `chain`, an entry and the tasks merged with it, on the VM that ends it first.
    /// Copies it onto each other VM where the copy ends before the files of the first could arrive.
    pub(crate) fn duplicate_entry(&mut self, chain: &[TaskId], helps: Helps) -> Result<(), ProblemError> {
        let costs = self.costs;
        let run_on = |kind: KindId| {
            let up = Time::ZERO + costs.groups[kind].kind.spec.boot;
            chain.iter().try_fold(up, |start, &task| Some(start + costs.duration(task, kind)?))
        };
        let mut finish: IdVec<KindId, Option<Time>> = costs.groups.ids().map(run_on).collect();
        let ends = finish.entries().filter_map(|(kind, end)| Some((kind, (*end)?.elapsed())));
        let (fastest, first_end) = first_least(ends).expect("some type runs the whole chain");
        let (home, last) = (costs.groups[fastest].vms[0], chain[chain.len() - 1]);

        let edges = costs.workflow.children(last).iter().flat_map(|&child| costs.edges(child));
        let volumes = edges.filter(|&(parent, _)| parent == last).map(|(_, volume)| volume);
        let volume = if helps == Helps::AnyChild { volumes.max() } else { volumes.min() };
        for (group, end) in costs.groups.iter().zip(finish.iter_mut()) {
            let send = |volume| costs.transfer(volume, costs.kind(home).send, group.kind.receive);
            *end = end.filter(|end| is_less(end.elapsed(), first_end + volume.map_or(Duration::ZERO, send)));
        }
        let copied_to = costs.kind_of.entries().filter(|&(vm, &kind)| vm != home && finish[kind].is_some());
        if copied_to.clone().count().saturating_mul(chain.len()) > MAX_COPIES {
            return Err(ProblemError::TooManyCopies {
                remedy: "use fewer VMs, or a scheduler that does not duplicate",
            });
        }

        let mut awaits = None;
        for &task in chain {
            let slot = self.on(task, home, Fit::Append).expect("the fastest type runs the whole chain");
            self.book(task, Slot { awaits: awaits.replace(task), ..slot });
        }
        for (vm, &kind) in copied_to {
            let (mut start, mut awaits) = (Time::ZERO + costs.kind(vm).spec.boot, None);
            for &task in chain {
                let length = costs.duration(task, kind).expect("copies go only where the chain can run");
                let offer = super::Offer { place: super::Place::Vm(vm), kind, ready: start, length, awaits };
                let slot = self.take_up(task, offer, Fit::Append);
                self.reserve(task, slot);
                self.duplicates.push((task, slot));
                (start, awaits) = (slot.finish, Some(task));
            }
        }
        self.duplicated = Some(Duplicated { task: last, finish });
        Ok(())
    }
}
