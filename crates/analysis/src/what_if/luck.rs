//! Faults that are recorded for some kinds, and drawn afresh for others.

use squall_failure::{Crash, FaultModel, Faults, Preemption, Script};
use squall_kernel::{Duration, Time};
use squall_platform::{HostId, VmId};
use squall_workflow::TaskId;

pub(super) struct Luck<Drawn> {
    recorded: Script,
    drawn: Drawn,
    keeps_crashes: bool,
    keeps_preemptions: bool,
    keeps_noise: bool,
    keeps_attacks: bool,
}

impl<Drawn: Faults> Luck<Drawn> {
    /// Keeps the recorded faults of each kind that the old and the new model agree on; with no models, none.
    pub(super) fn new(recorded: Script, drawn: Drawn, models: Option<(&FaultModel, &FaultModel)>) -> Self {
        Self {
            recorded,
            drawn,
            keeps_crashes: models.is_some_and(|(old, new)| old.crashes == new.crashes),
            keeps_preemptions: models.is_some_and(|(old, new)| old.preemptions == new.preemptions),
            keeps_noise: models.is_some_and(|(old, new)| old.noise == new.noise),
            keeps_attacks: models.is_some_and(|(old, new)| old.attack_rate == new.attack_rate),
        }
    }

    fn source(&mut self, keeps: bool) -> &mut dyn Faults {
        if keeps { &mut self.recorded } else { &mut self.drawn }
    }
}

impl<Drawn: Faults> Faults for Luck<Drawn> {
    fn fixed_crashes(&mut self) -> Vec<Crash> {
        self.source(self.keeps_crashes).fixed_crashes()
    }

    fn next_crash(&mut self, host: HostId, earlier: u32, since: Time) -> Option<Crash> {
        self.source(self.keeps_crashes).next_crash(host, earlier, since)
    }

    fn one_host_down_at_a_time(&self) -> bool {
        !self.keeps_crashes && self.drawn.one_host_down_at_a_time()
    }

    fn preemption(&mut self, vm: VmId, since: Time) -> Option<Preemption> {
        self.source(self.keeps_preemptions).preemption(vm, since)
    }

    fn runtime_factor(&mut self, task: TaskId) -> f64 {
        self.source(self.keeps_noise).runtime_factor(task)
    }

    fn is_attacked(&mut self, task: TaskId, number: u32, compute: Duration) -> bool {
        self.source(self.keeps_attacks).is_attacked(task, number, compute)
    }
}
