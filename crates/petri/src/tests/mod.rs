//! Nets whose tasks are all light need no scheduler, so this crate can run them by itself.

mod analysis;
mod random_nets;
mod refusals;
mod runs;

use proptest::test_runner::{Config, RngSeed};
use squall_files::Source;
use squall_kernel::{Streams, Time};
use squall_platform::Platform;
use squall_trace::{Record, Rules, Setup};
use squall_wms::{BoxedError, Decisions, Event, Run, RunError, RunResult, Scheduler, View};
use squall_workflow::TaskTable;

use crate::{Arrivals, Member, Mix, Net, Params, Process};

struct Idle;

impl Scheduler for Idle {
    fn name(&self) -> &str {
        "idle"
    }

    fn on_event(&mut self, _: Event, _: &View<'_>, _: &mut Decisions) -> Result<(), BoxedError> {
        Ok(())
    }
}

pub(crate) fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Config::default() }
}

fn net(text: &str) -> Net {
    Net::parse(Source::from_text("net.yaml", text), Params::new()).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

fn arriving(text: &str, times: &[f64]) -> Mix {
    let arrivals = Arrivals::At(times.iter().copied().map(Time::from_seconds).collect());
    Mix::new(vec![Member { name: "n".into(), process: Process::Net(net(text)), arrivals }]).unwrap()
}

/// Also checks the trace.
fn simulate(mix: &Mix, seed: u64) -> Result<(RunResult, Vec<Record>), RunError> {
    let setup = Setup { platform: Platform::new([]), fleet: Vec::new(), rules: Rules::default() };
    let (tasks, mut records) = (TaskTable::default(), Vec::new());
    let run = Run { sink: Some(&mut records), ..Run::new(&setup, &tasks) };
    let result = squall_wms::run(run, &mut mix.simulated(Streams { seed, trial: 0 }), &mut Idle)?;
    squall_trace::check(&setup, records.clone()).unwrap();
    Ok((result, records))
}
