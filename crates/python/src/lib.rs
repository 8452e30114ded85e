//! The extension module `squall._native`. The package in `python/squall` is its public face.
//!
//! This crate only translates: values, errors, interrupts, and calls to users' schedulers.
#![cfg(feature = "extension")]

mod campaign;
mod errors;
mod machines;
mod planner;
mod request;
mod scheduler;
mod simulation;
mod stop;
mod values;
mod workflow;

use pyo3::prelude::*;

/// Squall's engine.
#[pymodule]
mod _native {
    #[pymodule_export]
    use crate::{
        campaign::{Campaign, campaign},
        machines::{Vm, VmType},
        main,
        planner::{Plan, Problem},
        request::Request,
        scheduler::Run,
        simulation::{Simulation, simulate},
        workflow::{Task, Workflow},
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}

/// Runs the `squall` command, and returns its exit status.
#[pyfunction]
fn main(py: Python<'_>, args: Vec<std::ffi::OsString>, schedulers: Vec<Bound<'_, PyAny>>) -> PyResult<u8> {
    let classes = request::Classes::of(&schedulers)?;
    let status = py.detach(|| squall::cli::main_with(classes.registry.clone(), args));
    classes.stop.explain(Ok(status))
}
