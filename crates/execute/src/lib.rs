//! The backend that runs real commands.
//!
//! [`RealBackend`] turns the WMS's attempts into [`Job`]s for a [`Pool`]. [`LocalPool`] runs them as processes on
//! this machine, and a cluster can stand in for it. This crate knows nothing of the fluid model.

mod backend;
mod family;
mod local;
mod pool;

pub use backend::{RealBackend, TaskSettings};
pub use local::LocalPool;
pub use pool::{Ending, Finished, Job, MAX_STDERR_BYTES, MAX_STDOUT_BYTES, OWN_PROGRAM, Pool};
