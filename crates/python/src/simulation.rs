//! One run, and what can be seen of it.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;

use pyo3::prelude::*;
use serde::Serialize;
use serde_json::json;
use squall::cli::parts::{check_outputs, describe_run, estimates, figures, run_json, scenario_heading};
use squall::trace::{Attempt, Phases, Record, RunLog, Sink, TraceWriter};
use squall::wms::{BoxedError, RunError};
use squall::{Prepared, Resolver, RunOptions, RunResult, Scenario, ScenarioError};
use squall_report::RunReport;

use crate::errors::{raise, warn};
use crate::request::Request;
use crate::values::to_python;

/// A finished run.
#[pyclass(frozen, module = "squall._native")]
pub(crate) struct Simulation {
    prepared: Prepared,
    result: RunResult,
    trial: u64,
    /// Made when it is first needed, by running again, unless the run cannot be repeated.
    log: OnceLock<RunLog>,
}

struct Recorder {
    trace: Option<TraceWriter>,
    log: Option<RunLog>,
}

impl Sink for Recorder {
    fn record(&mut self, record: Record) -> Result<(), BoxedError> {
        self.trace.iter_mut().try_for_each(|trace| trace.write(&record))?;
        self.log.as_mut().map_or(Ok(()), |log| log.record(record))
    }
}

#[pyfunction]
pub(crate) fn simulate(
    py: Python<'_>,
    request: &mut Request,
    trial: u64,
    trace: Option<PathBuf>,
) -> PyResult<Simulation> {
    let wanted = request.take()?;
    let (scenario, classes) = py.detach(|| {
        let (document, classes) = wanted.open()?;
        PyResult::Ok((Resolver::new(classes.registry.clone()).resolve(&document).map_err(raise)?, classes))
    })?;
    py.check_signals()?;
    // A user's scheduler runs on the caller's thread, where Ctrl-C and debuggers reach it.
    let is_users = classes.added.iter().any(|class| class.name == scenario.scheduler.name);
    let keeps_log = is_users && !scenario.scheduler.traits.plans_in_advance;
    let (stays_here, stop) = (is_users || is_quick(&scenario), classes.stop);
    let work = move |interrupt: &_| Simulation::of(scenario, trial, trace, keeps_log, interrupt, Prepared::run_with);
    let done = if stays_here { stop.explain(py.detach(|| work(stop.flag()))) } else { stop.watch(py, work) }?;
    done.warn(py)
}

/// Whether a run is over so soon that starting a thread to let Ctrl-C stop it would only slow it down.
fn is_quick(scenario: &Scenario) -> bool {
    const FEW_TASKS: usize = 5000;
    scenario.faults.is_fault_free() && scenario.workload.dag().is_some_and(|dag| dag.task_count() <= FEW_TASKS)
}

impl Simulation {
    /// Plans a scenario, and has `run` carry it out.
    pub(crate) fn of(
        scenario: Scenario,
        trial: u64,
        trace: Option<PathBuf>,
        keeps_log: bool,
        interrupt: &AtomicBool,
        run: impl FnOnce(&Prepared, RunOptions<'_>) -> Result<RunResult, ScenarioError>,
    ) -> PyResult<Self> {
        check_outputs(&trace, &scenario.inputs).map_err(raise)?;
        let prepared = scenario.prepare().map_err(raise)?;
        let scenario = prepared.scenario();
        let trace = trace.map(|path| TraceWriter::create(path, &scenario.trace_header(trial)));
        let log = keeps_log.then(|| RunLog::new(scenario.setup.clone()));
        let mut recorder = Recorder { trace: trace.transpose().map_err(raise)?, log };
        let is_recording = keeps_log || recorder.trace.is_some();
        let sink = is_recording.then_some(&mut recorder as &mut dyn Sink);
        let ended = run(&prepared, RunOptions { sink, interrupt: Some(interrupt), ..RunOptions::trial(trial) });
        // What really happened cannot be had again, so it is kept however the run ended, unless writing it failed.
        if ended.is_ok() || (scenario.is_real() && !matches!(ended, Err(ScenarioError::Run(RunError::Sink(_))))) {
            recorder.trace.map(TraceWriter::finish).transpose().map_err(raise)?;
        }
        let log = recorder.log.map(OnceLock::from).unwrap_or_default();
        Ok(Self { result: ended.map_err(raise)?, prepared, trial, log })
    }

    pub(crate) fn warn(self, py: Python<'_>) -> PyResult<Self> {
        warn(py, &self.prepared.scenario().warnings).map(|()| self)
    }

    fn log(&self) -> PyResult<&RunLog> {
        if let Some(log) = self.log.get() {
            return Ok(log);
        }
        let mut log = RunLog::new(self.prepared.scenario().setup.clone());
        self.prepared.run_with(RunOptions { sink: Some(&mut log), ..RunOptions::trial(self.trial) }).map_err(raise)?;
        Ok(self.log.get_or_init(|| log))
    }

    fn draw(&self, draw: impl FnOnce(RunReport<'_>, &mut Vec<u8>) -> std::io::Result<()>) -> PyResult<String> {
        let scenario = self.prepared.scenario();
        let source = scenario.document().file().unwrap_or(Path::new(&scenario.workflow_name));
        let (heading, mut text) = (scenario_heading(source, scenario, &scenario.trace_header(self.trial)), Vec::new());
        draw(RunReport::new(heading, self.log()?), &mut text)?;
        Ok(String::from_utf8(text).expect("reports are text"))
    }
}

const ATTEMPT_COLUMNS: [&str; 9] =
    ["task", "vm", "vm_type", "ready_s", "start_s", "read_end_s", "compute_end_s", "finish_s", "outcome"];

/// A row for each attempt that started.
fn attempt_rows(log: &RunLog) -> Vec<impl Serialize + Send> {
    let row = |attempt: &Attempt| {
        let Phases { start, read_end, compute_end, .. } = attempt.phases?;
        let (task, vm_type) = (log.tasks.name(attempt.task), &log.vm_type(attempt.vm).name);
        let (ready, outcome) = (log.progress[attempt.task].submitted, attempt.outcome().map(|it| it.name()));
        Some((task, attempt.vm, vm_type, ready, start, read_end, compute_end, attempt.ended(), outcome))
    };
    log.attempts.iter().filter_map(row).collect()
}

#[pymethods]
impl Simulation {
    #[getter]
    fn makespan_s(&self) -> f64 {
        self.result.makespan.seconds()
    }

    #[getter]
    fn cost_usd(&self) -> f64 {
        self.result.cost.amount()
    }

    #[getter]
    fn outcome(&self) -> &'static str {
        self.result.outcome.name()
    }

    fn summary<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        match self.prepared.scenario().is_real() {
            true => to_python(py, &self.result),
            false => to_python(py, &py.detach(|| json!(run_json(&self.prepared, &self.result, self.trial)))),
        }
    }

    fn text(&self, py: Python<'_>) -> String {
        py.detach(|| match self.prepared.scenario().is_real() {
            true => figures(&self.result, &[]),
            false => describe_run(&self.prepared, &self.result, self.trial),
        })
    }

    fn attempts<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        to_python(py, &(ATTEMPT_COLUMNS, py.detach(|| self.log().map(attempt_rows))?))
    }

    fn gantt(&self, py: Python<'_>) -> PyResult<String> {
        py.detach(|| self.draw(|report, out| report.write_svg(out)))
    }

    fn report(&self, py: Python<'_>) -> PyResult<String> {
        py.detach(|| self.draw(|report, out| report.write_html(&estimates(&self.prepared), out)))
    }
}
