//! Fault processes, as timed faults.
//!
//! This crate says what goes wrong and when. It knows nothing of how anyone recovers.

mod faults;

pub use faults::{Crash, CrashTarget, Fault, Faults, NoFaults, Preemption};
