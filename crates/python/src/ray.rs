//! The driver's side of a Ray cluster. `squall._ray` only carries bytes to [`crate::worker`] and back.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering;
use std::time::Duration;

use pyo3::prelude::*;
use squall::campaign::{Campaign, Control, Progress, Store};
use squall::cli::parts::{Cluster, Failure};
use squall::execute::{Ending, Finished, Job, LocalPool, Pool};
use squall::wms::BoxedError;

use crate::request::Classes;
use crate::stop::PATIENCE;
use crate::worker::{decode, encode};

/// Enough that the last ones leave few cores idle, and that little is lost with a worker or the driver.
const PARTS_PER_CORE: usize = 32;
/// Each wait looks at every unfinished part.
const MOST_PARTS: usize = 8192;
/// How long to wait on one of two pools that both have jobs.
const TURN: Duration = Duration::from_millis(2);

/// The number of a task that is over, with its answer unless it lost its worker.
type Ended = (u32, Option<Vec<u8>>);

/// Dropping it cancels the tasks that are left.
pub(crate) struct Ray {
    client: Py<PyAny>,
    cores: u32,
    classes: Classes,
}

impl Ray {
    pub(crate) fn connect(py: Python<'_>, address: &str, classes: &Classes) -> PyResult<Self> {
        let client = py.import("squall._ray")?.call_method1("Client", (address,))?;
        Ok(Self { cores: client.getattr("cores")?.extract()?, client: client.unbind(), classes: classes.clone() })
    }

    fn call<T>(&self, call: impl FnOnce(&Bound<'_, PyAny>) -> PyResult<T>) -> Result<T, BoxedError> {
        self.classes.stop.call(|py| call(self.client.bind(py)))
    }

    fn next(&self, patience: Duration) -> Result<Option<Ended>, BoxedError> {
        self.call(|client| client.call_method1("wait", (patience.as_secs_f64(),))?.extract())
    }
}

impl Drop for Ray {
    fn drop(&mut self) {
        Python::try_attach(|py| {
            self.client.call_method0(py, "close").map_err(|error| error.write_unraisable(py, None))
        });
    }
}

impl Cluster for Ray {
    fn cores(&self) -> u32 {
        self.cores
    }

    fn fill(&self, campaign: &Campaign, store: &Store, control: &Control<'_>) -> Result<(), Failure> {
        let failed = |error: BoxedError| Failure::Other(error.to_string());
        let parts = campaign.parts(store, (self.cores as usize * PARTS_PER_CORE).min(MOST_PARTS))?;
        let (job, parts) = (encode(&campaign.job()), parts.iter().map(encode).collect::<Vec<_>>());
        let (mut done, total) = (0, parts.len() as u64);
        self.call(|client| {
            let classes: Vec<_> = self.classes.added.iter().map(|added| added.class.bind(client.py())).collect();
            client.call_method1("submit_parts", (job, classes, parts)).map(drop)
        })
        .map_err(failed)?;
        while done < total {
            if control.interrupt.is_some_and(|flag| flag.load(Ordering::Relaxed)) {
                return Err(Failure::Interrupted);
            }
            if let Some((_, blocks)) = self.next(PATIENCE).map_err(failed)? {
                let help = "help: see why the workers die; with an output folder, running again resumes";
                let lost = || Failure::Other(format!("a part of the campaign lost its Ray worker too often\n{help}"));
                store.add(&blocks.ok_or_else(lost)?)?;
                done += 1;
                control.progress.inspect(|report| report(Progress { done, total }));
            }
        }
        Ok(())
    }

    fn pool(&self, here: LocalPool) -> Box<dyn Pool + '_> {
        Box::new(RayPool { ray: self, here, light: BTreeSet::new() })
    }
}

struct RayPool<'a> {
    ray: &'a Ray,
    here: LocalPool,
    /// The jobs that run here.
    light: BTreeSet<u32>,
}

impl Pool for RayPool<'_> {
    fn submit(&mut self, job: Job) -> Result<(), BoxedError> {
        if job.light {
            self.light.insert(job.id);
            return self.here.submit(job);
        }
        let arguments = (job.id, serde_json::to_vec(&job)?, &job.name, job.cores);
        self.ray.call(|client| client.call_method1("submit_command", arguments).map(drop))
    }

    fn cancel(&mut self, id: u32) {
        match self.light.remove(&id) {
            true => self.here.cancel(id),
            // An exception here stops the run by itself.
            false => drop(self.ray.call(|client| client.call_method1("cancel", (id,)).map(drop))),
        }
    }

    fn wait(&mut self, mut patience: Duration) -> Result<Option<Finished>, BoxedError> {
        if !self.light.is_empty() {
            if let Some(finished) = self.here.wait(patience.min(TURN))? {
                self.light.remove(&finished.id);
                return Ok(Some(finished));
            }
            patience = Duration::ZERO;
        }
        let lost =
            |id| Finished { id, ending: Ending::Broken("lost its Ray worker".into()), stdout: vec![], stderr: vec![] };
        Ok(self
            .ray
            .next(patience)?
            .map(|(id, answer)| answer.map_or(Ok(lost(id)), |bytes| decode(&bytes)))
            .transpose()?)
    }
}
