//! How long a VM is rented to run one task.

use squall_kernel::Duration;
use squall_workflow::TaskId;

use super::costs::launch_time;
use super::kind::{Kind, Load, Port, flow_time};
use crate::problem::Problem;

/// The parts of a task's rent that are the same on every type. The task verifies its data.
pub(crate) struct Rental {
    pub(crate) load: Load,
    /// To launch and to verify.
    fixed: Duration,
    latency: Duration,
}

impl Rental {
    pub(crate) fn new(Problem { workflow, setup, .. }: Problem<'_>, task: TaskId) -> Self {
        let platform = &setup.platform;
        let fixed = launch_time(platform) + setup.rules.verify_time(workflow.input_size(task));
        Self { load: Load::of(workflow, platform, task), fixed, latency: platform.latency }
    }

    /// From the lease of a new VM to the task's end, if its parents' files all come through `sender`.
    #[inline]
    pub(crate) fn on(&self, kind: &Kind<'_>, compute: Duration, sender: Port) -> Duration {
        let copy = flow_time(self.latency, sender.pace_to(kind.receive), self.load.local_in);
        compute + self.fixed + kind.io(&self.load, copy) + kind.spec.boot
    }
}
