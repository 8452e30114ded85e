//! What any pool of workers must do.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use squall_wms::BoxedError;

/// The most standard output that a result may have.
pub const MAX_STDOUT_BYTES: usize = 16 << 20;
/// How much of the end of standard error is kept.
pub const MAX_STDERR_BYTES: usize = 4 << 10;
/// A command with this program means Squall itself, however that is started on the worker.
pub const OWN_PROGRAM: &str = "squall";

/// One attempt at one command.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Job {
    /// No other job of the run has this number.
    pub id: u32,
    /// The name of its task.
    pub name: String,
    /// The program and its arguments; never empty, and never for a shell to read.
    pub argv: Vec<String>,
    /// Its working folder, as an absolute path.
    pub folder: PathBuf,
    /// One line of JSON, or nothing.
    pub stdin: String,
    /// How long it may run.
    pub timeout: Option<Duration>,
    /// Whether it belongs on the machine that runs the WMS.
    pub light: bool,
    /// The number of the VM that it was assigned to.
    pub worker: u32,
    /// The cores that its task asks for.
    pub cores: u32,
}

/// How a job ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ending {
    /// Its program exited with this status, where 0 is success.
    Exited(i32),
    /// It was stopped at its timeout.
    TimedOut,
    /// It never started, was killed, or lost its worker. This completes the sentence "the command …".
    Broken(String),
}

/// A job that is over.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finished {
    /// Its [`Job::id`].
    pub id: u32,
    /// How it ended.
    pub ending: Ending,
    /// Its standard output, or at least the first byte past [`MAX_STDOUT_BYTES`] of it.
    pub stdout: Vec<u8>,
    /// The last [`MAX_STDERR_BYTES`] of its standard error.
    pub stderr: Vec<u8>,
}

/// Runs jobs. It neither queues nor retries them: the WMS submits a job when there is a worker for it.
///
/// An error from a pool ends the run. What goes wrong with one job is that job's [`Ending`].
pub trait Pool {
    /// Starts a job, and returns at once.
    fn submit(&mut self, job: Job) -> Result<(), BoxedError>;

    /// Stops a job and all that it started. It need not be reported afterwards.
    fn cancel(&mut self, id: u32);

    /// A job that is over, or none if none is within `patience`, which is always short.
    fn wait(&mut self, patience: Duration) -> Result<Option<Finished>, BoxedError>;
}
