//! A static schedule, and the one scheduler that carries out any of them.

use squall_kernel::Duration;
use squall_platform::Machine;
use squall_trace::{Assignment, Cores, LeaseRequest};

use crate::error::BoxedError;
use crate::scheduler::{Decisions, Event, Scheduler};
use crate::view::View;

/// A VM that a plan rents for itself: from when an attempt on it could start until it has done its work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PlannedLease {
    /// What to rent.
    pub machine: Machine,
    /// Leases with the same number here never share a host.
    pub apart: Option<u32>,
}

/// Where every task runs, and in what order.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Plan {
    /// The VMs that it rents. They are numbered after those of the fixed fleet.
    pub leases: Vec<PlannedLease>,
    /// Its attempts. An attempt's id is its place here, and each core runs its attempts in this order.
    /// Light tasks have none.
    pub attempts: Vec<Assignment>,
    /// The makespan that the planner expects, if it has an opinion.
    pub makespan: Option<Duration>,
}

/// Carries out a [`Plan`]. The engine's own recovery deals with faults.
#[derive(Debug)]
pub struct PlanFollower<'a> {
    name: &'a str,
    plan: &'a Plan,
}

impl<'a> PlanFollower<'a> {
    /// A follower that errors call `name`.
    pub fn new(name: &'a str, plan: &'a Plan) -> Self {
        Self { name, plan }
    }
}

impl Scheduler for PlanFollower<'_> {
    fn name(&self) -> &str {
        self.name
    }

    fn follows_progress(&self) -> bool {
        false
    }

    fn on_event(&mut self, event: Event, _: &View<'_>, decisions: &mut Decisions) -> Result<(), BoxedError> {
        if event == Event::Start {
            decisions.list.reserve(self.plan.attempts.len() + 2 * self.plan.leases.len());
            let request = |&PlannedLease { machine, apart }| LeaseRequest { machine, apart, when_needed: true };
            let leased: Vec<_> = self.plan.leases.iter().map(|lease| decisions.request(request(lease))).collect();
            for assignment in &self.plan.attempts {
                // Copying the cores is much faster than cloning them.
                let (cores, awaits) = (Cores::from_slice(&assignment.cores), assignment.awaits.clone());
                decisions.assign(Assignment { cores, awaits, ..*assignment });
            }
            leased.into_iter().for_each(|vm| decisions.release(vm));
        }
        Ok(())
    }
}
