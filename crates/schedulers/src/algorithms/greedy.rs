//! The simplest dynamic scheduler, and an example of the event interface.

use std::collections::VecDeque;

use squall_kernel::Bytes;
use squall_platform::{VmId, VmTypeId};
use squall_wms::{Assignment, BoxedError, Decisions, Event, FleetMark, Scheduler, View, VmState};
use squall_workflow::TaskId;

use crate::problem::ProblemError;
use crate::toolkit::{Room, Vacancies};

const UNLIMITED: Bytes = Bytes(u64::MAX);

/// Starts tasks in the order of their submission, each on the first VM that has room for it.
#[derive(Debug, Default)]
pub struct Greedy {
    waiting: VecDeque<TaskId>,
    /// A waiting task that some VM is known to suit.
    can_run: Option<TaskId>,
    /// The VM at each place in the fleet, and its room, as of `mark`.
    vms: Vec<(VmId, VmTypeId)>,
    vacancies: Vacancies,
    mark: FleetMark,
}

impl Greedy {
    fn catch_up(&mut self, view: &View<'_>) {
        for (place, vm) in view.changed_vms(&mut self.mark) {
            let known = (vm.id, vm.machine.vm_type);
            self.vms.resize(self.vms.len().max(place + 1), known);
            self.vms[place] = known;
            self.can_run.take_if(|_| vm.released);
            let cores = if vm.state == VmState::Up && !vm.released { vm.free_cores } else { 0 };
            self.vacancies.set(place, Room { cores, memory: vm.free_memory.unwrap_or(UNLIMITED) });
        }
    }
}

impl Scheduler for Greedy {
    fn name(&self) -> &str {
        "greedy"
    }

    fn on_event(&mut self, event: Event, view: &View<'_>, decisions: &mut Decisions) -> Result<(), BoxedError> {
        match event {
            Event::Start => *self = Self::default(),
            Event::Submit(task) => self.waiting.push_back(task),
            _ => {}
        }
        if view.more_events() || self.waiting.is_empty() {
            return Ok(());
        }
        self.catch_up(view);
        while let Some(&task) = self.waiting.front() {
            let need = Room { cores: view.tasks().cores(task), memory: view.tasks().memory(task) };
            let Some(place) = self.vacancies.first(need, |place| view.can_run(task, self.vms[place].1)) else {
                let types = || view.vms().map(|vm| vm.machine.vm_type);
                if self.can_run != Some(task) && !types().any(|vm_type| view.can_run(task, vm_type)) {
                    let types = types().map(|vm_type| view.platform().vm_type(vm_type));
                    return Err(ProblemError::misfit(view.tasks(), task, types).into());
                }
                self.can_run = Some(task);
                break;
            };
            decisions.assign(Assignment::new(task, self.vms[place].0));
            self.waiting.pop_front();
            // The view does not show this round's decisions.
            let free = self.vacancies.get(place);
            let memory = if free.memory == UNLIMITED { UNLIMITED } else { free.memory - need.memory };
            self.vacancies.set(place, Room { cores: free.cores - need.cores, memory });
        }
        Ok(())
    }
}
