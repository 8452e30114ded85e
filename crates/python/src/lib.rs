//! The extension module `squall._native`. The package in `python/squall` is its public face.
//!
//! This crate only translates: values, errors, interrupts, and calls to users' schedulers.
#![cfg(feature = "extension")]

mod advise;
mod campaign;
mod errors;
mod execute;
mod machines;
mod planner;
mod ray;
mod request;
mod scheduler;
mod simulation;
mod stop;
mod table;
mod values;
mod worker;
mod workflow;

use pyo3::prelude::*;
use squall::cli::parts::{Cluster, Failure};

/// Squall's engine.
#[pymodule]
mod _native {
    #[pymodule_export]
    use crate::{
        advise::advise,
        campaign::{Campaign, campaign},
        execute::execute,
        machines::{Vm, VmType},
        main,
        planner::{Plan, Problem},
        request::Request,
        scheduler::Run,
        simulation::{Simulation, simulate},
        worker::{OpenJob, run_command},
        workflow::{Task, Workflow},
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}

/// Runs the `squall` command, and returns its exit status.
#[pyfunction]
fn main(py: Python<'_>, args: Vec<std::ffi::OsString>, schedulers: Vec<Bound<'_, PyAny>>) -> PyResult<u8> {
    let classes = request::Classes::of(&schedulers)?;
    let connect = |address: &str| {
        Python::attach(|py| match ray::Ray::connect(py, address, &classes) {
            Ok(ray) => Ok(Box::new(ray) as Box<dyn Cluster>),
            Err(error) => Err(Failure::Other(error.value(py).to_string())),
        })
    };
    let status = py.detach(|| squall::cli::main_on(classes.registry.clone(), &connect, args));
    classes.stop.explain(Ok(status))
}
