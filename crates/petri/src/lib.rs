//! Coloured Petri nets (3DWFN), and mixes of nets and DAGs that arrive over time, as a workload.
//!
//! A [`Net`] is read from YAML. A [`Mix`] says what arrives when, and gives a fresh [`MixRun`] for each run.
//! This crate knows nothing of platforms or schedulers.

mod analysis;
mod colour;
mod compile;
mod dot;
mod engine;
mod expression;
mod formula;
mod from_dag;
mod key;
mod language;
mod marking;
mod mix;
mod mix_run;
mod model;
mod net;
mod spec;
#[cfg(test)]
mod tests;

pub use analysis::{Analysis, DEFAULT_MAX_STATES, Deadlock, Exploration};
pub use from_dag::net_from_dag;
pub use mix::{Arrivals, MAX_INSTANCES, Member, Mix, Process};
pub use mix_run::MixRun;
pub use net::{Net, NetSize, Params};
