//! A recorded run again, with the same placements and order, on a changed platform or under changed failures.

mod luck;
mod placements;
mod workload;

use serde_json::{Map, json};
use squall_failure::{Faults, NoFaults};
use squall_files::InputError;
use squall_kernel::Streams;
use squall_platform::{Machine, Platform, VmTypeId};
use squall_scenario::{Conditions, Document, Resolver};
use squall_trace::{Header, RunLog, Setup, Sink};
use squall_wms::{Run, RunError, RunResult};
use squall_workflow::{NewTask, TaskTable, Workflow};

use self::luck::Luck;
use self::placements::Placements;
use self::workload::Arrivals;
use crate::wfformat::runtime;

/// The keys that can change while the placements stay.
const CHANGEABLE: [&str; 4] = ["platform", "failures", "deadline", "seed"];
/// What errors blame.
const ORIGIN: &str = "--set";

/// A run that never happened.
#[derive(Clone, Debug, PartialEq)]
pub struct WhatIf {
    /// Its figures.
    pub result: RunResult,
    /// Its tables.
    pub log: RunLog,
    /// How many tasks the recorded run never placed. They go to its VMs in turn.
    pub unplaced: usize,
}

/// Runs again with these `key.path=value` settings. It reads no file but one that a setting names.
///
/// The recorded faults strike again, except those of a kind whose settings change. These are drawn afresh.
pub fn what_if(header: &Header, log: &RunLog, settings: &[String]) -> Result<WhatIf, InputError> {
    let resolver = Resolver::default();
    let mut document = document(header)?;
    let before = resolver.conditions(&log.setup.platform, &document)?;
    settings.iter().try_for_each(|setting| document.apply(setting))?;
    refuse_other_keys(&document)?;
    let Conditions { platform, mut rules, faults, seed } = resolver.conditions(&log.setup.platform, &document)?;
    if !document.is_overridden("deadline") {
        rules.deadline = log.setup.rules.deadline;
    }
    let rent = |machine| same_machine(machine, &log.setup.platform, &platform);
    let fleet = log.setup.fleet.iter().copied().map(rent).collect::<Result<_, _>>()?;
    let placements = Placements::of(log, rent)?;
    let setup = Setup { platform, fleet, rules };

    let measured = header.real.then(|| with_measured_runtimes(header, log));
    let tasks = measured.as_ref().unwrap_or(&log.tasks);
    let graph = Workflow::new(tasks.clone()).map_err(|cycle| InputError::new(ORIGIN, cycle))?;
    let run = |faults: &mut dyn Faults, sink: Option<&mut dyn Sink>| {
        let run = Run { faults: Some(faults), sink: sink.map(|sink| sink as _), ..Run::new(&setup, tasks) };
        squall_wms::run(run, &mut Arrivals::new(log, &graph), &mut placements.scheduler()).map_err(blame)
    };
    let makespan = faults.needs_fault_free_run().then(|| run(&mut NoFaults, None)).transpose()?.map(|it| it.makespan);
    let drawn = faults.trial(Streams { seed, trial: header.trial }, makespan);
    let kept = (seed == before.seed).then_some((&before.faults, &faults));
    let mut new_log = RunLog::new(setup.clone());
    let result = run(&mut Luck::new(placements.recorded_faults(log), drawn, kept), Some(&mut new_log))?;
    Ok(WhatIf { result, log: new_log, unplaced: placements.unplaced })
}

/// The keys that settings start from. The platform and the deadline are taken from the setup, where they are resolved.
fn document(header: &Header) -> Result<Document, InputError> {
    let recorded = |key: &str| header.scenario.get(key);
    Document::from_value(json!({"platform": {}, "failures": recorded("failures"), "seed": recorded("seed")}), ".")
}

fn refuse_other_keys(document: &Document) -> Result<(), InputError> {
    let keys = document.to_value();
    let other = keys.as_object().into_iter().flat_map(Map::keys).find(|key| !CHANGEABLE.contains(&key.as_str()));
    other.map_or(Ok(()), |key| {
        let help =
            "help: set keys under `platform` or `failures`, `deadline` or `seed`; for others, use `squall simulate`";
        Err(document.error_at(&[key], format_args!("`{key}` cannot change while the placements stay\n{help}")))
    })
}

/// The machine whose type has the same name on the new platform.
fn same_machine(machine: Machine, old: &Platform, new: &Platform) -> Result<Machine, InputError> {
    let name = &old.vm_type(machine.vm_type).name;
    let same_place = new.vm_types.get(machine.vm_type).is_some_and(|vm_type| vm_type.name == *name);
    let vm_type: Option<VmTypeId> = if same_place { Some(machine.vm_type) } else { new.find_vm_type(name) };
    vm_type.map(|vm_type| Machine { vm_type, ..machine }).ok_or_else(|| {
        let help = "help: change that type's keys, as in `--set platform.every_type.nic=100Gbps`";
        InputError::new(ORIGIN, format_args!("the run used VM type `{name}`, which the new platform lacks\n{help}"))
    })
}

/// The tasks of a real execution, each with the runtime that it had, scaled to speed 1.
fn with_measured_runtimes(header: &Header, log: &RunLog) -> TaskTable {
    let (old, mut new) = (&log.tasks, TaskTable::default());
    old.files().for_each(|file| _ = new.add_file(old.file_name(file), old.size(file), old.is_exit(file)));
    for task in old.tasks() {
        let measured = runtime(header, log, task).zip(log.progress[task].success);
        let measured = measured.map(|(runtime, attempt)| runtime * log.vm_type(log.attempts[attempt].vm).speed);
        new.add_task(NewTask { runtime: measured.or(old.runtime(task)), runtimes_by_type: &[], ..old.task(task) });
    }
    new
}

fn blame(error: RunError) -> InputError {
    let cause = match error {
        RunError::Decision { cause, .. } => cause.to_string(),
        RunError::Stalled { cause, .. } => cause,
        other => other.to_string(),
    };
    InputError::new(ORIGIN, format_args!("the recorded placements cannot run with these settings: {cause}"))
}
