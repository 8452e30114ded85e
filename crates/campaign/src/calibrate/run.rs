//! One recorded run, rebuilt so that it can be simulated.

use std::collections::BTreeSet;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use squall_files::{InputError, Source, printable};
use squall_kernel::Duration;
use squall_platform::{Machine, Platform, VmType};
use squall_scenario::MAX_CORES;
use squall_schedulers::Greedy;
use squall_trace::{Outcome, Rules, Setup};
use squall_wms::Dag;
use squall_workflow::{Loaded, ReadOptions, RecordedRun, Repair, Stats, Workflow};

use super::settings::{Costs, Settings};

/// How far a bound may pass the recorded makespan, since files round their times.
const ROUNDING: f64 = 1.02;
const GIVE_MACHINES: &str = "help: say what it ran on with `--cores` and `--machines`";
const LEAVE_OUT: &str = "help: leave this run out";

/// Equal machines, in place of those that a file records.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Machines {
    /// How many there were.
    pub count: NonZeroU32,
    /// The cores of each.
    pub cores: NonZeroU32,
}

/// A recorded run that can be calibrated on.
#[derive(Clone, Debug)]
pub struct Run {
    pub(super) path: PathBuf,
    pub(super) recorded: Duration,
    /// The cores of each machine.
    pub(super) machines: Vec<u32>,
    /// Roughly what each cost would be, if it alone explained the makespan; zero if it cannot.
    pub(super) sole_costs: Costs,
    pub(super) repairs: Vec<Repair>,
    workflow: Workflow,
}

impl Run {
    /// Reads a run, and refuses one that lacks a figure or contradicts itself.
    pub fn read(path: &Path, machines: Option<Machines>) -> Result<Self, InputError> {
        Self::new(path, squall_workflow::read(&Source::read(path)?, &ReadOptions::default())?, machines)
    }

    /// The file that it was read from.
    pub fn path(&self) -> &Path {
        &self.path
    }

    pub(super) fn new(path: &Path, loaded: Loaded, machines: Option<Machines>) -> Result<Self, InputError> {
        let refuse = |message| InputError::new(path, message);
        let Loaded { workflow, recorded, repairs, .. } = loaded;
        let record = recorded.filter(|record| record.makespan > Duration::ZERO).ok_or_else(|| {
            let help = "help: give a WfFormat file of a real run, or a Nextflow trace with a `submit` column";
            refuse(format!("it records no makespan\n{help}"))
        })?;
        let machines = match machines {
            Some(Machines { count, cores }) => vec![cores.get(); count.get() as usize],
            None => recorded_machines(&record).map_err(refuse)?,
        };
        let cores = total_cores(&machines);
        if cores > f64::from(MAX_CORES) {
            return Err(refuse(format!(
                "its machines have {cores} cores, and the limit is {MAX_CORES}\n{GIVE_MACHINES}"
            )));
        }
        let stats = squall_workflow::stats(&workflow);
        let bound = compute_bound(&workflow, &stats, &machines, record.makespan).map_err(refuse)?;
        let sole_costs = sole_costs(&stats, &machines, record.makespan, bound);
        Ok(Self { path: path.to_owned(), recorded: record.makespan, machines, sole_costs, repairs, workflow })
    }

    /// The makespan on its own machines. Tasks start in the order in which they become ready, as in a batch queue.
    pub(super) fn simulate(&self, settings: Settings) -> Result<Duration, InputError> {
        let sizes = self.machines.iter().copied().collect();
        let mut platform = Platform::new(recorded_types(&sizes));
        settings.apply(&mut platform);
        let vm_type = |&cores: &u32| platform.vm_types.entries().find(|(_, vm_type)| vm_type.cores == cores);
        let fleet = self.machines.iter().filter_map(vm_type).map(|(id, _)| Machine::on_demand(id)).collect();
        let setup = Setup { platform, fleet, rules: Rules::default() };
        let run = squall_wms::Run::new(&setup, &self.workflow);
        let cause = match squall_wms::run(run, &mut Dag::new(&self.workflow), &mut Greedy::default()) {
            Ok(result) if result.outcome == Outcome::Completed => return Ok(result.makespan),
            Ok(result) => result.failure.unwrap_or_default(),
            Err(error) => error.to_string(),
        };
        Err(InputError::new(&self.path, format_args!("it cannot be simulated: {cause}")))
    }
}

/// A VM type for each size of machine. Memory is left out, since files give it in several units.
pub(super) fn recorded_types(sizes: &BTreeSet<u32>) -> impl Iterator<Item = VmType> {
    sizes.iter().map(|&cores| VmType::new(format!("recorded-{cores}"), cores))
}

fn recorded_machines(record: &RecordedRun) -> Result<Vec<u32>, String> {
    if record.machines.is_empty() {
        return Err(format!("it records no machines\n{GIVE_MACHINES}"));
    }
    let cores = record.machines.iter().map(|machine| {
        let missing = || format!("it records no cores for machine `{}`\n{GIVE_MACHINES}", printable(&machine.name));
        machine.cores.filter(|&cores| cores > 0).ok_or_else(missing)
    });
    cores.collect()
}

/// The time that computing alone takes. No setting could make up for a bound past the makespan.
fn compute_bound(workflow: &Workflow, stats: &Stats, machines: &[u32], makespan: Duration) -> Result<Duration, String> {
    let largest = machines.iter().copied().max().unwrap_or(0);
    let mut work = Duration::ZERO;
    for task in workflow.tasks() {
        let (name, cores) = (printable(workflow.name(task)), workflow.cores(task));
        if cores > largest {
            return Err(format!(
                "task `{name}` needs {cores} cores, but no machine has over {largest}\n{GIVE_MACHINES}"
            ));
        }
        let runtime = workflow.runtime(task).ok_or_else(|| format!("task `{name}` has no runtime\n{LEAVE_OUT}"))?;
        work += runtime * f64::from(cores);
    }
    let path = stats.critical_path.ok_or_else(|| format!("it has no tasks\n{LEAVE_OUT}"))?;
    let load = work / total_cores(machines);
    if path > makespan * ROUNDING {
        Err(format!("its critical path, {path}, is longer than its makespan, {makespan}\n{LEAVE_OUT}"))
    } else if load > makespan * ROUNDING {
        Err(format!("its machines need {load} for its tasks, but its makespan is {makespan}\n{GIVE_MACHINES}"))
    } else {
        Ok(path.max(load))
    }
}

fn total_cores(machines: &[u32]) -> f64 {
    machines.iter().copied().map(f64::from).sum()
}

fn sole_costs(stats: &Stats, machines: &[u32], makespan: Duration, bound: Duration) -> Costs {
    let (tasks, gap) = (stats.tasks as f64, (makespan - bound).seconds().max(0.0));
    let overheads_in_a_row = (tasks / total_cores(machines)).max(stats.levels as f64);
    let bytes = (stats.data.read + stats.data.written).as_f64();
    // Launches overlap with computing, so they must fill the whole makespan, not just the gap.
    [gap / overheads_in_a_row, makespan.seconds() / tasks, if bytes > 0.0 { gap / bytes } else { 0.0 }]
}
