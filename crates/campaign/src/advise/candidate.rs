//! Simulating a choice, and what its runs have shown so far.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use rayon::prelude::*;
use squall_failure::{Questions, Twin};
use squall_kernel::Time;
use squall_scenario::{Prepared, RunOptions, Scenario, ScenarioError};
use squall_wms::{Outcome, RunResult};

use super::request::Goal;
use super::space::Choice;
use crate::stats::Weights;
use crate::twins::run_twin;

/// What advice needs of a run, or a bound on that.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Sample {
    pub makespan_s: f64,
    pub cost_usd: f64,
    /// Whether it gave good results, on time or late.
    pub is_finished: bool,
}

impl From<RunResult> for Sample {
    fn from(run: RunResult) -> Self {
        let is_finished = matches!(run.outcome, Outcome::Completed | Outcome::Late);
        Self { makespan_s: run.makespan.seconds(), cost_usd: run.cost.amount(), is_finished }
    }
}

/// A planned choice.
pub(super) struct Simulator {
    prepared: Prepared,
    /// The run with no fault and no noise, and the questions that it asked.
    pub calm: Sample,
    questions: Questions,
}

impl Simulator {
    pub(super) fn new(scenario: Scenario, interrupt: Option<&AtomicBool>) -> Result<Self, ScenarioError> {
        let (prepared, mut questions) = (scenario.prepare()?, Questions::default());
        let calm =
            prepared.run_with(RunOptions { faults: Some(&mut questions), interrupt, ..RunOptions::default() })?;
        Ok(Self { prepared, calm: calm.into(), questions })
    }

    /// Only the trials that change the calm run are simulated.
    pub(super) fn run(&self, trials: Range<u64>, interrupt: Option<&AtomicBool>) -> Result<Vec<Sample>, ScenarioError> {
        let end = Time::from_seconds(self.calm.makespan_s);
        let run = |trial| {
            if self.calm.is_finished && self.questions.are_spared_by(&mut self.prepared.faults(trial)?, end) {
                return Ok(self.calm);
            }
            self.prepared.run_with(RunOptions { interrupt, ..RunOptions::trial(trial) }).map(Sample::from)
        };
        trials.into_par_iter().map(run).collect::<Vec<_>>().into_iter().collect()
    }

    /// The weight of the misses of each trial, given the plain runs from trial 0 on.
    pub(super) fn weigh(
        &self,
        plain: &[Sample],
        goal: Goal,
        stop: Option<&AtomicBool>,
    ) -> Result<Weights, ScenarioError> {
        let of_trial = |(trial, &plain): (usize, &Sample)| {
            let of_twin = |twin| -> Result<f64, ScenarioError> {
                let (run, weight) = run_twin(&self.prepared, trial as u64, twin, stop)?;
                Ok(if goal.is_met_by(run.into()) { 0.0 } else { weight })
            };
            Ok(of_twin(Twin::Tilted)? + if goal.is_met_by(plain) { 0.0 } else { of_twin(Twin::Plain)? })
        };
        plain.par_iter().enumerate().map(of_trial).collect::<Vec<_>>().into_iter().collect()
    }
}

/// A choice in the search.
pub(super) struct Candidate {
    pub choice: Choice,
    /// What no calm run of its fleet can beat.
    pub bound: Sample,
    pub calm: Option<Sample>,
    /// Its search trials, which are the same for every candidate.
    pub runs: Vec<Sample>,
    /// How many of those missed the goal.
    pub misses: usize,
    /// It cannot run, repeats another candidate, or was not confirmed.
    pub is_out: bool,
    /// Plans are large, so this is kept only until the next wave of runs, unless planning is slow.
    pub simulator: Option<Arc<Simulator>>,
}

impl Candidate {
    pub(super) fn new(choice: Choice, bound: Sample) -> Self {
        Self { choice, bound, calm: None, runs: Vec::new(), misses: 0, is_out: false, simulator: None }
    }

    /// The best guess at the mean of a figure.
    pub(super) fn mean(&self, figure: impl Fn(Sample) -> f64) -> f64 {
        match self.runs.len() {
            0 => figure(self.calm.unwrap_or(self.bound)),
            count => self.runs.iter().map(|&run| figure(run)).sum::<f64>() / count as f64,
        }
    }
}

/// The mean and the standard deviation of at least two values.
pub(super) fn spread(values: impl ExactSizeIterator<Item = f64> + Clone) -> (f64, f64) {
    let count = values.len() as f64;
    let mean = values.clone().sum::<f64>() / count;
    (mean, (values.map(|value| (value - mean).powi(2)).sum::<f64>() / (count - 1.0)).sqrt())
}
