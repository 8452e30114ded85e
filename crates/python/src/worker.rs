//! What Ray's workers run.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

use pyo3::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;
use squall::campaign::{Campaign, Control, Job};
use squall::execute::{self, LocalPool, Pool};

use crate::errors::{Error, raise};
use crate::request::Classes;
use crate::stop::{PATIENCE, Stop};

pub(crate) fn encode(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("what workers are sent is plain data")
}

pub(crate) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> PyResult<T> {
    let help = "help: install the same version of Squall on every node";
    serde_json::from_slice(bytes)
        .map_err(|error| Error::new_err(format!("a message was not understood: {error}\n{help}")))
}

/// A campaign that was sent here. It keeps its workflows from one part to the next.
#[pyclass(frozen, module = "squall._native")]
pub(crate) struct OpenJob {
    campaign: Arc<Campaign>,
    stop: Stop,
}

#[pymethods]
impl OpenJob {
    #[new]
    fn new(py: Python<'_>, job: &[u8], schedulers: Vec<Bound<'_, PyAny>>) -> PyResult<Self> {
        let Classes { registry, stop, .. } = Classes::of(&schedulers)?;
        let campaign = py.detach(|| decode::<Job>(job)?.open(registry).map_err(raise))?;
        Ok(Self { campaign: Arc::new(campaign), stop })
    }

    /// Runs a part on one core. After an exception the job is of no more use.
    fn run(&self, py: Python<'_>, part: &[u8]) -> PyResult<Vec<u8>> {
        let (campaign, part) = (self.campaign.clone(), decode(part)?);
        self.stop.watch(py, move |interrupt| {
            let control = Control { threads: Some(NonZeroUsize::MIN), interrupt: Some(interrupt), progress: None };
            campaign.part_bytes(&part, &control).map_err(raise)
        })
    }
}

/// Runs a command to its end, in `spare_folder` if this machine lacks its own. A signal stops it.
#[pyfunction]
pub(crate) fn run_command(
    py: Python<'_>,
    job: &[u8],
    own_program: PathBuf,
    spare_folder: PathBuf,
) -> PyResult<Vec<u8>> {
    let failed = |error: squall::wms::BoxedError| Error::new_err(error.to_string());
    let (mut job, mut pool): (execute::Job, _) = (decode(job)?, LocalPool::new(own_program));
    if !job.folder.is_dir() {
        job.folder = spare_folder;
    }
    pool.submit(job).map_err(failed)?;
    py.detach(move || {
        loop {
            match pool.wait(PATIENCE).map_err(failed)? {
                Some(finished) => return Ok(encode(&finished)),
                None => Python::attach(|py| py.check_signals())?,
            }
        }
    })
}
