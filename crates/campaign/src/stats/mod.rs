//! Statistics. Every summary here merges exactly, so neither the order nor the grouping of its values changes a bit.

mod exact;
mod histogram;
mod interval;
mod moments;
mod pareto;
mod weighted;

pub use histogram::Histogram;
pub use interval::Estimate;
pub(crate) use interval::least_share;
pub use moments::Moments;
pub use pareto::{hypervolume, knee, pareto_front};
pub(crate) use weighted::{WeightedShare, Weights};
