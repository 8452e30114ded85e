//! The parts of the commands that other front ends share, so that all of them say the same.

pub use super::cluster::{Cluster, Connect};
pub use super::failure::Failure;
pub use super::outputs::check as check_outputs;
pub use super::reports::scenario_heading;
pub use super::simulate::{run_json, simulate_command};
pub use super::summary::{estimates, figures, of as describe_run};
pub use super::workflow_output::save_workflow;

/// The most threads that a user may ask for.
pub const MAX_THREADS: u16 = 4096;
