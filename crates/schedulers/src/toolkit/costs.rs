//! Estimates of every task and edge on a fixed fleet.

use std::collections::BTreeMap;

use squall_kernel::{Bytes, Duration, Id, IdVec, define_id};
use squall_platform::{Intermediates, Platform, VmId};
use squall_workflow::{TaskId, Workflow};

use super::kind::{Kind, Load, Port, engine_node, flow_time, misfit, together};
use super::profile::Need;
use crate::problem::{Problem, ProblemError};

define_id!(
    /// A VM type of the fleet, numbered in the order of their first VMs.
    pub(crate) KindId
);

/// The VMs of one type. They are interchangeable but for what has been placed on them.
#[derive(Debug)]
pub(crate) struct Group<'a> {
    pub(crate) kind: Kind<'a>,
    pub(crate) vms: Vec<VmId>,
    /// Whether memory can run out before cores do.
    memory_binds: bool,
}

impl Group<'_> {
    /// How much it counts in a mean over processors.
    pub(crate) fn cores(&self) -> f64 {
        f64::from(self.kind.spec.cores) * self.vms.len() as f64
    }
}

/// What tasks and transfers are expected to cost. Estimates ignore contention, and copies made for other readers.
#[derive(Debug)]
pub(crate) struct Costs<'a> {
    pub(crate) workflow: &'a Workflow,
    pub(crate) platform: &'a Platform,
    /// The engine's own node comes last, if a task is light.
    pub(crate) groups: IdVec<KindId, Group<'a>>,
    pub(crate) kind_of: IdVec<VmId, KindId>,
    /// Each task's data, and the time that it takes on any VM alike: to launch and to verify.
    loads: IdVec<TaskId, (Load, Duration)>,
    means: IdVec<TaskId, Duration>,
    /// What each task takes from each of its parents, in their order.
    volumes: Vec<Bytes>,
    first_edge: IdVec<TaskId, u32>,
    mean_pace: Option<Duration>,
}

impl<'a> Costs<'a> {
    /// Fails if there is no fleet, or if a task can run nowhere on it.
    pub(crate) fn new(problem: Problem<'a>) -> Result<Self, ProblemError> {
        let Problem { workflow, setup, .. } = problem;
        let (platform, rules) = (&setup.platform, &setup.rules);
        let (groups, kind_of) = group_fleet(problem)?;
        let launch = launch_time(platform);
        let verify =
            |task| if rules.verifies(None) { rules.verify_time(workflow.input_size(task)) } else { Duration::ZERO };
        let loads = workflow.tasks().map(|task| (Load::of(workflow, platform, task), launch + verify(task))).collect();
        let (volumes, first_edge) = edge_volumes(workflow, platform);
        let mean_pace = mean_pace(&groups);
        let means = IdVec::default();
        let mut costs = Self { workflow, platform, groups, kind_of, loads, means, volumes, first_edge, mean_pace };
        costs.means = workflow.tasks().map(|task| costs.find_mean(task)).collect::<Result<_, _>>()?;
        costs.check_finite()?;
        Ok(costs)
    }

    fn find_mean(&self, task: TaskId) -> Result<Duration, ProblemError> {
        let (mut total, mut cores) = (Duration::ZERO, 0.0);
        for (kind, duration) in self.durations(task) {
            total += duration * self.groups[kind].cores();
            cores += self.groups[kind].cores();
        }
        if cores == 0.0 {
            let kinds: Vec<_> = self.groups.iter().map(|group| group.kind.clone()).collect();
            return Err(misfit(self.workflow, &kinds, task));
        }
        Ok(total / cores)
    }

    /// Makes sure that no schedule, however bad, reaches infinity.
    fn check_finite(&self) -> Result<(), ProblemError> {
        let kinds = self.groups.iter().map(|group| &group.kind);
        let per_byte: Duration = kinds.clone().map(|kind| kind.send.pace_to(kind.receive) * 2.0).sum();
        let edges = self.volumes.iter().map(|volume| flow_time(self.platform.latency, per_byte, volume.as_f64()));
        let total: Duration = self.means.iter().copied().chain(edges).chain(kinds.map(|kind| kind.spec.boot)).sum();
        let cores: f64 = self.groups.iter().map(Group::cores).sum();
        if (total.seconds() * cores * 4.0).is_finite() { Ok(()) } else { Err(ProblemError::Overflow) }
    }

    /// How long a task holds its cores on a type, if it can run there, given its wait for files from other VMs.
    #[inline]
    pub(crate) fn duration_with_copy(&self, task: TaskId, kind: KindId, copy: Duration) -> Option<Duration> {
        let (kind, (load, fixed)) = (&self.groups[kind].kind, &self.loads[task]);
        Some(kind.compute(task)? + *fixed + kind.io(load, copy))
    }

    /// How long a task holds its cores on a type when no file comes from another VM: `w(t, p)`.
    #[inline]
    pub(crate) fn duration(&self, task: TaskId, kind: KindId) -> Option<Duration> {
        self.duration_with_copy(task, kind, Duration::ZERO)
    }

    /// [`duration`](Self::duration) on each type that can run a task.
    #[inline]
    pub(crate) fn durations(&self, task: TaskId) -> impl Iterator<Item = (KindId, Duration)> {
        self.groups.ids().filter_map(move |kind| Some((kind, self.duration(task, kind)?)))
    }

    /// [`duration`](Self::duration) without reading or writing.
    pub(crate) fn duration_without_io(&self, task: TaskId, kind: KindId) -> Option<Duration> {
        Some(self.groups[kind].kind.compute(task)? + self.loads[task].1)
    }

    /// The mean of [`duration`](Self::duration) over the cores that can run a task: `wm(t)`.
    #[inline]
    pub(crate) fn mean(&self, task: TaskId) -> Duration {
        self.means[task]
    }

    /// A task's parents, each with the data that must move if it ran on another VM.
    #[inline]
    pub(crate) fn edges(&self, task: TaskId) -> impl Iterator<Item = (TaskId, Bytes)> + Clone {
        let volumes = &self.volumes[self.first_edge[task] as usize..];
        self.workflow.parents(task).iter().copied().zip(volumes.iter().copied())
    }

    /// The time to move data between two VMs.
    #[inline]
    pub(crate) fn transfer(&self, volume: Bytes, from: Port, to: Port) -> Duration {
        flow_time(self.platform.latency, from.pace_to(to), volume.as_f64())
    }

    /// The mean of [`transfer`](Self::transfer) over pairs of cores on different VMs: `c(u, t)`.
    #[inline]
    pub(crate) fn mean_transfer(&self, volume: Bytes) -> Duration {
        self.mean_pace.map_or(Duration::ZERO, |pace| flow_time(self.platform.latency, pace, volume.as_f64()))
    }

    /// Yields `order`, and reads each batch of tasks ahead in a tight loop. Ranks jump about the workflow, and
    /// this lets the processor wait for many cache misses at once.
    pub(crate) fn fetching(&self, order: &[TaskId]) -> impl Iterator<Item = TaskId> {
        let touch = |&task: &TaskId| {
            let (load, fixed) = &self.loads[task];
            let sizes = (self.workflow.cores(task), self.workflow.runtime(task));
            std::hint::black_box((load.store_in, *fixed, sizes, self.edges(task).next()));
        };
        order.chunks(32).inspect(move |batch| batch.iter().for_each(touch)).flatten().copied()
    }

    /// A VM's type.
    #[inline]
    pub(crate) fn kind(&self, vm: VmId) -> &Kind<'a> {
        &self.groups[self.kind_of[vm]].kind
    }

    /// What a task takes of a VM of this type, leaving out memory that cannot run short.
    #[inline]
    pub(crate) fn need(&self, task: TaskId, kind: KindId) -> Need {
        let memory = if self.groups[kind].memory_binds { self.workflow.memory(task) } else { Bytes::ZERO };
        Need { cores: self.workflow.cores(task), memory }
    }
}

/// The time from when an attempt takes its cores until it reads, if no other is being launched.
pub(super) fn launch_time(platform: &Platform) -> Duration {
    platform.overhead + Duration::from_seconds(platform.dispatch_rate.map_or(0.0, |rate| rate.per_second().recip()))
}

type Grouping<'a> = (IdVec<KindId, Group<'a>>, IdVec<VmId, KindId>);

fn group_fleet(problem: Problem<'_>) -> Result<Grouping<'_>, ProblemError> {
    let Problem { workflow, setup, .. } = problem;
    if setup.fleet.is_empty() {
        return Err(ProblemError::NoFleet);
    }
    let per_core = |task| workflow.memory(task).0.div_ceil(workflow.cores(task).into());
    let hungriest = workflow.tasks().map(per_core).max().unwrap_or(0);
    let (mut groups, mut kind_of): Grouping<'_> = Default::default();
    let mut known = BTreeMap::new();
    for vm_type in setup.fleet.iter().map(|machine| machine.vm_type).chain(engine_node(workflow)) {
        let id = *known.entry(vm_type).or_insert_with(|| {
            let kind = Kind::new(workflow, &setup.platform, vm_type);
            let cores = u64::from(kind.spec.cores);
            let memory_binds = cores > 1 && kind.spec.memory.is_some_and(|memory| hungriest > memory.0 / cores);
            groups.push(Group { kind, vms: Vec::new(), memory_binds })
        });
        groups[id].vms.push(kind_of.push(id));
    }
    Ok((groups, kind_of))
}

fn edge_volumes(workflow: &Workflow, platform: &Platform) -> (Vec<Bytes>, IdVec<TaskId, u32>) {
    let mut volumes = Vec::with_capacity(workflow.edge_count());
    let mut first_edge = IdVec::with_capacity(workflow.task_count());
    let mut from_parent = vec![Bytes::ZERO; workflow.task_count()];
    for task in workflow.tasks() {
        first_edge.push(volumes.len() as u32);
        let inputs = if platform.intermediates == Intermediates::Nvme { workflow.inputs(task) } else { &[] };
        for &file in inputs {
            if let Some(parent) = workflow.producer(file) {
                let volume = &mut from_parent[parent.index()];
                *volume = together(platform.sharing, *volume, workflow.size(file));
            }
        }
        volumes.extend(workflow.parents(task).iter().map(|parent| std::mem::take(&mut from_parent[parent.index()])));
    }
    (volumes, first_edge)
}

/// The mean time per byte between cores of different VMs; none for a fleet of one.
fn mean_pace(groups: &[Group<'_>]) -> Option<Duration> {
    // For each pair of ports: the cores that have it, and the pairs of them that share a VM.
    let mut classes = BTreeMap::<(Port, Port), (f64, f64)>::new();
    for group in groups.iter().filter(|group| !group.kind.is_engine()) {
        let (cores, inside) = classes.entry((group.kind.send, group.kind.receive)).or_default();
        *cores += group.cores();
        *inside += group.cores() * f64::from(group.kind.spec.cores);
    }
    let (mut total, mut all_pairs) = (Duration::ZERO, 0.0);
    for (from, (senders, inside)) in &classes {
        for (to, (receivers, _)) in &classes {
            let pairs = senders * receivers - if from == to { *inside } else { 0.0 };
            total += from.0.pace_to(to.1) * pairs;
            all_pairs += pairs;
        }
    }
    (all_pairs > 0.0).then(|| total / all_pairs)
}
