//! Really running a scenario's commands.

use std::num::NonZeroU32;
use std::path::PathBuf;
use std::time::Duration;

use pyo3::prelude::*;
use squall::cli::parts::Cluster;
use squall::execute::LocalPool;
use squall::{Resolver, real};

use crate::errors::{InputError, raise};
use crate::ray::Ray;
use crate::request::Request;
use crate::simulation::Simulation;

#[pyfunction]
pub(crate) fn execute(
    py: Python<'_>,
    request: &mut Request,
    own_program: PathBuf,
    workers: Option<NonZeroU32>,
    timeout_s: Option<f64>,
    trace: Option<PathBuf>,
    ray: Option<&str>,
) -> PyResult<Simulation> {
    let timeout = |seconds| {
        let timeout = Duration::try_from_secs_f64(seconds).ok().filter(|timeout| !timeout.is_zero());
        timeout.ok_or_else(|| InputError::new_err("no command could use this timeout\nhelp: give seconds above 0"))
    };
    let (wanted, timeout) = (request.take()?, timeout_s.map(timeout).transpose()?);
    let ray = ray.map(|address| Ray::connect(py, address, &wanted.classes)).transpose()?;
    let done = wanted.classes.stop.clone().watch(py, move |interrupt| {
        let (document, classes) = wanted.open()?;
        let workers = workers.map(NonZeroU32::get).or(ray.as_ref().map(Ray::cores));
        let scenario = Resolver::new(classes.registry).resolve_for_execution(&document, workers).map_err(raise)?;
        let here = LocalPool::new(own_program);
        let mut pool = if let Some(ray) = &ray { ray.pool(here) } else { Box::new(here) };
        Simulation::of(scenario, 0, trace, true, interrupt, |prepared, options| {
            real::run(prepared, &mut *pool, timeout, options)
        })
    })?;
    done.warn(py)
}
