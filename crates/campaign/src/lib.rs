//! Sweeps, trials, statistics, Pareto fronts and advice.
