//! The simplest dynamic scheduler, and an example of the event interface.

use std::collections::VecDeque;

use squall_wms::{Assignment, BoxedError, Decisions, Event, Scheduler, View, VmView};
use squall_workflow::TaskId;

use crate::problem::ProblemError;

/// Starts tasks in the order of their submission, each on the first VM that has room for it.
#[derive(Debug, Default)]
pub struct Greedy {
    waiting: VecDeque<TaskId>,
}

impl Scheduler for Greedy {
    fn name(&self) -> &str {
        "greedy"
    }

    fn on_event(&mut self, event: Event, view: &View<'_>, decisions: &mut Decisions) -> Result<(), BoxedError> {
        if let Event::Submit(task) = event {
            self.waiting.push_back(task);
        }
        if view.more_events() {
            return Ok(());
        }
        // The view does not show this round's decisions, so keep count of the VMs looked at so far.
        let (mut unseen, mut seen) = (view.open_vms(), smallvec::SmallVec::<[VmView; 4]>::new());
        while let Some(&task) = self.waiting.front() {
            let (cores, memory) = (view.tasks().cores(task), view.tasks().memory(task));
            let spec = |vm: &VmView| view.platform().vm_type(vm.machine.vm_type);
            let suits = |vm: &VmView| view.can_run(task, vm.machine.vm_type);
            let has_room =
                |vm: &VmView| cores <= vm.free_cores && vm.free_memory.is_none_or(|free| memory <= free) && suits(vm);
            let found = seen.iter().position(has_room).or_else(|| {
                unseen.by_ref().inspect(|vm| seen.push(*vm)).any(|vm| has_room(&vm)).then(|| seen.len() - 1)
            });
            let Some(place) = found else {
                if view.vms().any(|vm| suits(&vm)) {
                    break;
                }
                return Err(ProblemError::misfit(view.tasks(), task, view.vms().map(|vm| spec(&vm))).into());
            };
            let vm = &mut seen[place];
            decisions.assign(Assignment::new(task, vm.id));
            self.waiting.pop_front();
            vm.free_cores -= cores;
            vm.free_memory = vm.free_memory.map(|free| free - memory);
            if vm.free_cores == 0 {
                seen.remove(place);
            }
        }
        Ok(())
    }
}
