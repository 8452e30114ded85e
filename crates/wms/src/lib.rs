//! Runs a workload on a platform under a scheduler.
