//! Carries out the WMS's attempts on a pool, by the wall clock.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde_json::Value;
use squall_kernel::Time;
use squall_trace::{AttemptId, AttemptOutcome, Phases};
use squall_wms::{Backend, BoxedError, Context, Ended, Launch, Signal};
use squall_workflow::NewTask;

use crate::pool::{Ending, Finished, Job, MAX_STDOUT_BYTES, Pool};

/// How long a request to stop can go unnoticed.
const PATIENCE: Duration = Duration::from_millis(50);

/// How to run one task's command.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TaskSettings {
    /// Its working folder, as an absolute path.
    pub folder: PathBuf,
    /// How long each attempt may run.
    pub timeout: Option<Duration>,
    /// Whether it must print one JSON value, which is its result. Otherwise what it prints is ignored.
    pub gives_result: bool,
}

/// The [`Backend`] that runs commands. When dropped, it cancels those that still run.
pub struct RealBackend<'a> {
    pool: &'a mut dyn Pool,
    settings: &'a dyn Fn(&NewTask<'_>) -> TaskSettings,
    began: Option<Instant>,
    attempts: BTreeMap<AttemptId, Attempt>,
}

struct Attempt {
    start: Time,
    program: String,
    settings: TaskSettings,
    /// Its result or the cause of its failure, once it is over.
    verdict: Option<Result<Option<Value>, String>>,
}

impl<'a> RealBackend<'a> {
    /// A backend for one run.
    pub fn new(pool: &'a mut dyn Pool, settings: &'a dyn Fn(&NewTask<'_>) -> TaskSettings) -> Self {
        Self { pool, settings, began: None, attempts: BTreeMap::new() }
    }

    fn clock(&mut self) -> Time {
        Time::from_seconds(self.began.get_or_insert_with(Instant::now).elapsed().as_secs_f64())
    }
}

impl Attempt {
    fn judge(&self, finished: &Finished) -> Result<Option<Value>, String> {
        let problem = match &finished.ending {
            Ending::Exited(0) if !self.settings.gives_result => return Ok(None),
            Ending::Exited(0) => match read_result(&finished.stdout) {
                Ok(result) => return Ok(Some(result)),
                Err(problem) => problem,
            },
            Ending::Exited(status) => format!("exited with status {status}"),
            Ending::TimedOut => format!("ran past its timeout of {:?}", self.settings.timeout.unwrap_or_default()),
            Ending::Broken(problem) => problem.clone(),
        };
        match String::from_utf8_lossy(&finished.stderr).trim_end() {
            "" => Err(format!("`{}` {problem}", self.program)),
            said => Err(format!("`{}` {problem}; its standard error ends:\n{said}", self.program)),
        }
    }
}

fn read_result(stdout: &[u8]) -> Result<Value, String> {
    if stdout.len() > MAX_STDOUT_BYTES {
        return Err(format!("printed more than the limit of {} MiB for a result", MAX_STDOUT_BYTES >> 20));
    }
    serde_json::from_slice(stdout).map_err(|error| {
        let start = String::from_utf8_lossy(&stdout[..stdout.len().min(60)]);
        format!("must print its result as one JSON value, but printed {start:?} ({error})")
    })
}

impl Backend for RealBackend<'_> {
    fn start(&mut self, cx: &mut Context<'_>, launch: Launch) -> Result<(), BoxedError> {
        self.began.get_or_insert_with(Instant::now);
        let task = cx.tasks.task(launch.task);
        let Some(program) = task.command.first().cloned() else {
            return Err(
                format!("task `{}` has no command\nhelp: give it a `command`, or simulate it", task.name).into()
            );
        };
        let settings = (self.settings)(&task);
        self.pool.submit(Job {
            id: launch.attempt.0,
            name: task.name.to_owned(),
            argv: task.command.to_vec(),
            folder: settings.folder.clone(),
            stdin: cx.input(launch.task).map_or(String::new(), |input| format!("{input}\n")),
            timeout: settings.timeout,
            light: task.light,
            worker: launch.vm.0,
            cores: task.cores,
        })?;
        self.attempts.insert(launch.attempt, Attempt { start: cx.now, program, settings, verdict: None });
        Ok(())
    }

    fn end(&mut self, cx: &mut Context<'_>, attempt: AttemptId, _keep: bool) -> Ended {
        let Attempt { start, verdict, .. } = self.attempts.remove(&attempt).expect("the attempt was started");
        if verdict.is_none() {
            self.pool.cancel(attempt.0);
        }
        // A command's own reading and writing cannot be told from its computing.
        let phases = Phases { compute_end: cx.now, verify_end: cx.now, ..Phases::all_at(start) };
        let (output, message) = match verdict.transpose() {
            Ok(output) => (output.flatten().map(Box::new), None),
            Err(message) => (None, Some(message)),
        };
        Ended { phases, corrupt: false, output, message }
    }

    fn advance(&mut self, cx: &mut Context<'_>, until: Option<Time>) -> Result<bool, BoxedError> {
        if until.is_none() && self.attempts.is_empty() {
            return Ok(false);
        }
        let until = until.unwrap_or(Time::INFINITY);
        while !cx.is_interrupted() && self.clock() < until {
            let left = (until.seconds() - self.clock().seconds()).clamp(0.0, PATIENCE.as_secs_f64());
            let finished = self.pool.wait(Duration::from_secs_f64(left))?;
            cx.now = self.clock().min(until).max(cx.now);
            let Some(finished) = finished else { continue };
            let Some(attempt) = self.attempts.get_mut(&AttemptId(finished.id)) else { continue };
            let outcome = match attempt.verdict.insert(attempt.judge(&finished)) {
                Ok(_) => AttemptOutcome::Completed,
                Err(_) if finished.ending == Ending::TimedOut => AttemptOutcome::TimedOut,
                Err(_) => AttemptOutcome::Error,
            };
            cx.signal(Signal::Over(AttemptId(finished.id), outcome));
            return Ok(true);
        }
        Ok(false)
    }
}

impl Drop for RealBackend<'_> {
    fn drop(&mut self) {
        let running = self.attempts.iter().filter(|(_, attempt)| attempt.verdict.is_none());
        running.for_each(|(id, _)| self.pool.cancel(id.0));
    }
}
