//! What is known of the runs of a point, or of a group of points.

use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};
use squall_wms::Outcome;

use crate::metric::Metric;
use crate::stats::{Estimate, Histogram, Moments, WeightedShare};

/// The figures of a point or a group.
///
/// A point's intervals say how well its trials pin it down. In a group, each point's mean is one observation, so
/// the intervals of means also span the differences between its points, such as between draws of the workflow.
#[derive(Clone, Debug, Default)]
pub struct Statistics {
    pub(super) outcomes: [u64; 4],
    /// The shares of the outcomes, where the points of a group ran different numbers of trials.
    pub(super) uneven_shares: Option<Box<[Estimate; 4]>>,
    /// Where rare failures are sampled: the shares by weight, with that of all misses in the place of `completed`.
    pub(super) weighted: Option<Box<[WeightedShare; 4]>>,
    pub(super) means: [Option<Estimate>; Metric::OF_A_RUN.len()],
    pub(super) gain: Option<Estimate>,
    pub(super) makespans: Histogram,
    pub(super) costs: Histogram,
}

impl Statistics {
    /// The figures of a group of points.
    pub fn pool(points: &[&Self]) -> Self {
        if let [only] = points {
            return (*only).clone();
        }
        let mean_of = |figure: &dyn Fn(&Self) -> Option<f64>| {
            points.iter().filter_map(|point| figure(point)).collect::<Moments>().estimate()
        };
        let mean = |metric| mean_of(&|point| Some(point.get(metric)?.mean));
        let share = |outcome| {
            let estimate = mean_of(&|point| point.plain_share(outcome));
            estimate.unwrap_or(Estimate { mean: 0.0, ci95: None }).map(|share| share.clamp(0.0, 1.0))
        };
        let is_uneven = points.windows(2).any(|pair| pair[0].trials() != pair[1].trials());
        let weighted: Vec<_> = points.iter().filter_map(|point| point.weighted.as_ref()).collect();
        let by_weight = |outcome| WeightedShare::pool(weighted.iter().map(|shares| shares[outcome as usize]));
        Self {
            weighted: (!weighted.is_empty()).then(|| Box::new(Outcome::ALL.map(by_weight))),
            outcomes: Outcome::ALL.map(|outcome| points.iter().map(|point| point.count(outcome)).sum()),
            uneven_shares: is_uneven.then(|| Box::new(Outcome::ALL.map(share))),
            means: Metric::OF_A_RUN.map(mean),
            gain: mean(Metric::Gain),
            makespans: Histogram::union(points.iter().map(|point| &point.makespans)),
            costs: Histogram::union(points.iter().map(|point| &point.costs)),
        }
    }

    /// The number of runs.
    pub fn trials(&self) -> u64 {
        self.outcomes.iter().sum()
    }

    /// The number of runs that ended this way. Tilted runs never count.
    pub fn count(&self, outcome: Outcome) -> u64 {
        self.outcomes[outcome as usize]
    }

    /// The share of runs that ended this way, without the cost of its interval.
    pub(super) fn plain_share(&self, outcome: Outcome) -> Option<f64> {
        if self.weighted.is_some() {
            return self.share(outcome).map(|share| share.mean);
        }
        let even = || self.count(outcome) as f64 / self.trials() as f64;
        (self.trials() > 0).then(|| self.uneven_shares.as_ref().map_or_else(even, |it| it[outcome as usize].mean))
    }

    /// The weighted share of runs that ended this way; for `completed`, of those that did not.
    fn share_of_misses(&self, outcome: Outcome) -> Option<Estimate> {
        Some(self.weighted.as_ref()?[outcome as usize].estimate(self.trials()))
    }

    /// The share of runs that ended this way, with its exact binomial interval or, if it is by weight, its gamma one.
    pub fn share(&self, outcome: Outcome) -> Option<Estimate> {
        if let Some(missed) = self.share_of_misses(outcome) {
            return Some(if outcome == Outcome::Completed { missed.map(|share| 1.0 - share) } else { missed });
        }
        let even = || Estimate::share(self.count(outcome), self.trials());
        (self.trials() > 0).then(|| self.uneven_shares.as_ref().map_or_else(even, |shares| shares[outcome as usize]))
    }

    /// A figure, unless no run has it.
    pub fn get(&self, metric: Metric) -> Option<Estimate> {
        let plain = |mean| Estimate { mean, ci95: None };
        match metric {
            Metric::SuccessRate => self.share(Outcome::Completed),
            Metric::FailureRate if self.weighted.is_some() => self.share_of_misses(Outcome::Completed),
            Metric::FailureRate if self.uneven_shares.is_none() && self.trials() > 0 => {
                Some(Estimate::share(self.trials() - self.count(Outcome::Completed), self.trials()))
            }
            Metric::FailureRate => Some(self.share(Outcome::Completed)?.map(|share| 1.0 - share)),
            Metric::CostPerSuccess => {
                let successes = self.plain_share(Outcome::Completed).filter(|share| *share > 0.0)?;
                Some(plain(self.get(Metric::Cost)?.mean / successes))
            }
            Metric::Gain => self.gain,
            Metric::MakespanMedian => self.makespans.percentile(50).map(plain),
            Metric::MakespanP95 => self.makespans.percentile(95).map(plain),
            Metric::MakespanP99 => self.makespans.percentile(99).map(plain),
            of_a_run => self.means[of_a_run as usize],
        }
    }

    /// The distribution of the makespan or of the cost. No other metric has one.
    pub fn histogram(&self, metric: Metric) -> Option<&Histogram> {
        match metric {
            Metric::Makespan => Some(&self.makespans),
            Metric::Cost => Some(&self.costs),
            _ => None,
        }
    }
}

/// A metric that has a distribution. Its keys are there even when no run has it.
#[derive(Serialize)]
struct Spread {
    mean: Option<f64>,
    ci95: Option<[f64; 2]>,
    min: Option<f64>,
    median: Option<f64>,
    p95: Option<f64>,
    p99: Option<f64>,
    max: Option<f64>,
}

impl Spread {
    fn new(estimate: Option<Estimate>, histogram: &Histogram) -> Self {
        let [median, p95, p99] = [50, 95, 99].map(|percent| histogram.percentile(percent));
        let [min, max] = [0, 1].map(|end| Some(histogram.range()?[end]));
        Self { mean: estimate.map(|it| it.mean), ci95: estimate.and_then(|it| it.ci95), min, median, p95, p99, max }
    }
}

struct ByOutcome<T>([T; 4]);

impl<T: Serialize> Serialize for ByOutcome<T> {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        output.collect_map(Outcome::ALL.iter().zip(&self.0))
    }
}

impl Serialize for Statistics {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        let mut map = output.serialize_map(None)?;
        map.serialize_entry("trials", &self.trials())?;
        map.serialize_entry("outcomes", &ByOutcome(self.outcomes))?;
        map.serialize_entry("shares", &ByOutcome(Outcome::ALL.map(|outcome| self.share(outcome))))?;
        for metric in Metric::OF_A_RUN.into_iter().chain([Metric::Gain, Metric::FailureRate]) {
            match self.histogram(metric) {
                Some(histogram) => map.serialize_entry(metric.key(), &Spread::new(self.get(metric), histogram))?,
                None => map.serialize_entry(metric.key(), &self.get(metric))?,
            }
        }
        map.serialize_entry(Metric::CostPerSuccess.key(), &self.get(Metric::CostPerSuccess).map(|it| it.mean))?;
        map.end()
    }
}
