//! What no schedule can beat.

use std::collections::BTreeMap;

use squall_kernel::{Bytes, Duration, IdVec, Rate};
use squall_platform::{Intermediates, Platform, Sharing, VmType, VmTypeId};
use squall_workflow::{FileId, TaskId, Workflow};

use crate::problem::{Problem, ProblemError};
use crate::toolkit::paths::{earliest_finishes, latest};
use crate::toolkit::{Kind, Load, misfit};
use crate::yardsticks::types_in_use;

/// A makespan that no run without faults or noise can beat: on the fleet or, if there is none, on any VMs.
///
/// It is the largest of the critical path, the work over the fleet's capacity, and the store's traffic over its rate.
/// Verifying is left out, since a scheduler may skip it.
pub fn lower_bound(problem: Problem<'_>) -> Result<Duration, ProblemError> {
    let Problem { workflow, setup, .. } = problem;
    let platform = &setup.platform;
    let (kinds, counts) = types_in_use(problem);
    let may_spill = may_spill(workflow, platform, &kinds);
    // For each task: its earliest start, its least duration, and its least work by each of `WEIGHTS`.
    let mut least = IdVec::filled((Duration::ZERO, Duration::ZERO, [Duration::ZERO; 2]), workflow.task_count());
    let ends = earliest_finishes(workflow, |task, ready| {
        let load = unavoidable_load(workflow, platform, task, may_spill);
        let (mut start, mut end, mut length) = (Duration::INFINITY, None, Duration::INFINITY);
        let mut work = [Duration::INFINITY; 2];
        for (kind, compute) in kinds.iter().filter_map(|kind| Some((kind, kind.compute(task)?))) {
            let (boot, overhead) =
                if kind.is_engine() { Default::default() } else { (kind.spec.boot, platform.overhead) };
            let (from, duration) = (ready.max(boot), overhead + compute + kind.io(&load, Duration::ZERO));
            (start, length) = (start.min(from), length.min(duration));
            end = Some(end.unwrap_or(Duration::INFINITY).min(from + duration));
            let held = duration * f64::from(workflow.cores(task));
            work = [0, 1].map(|way| work[way].min(held * WEIGHTS[way](kind.spec)));
        }
        least[task] = (start, length, work);
        end.ok_or_else(|| misfit(workflow, &kinds, task))
    })?;
    let path = latest(ends.iter().copied());

    let mut bound = path.max(store_bound(problem, &kinds, &counts));
    if !counts.is_empty() {
        let cores = |kind: &Kind<'_>| counts.get(&kind.id).unwrap_or(&0.0) * f64::from(kind.spec.cores);
        let capacity = WEIGHTS.map(|weight| kinds.iter().map(|kind| cores(kind) * weight(kind.spec)).sum());
        let mut tails = IdVec::filled(Duration::ZERO, workflow.task_count());
        let mut windows = Windows::new(path);
        for &task in workflow.topological_order().iter().rev() {
            tails[task] = latest(workflow.children(task).iter().map(|&child| tails[child] + least[child].1));
            if !workflow.is_light(task) {
                windows.add(least[task].0, tails[task], least[task].2);
            }
        }
        bound = bound.max(windows.bound(capacity));
    }
    Ok(bound)
}

/// What a core's time is worth. Any weights give a true bound: these suit unrelated types, and types that differ in speed.
const WEIGHTS: [fn(&VmType) -> f64; 2] = [|_| 1.0, |vm_type| vm_type.speed];

/// Whether a local disk could fill up, which sends files by routes that may be faster.
fn may_spill(workflow: &Workflow, platform: &Platform, kinds: &[Kind<'_>]) -> bool {
    let is_kept = |&file: &FileId| workflow.producer(file).map_or(platform.cache_inputs, |_| !workflow.is_exit(file));
    let total: Bytes = workflow.files().filter(is_kept).map(|file| workflow.size(file)).sum();
    kinds.iter().any(|kind| kind.spec.nvme_size.is_some_and(|size| size < total))
}

fn unavoidable_load(workflow: &Workflow, platform: &Platform, task: TaskId, may_spill: bool) -> Load {
    let mut load = Load::of(workflow, platform, task);
    if may_spill {
        (load.local_in, load.local_out) = (0.0, 0.0);
    }
    if platform.cache_inputs {
        load.store_in = 0.0;
    }
    load
}

/// The time that the store needs for what must be read from it, or written to it.
fn store_bound(problem: Problem<'_>, kinds: &[Kind<'_>], counts: &BTreeMap<VmTypeId, f64>) -> Duration {
    let (workflow, platform) = (problem.workflow, &problem.setup.platform);
    if platform.sharing == Sharing::None {
        return Duration::ZERO;
    }
    let (mut read, mut written) = (0.0, 0.0);
    for file in workflow.files() {
        let (size, readers) = (workflow.size(file).as_f64(), workflow.consumers(file).len());
        let is_entry = workflow.producer(file).is_none();
        if is_entry || workflow.is_exit(file) || platform.intermediates == Intermediates::Store {
            read += size * (if platform.cache_inputs { readers.min(1) } else { readers }) as f64;
            written += if is_entry { 0.0 } else { size };
        }
    }
    let time = |bytes: f64, store: Option<Rate>, ebs: fn(&VmType) -> Option<Rate>| {
        let vms = |kind: &Kind<'_>| if kind.is_engine() { Some(1.0) } else { counts.get(&kind.id).copied() };
        let fleet: Option<Rate> = kinds.iter().map(|kind| Some(ebs(kind.spec)? * vms(kind)?)).sum();
        store.into_iter().chain(fleet).min().map_or(0.0, |rate| bytes / rate.bytes_per_second())
    };
    let reading = time(read, platform.store_read, |vm_type| vm_type.ebs_read);
    Duration::from_seconds(reading.max(time(written, platform.store_write, |vm_type| vm_type.ebs_write)))
}

/// Tasks that all start after some *head* and leave some *tail* to run need head + work / capacity + tail.
/// Tasks are binned by both, so that many such sets are tried in linear time.
struct Windows {
    path: Duration,
    cells: Vec<[Cell; BINS]>,
}

const BINS: usize = 16;

#[derive(Clone, Copy)]
struct Cell {
    head: Duration,
    tail: Duration,
    work: [Duration; 2],
}

impl Cell {
    const EMPTY: Self = Self { head: Duration::INFINITY, tail: Duration::INFINITY, work: [Duration::ZERO; 2] };

    fn absorb(&mut self, other: Self) {
        let work = [self.work[0] + other.work[0], self.work[1] + other.work[1]];
        *self = Self { head: self.head.min(other.head), tail: self.tail.min(other.tail), work };
    }
}

impl Windows {
    fn new(path: Duration) -> Self {
        Self { path, cells: vec![[Cell::EMPTY; BINS]; BINS] }
    }

    fn add(&mut self, head: Duration, tail: Duration, work: [Duration; 2]) {
        let bin = |time: Duration| ((time / self.path * (BINS - 1) as f64).ceil() as usize).min(BINS - 1);
        let (row, column) = (bin(head), bin(tail));
        self.cells[row][column].absorb(Cell { head, tail, work });
    }

    fn bound(&self, capacity: [f64; 2]) -> Duration {
        let (mut bound, mut columns) = (Duration::ZERO, [Cell::EMPTY; BINS]);
        for row in self.cells.iter().rev() {
            let mut set = Cell::EMPTY;
            for (column, &cell) in columns.iter_mut().zip(row).rev() {
                column.absorb(cell);
                set.absorb(*column);
                if set.head < Duration::INFINITY {
                    bound = bound.max(set.head + (set.work[0] / capacity[0]).max(set.work[1] / capacity[1]) + set.tail);
                }
            }
        }
        bound
    }
}
