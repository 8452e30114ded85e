//! Stopping work, at Ctrl-C or at the first exception in a user's scheduler.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use pyo3::prelude::*;
use squall::wms::BoxedError;

use crate::errors::Error;

/// How long a signal can go unnoticed.
pub(crate) const PATIENCE: Duration = Duration::from_millis(50);
/// How long to wait for interrupted work. Loading and planning do not look at the flag, and are left to end alone.
const GRACE: Duration = Duration::from_secs(1);
/// Work on no more tasks than this is over so soon that starting a thread for it would only slow it down.
pub(crate) const FEW_TASKS: usize = 5000;
/// That of a main thread.
const STACK_BYTES: usize = 8 << 20;

#[derive(Clone, Debug, Default)]
pub(crate) struct Stop(Arc<(AtomicBool, Mutex<Option<PyErr>>)>);

impl Stop {
    pub(crate) fn flag(&self) -> &AtomicBool {
        &self.0.0
    }

    /// Calls Python. An exception stops all the work, so that a campaign never stores it as a result.
    pub(crate) fn call<T>(&self, call: impl FnOnce(Python<'_>) -> PyResult<T>) -> Result<T, BoxedError> {
        Python::attach(|py| {
            call(py).map_err(|exception| {
                let message = exception.to_string();
                self.flag().store(true, Ordering::SeqCst);
                self.0.1.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert(exception);
                message.into()
            })
        })
    }

    /// The exception that stopped the work, if one did, and otherwise its result.
    pub(crate) fn explain<T>(&self, result: PyResult<T>) -> PyResult<T> {
        let exception = self.0.1.lock().unwrap_or_else(PoisonError::into_inner).take();
        exception.map_or(result, Err)
    }

    /// Does work with the interpreter unlocked: on this thread, or else as [`watch`](Self::watch) does.
    pub(crate) fn run<T: Send + 'static>(
        &self,
        py: Python<'_>,
        stays_here: bool,
        work: impl FnOnce(&AtomicBool) -> PyResult<T> + Send + 'static,
    ) -> PyResult<T> {
        if stays_here { self.explain(py.detach(|| work(self.flag()))) } else { self.watch(py, work) }
    }

    /// Does work on another thread, with the interpreter unlocked. This one waits, since only it hears signals.
    pub(crate) fn watch<T: Send + 'static>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&AtomicBool) -> PyResult<T> + Send + 'static,
    ) -> PyResult<T> {
        let ((sender, results), stop) = (mpsc::channel(), self.clone());
        thread::Builder::new().stack_size(STACK_BYTES).spawn(move || drop(sender.send(work(stop.flag()))))?;
        py.detach(move || {
            loop {
                match results.recv_timeout(PATIENCE) {
                    Ok(result) => return self.explain(result),
                    Err(RecvTimeoutError::Disconnected) => return Err(Error::new_err("Squall panicked")),
                    Err(RecvTimeoutError::Timeout) => Python::attach(|py| py.check_signals()).inspect_err(|_| {
                        self.flag().store(true, Ordering::SeqCst);
                        drop(results.recv_timeout(GRACE));
                    })?,
                }
            }
        })
    }
}
