//! Sweeps, trials, statistics, Pareto fronts and advice.

pub mod stats;
