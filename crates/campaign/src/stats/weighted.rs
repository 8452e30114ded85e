//! The probability of a rare event, from weighted trials.

use statrs::distribution::{ContinuousCDF, Normal};

use super::interval::{Estimate, TAIL, unseen_share};
use super::moments::Moments;

/// Fewer hits than this, counted by weight, may all be of a kind that is easier to sample than the likeliest one.
const TRUSTED_HITS: f64 = 10.0;

/// The weights that some trials gave to an event: zero where it did not happen.
#[derive(Clone, Debug, Default)]
pub(crate) struct Weights {
    moments: Moments,
    heaviest: f64,
}

impl FromIterator<f64> for Weights {
    fn from_iter<I: IntoIterator<Item = f64>>(weights: I) -> Self {
        let mut heaviest = 0f64;
        let moments = weights.into_iter().inspect(|&weight| heaviest = heaviest.max(weight)).collect();
        Self { moments, heaviest }
    }
}

impl Weights {
    pub(crate) fn merge(&mut self, other: &Self) {
        self.moments.merge(&other.moments);
        self.heaviest = self.heaviest.max(other.heaviest);
    }

    pub(crate) fn share(&self) -> WeightedShare {
        let trials = self.moments.count().max(1) as f64;
        let (mean, variance) = (self.moments.mean().unwrap_or(0.0), self.moments.variance().unwrap_or(0.0));
        WeightedShare { mean, error: (variance / trials).sqrt(), step: self.heaviest / trials }
    }
}

/// A mean of weights.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct WeightedShare {
    mean: f64,
    /// Its standard error.
    error: f64,
    /// The most that one trial added to it.
    step: f64,
}

impl WeightedShare {
    /// The mean of several.
    pub(crate) fn pool(shares: impl ExactSizeIterator<Item = Self>) -> Self {
        let count = shares.len() as f64;
        shares.fold(Self::default(), |pooled, Self { mean, error, step }| Self {
            mean: pooled.mean + mean / count,
            error: pooled.error.hypot(error / count),
            step: pooled.step.max(step / count),
        })
    }

    /// Its 95% interval is a gamma one, after Fay and Feuer (1997), as a sum of few weights is skewed.
    pub(crate) fn estimate(self, trials: u64) -> Estimate {
        let Self { mean, error, step } = self;
        let low = if mean > 0.0 { gamma_quantile(mean, error.max(step), TAIL) } else { 0.0 };
        Estimate { mean, ci95: Some([low, self.at_most(trials, TAIL)]) }.map(|share| share.clamp(0.0, 1.0))
    }

    /// A bound that is wrong with chance `tail`. It allows for one more of the heaviest weight. With few hits, it is
    /// no lower than after `trials` plain ones with none.
    pub(crate) fn at_most(self, trials: u64, tail: f64) -> f64 {
        let (Self { mean, error, step }, unseen) = (self, unseen_share(trials, tail));
        if mean == 0.0 {
            return unseen;
        }
        let bound = gamma_quantile(mean + step, error.hypot(step), 1.0 - tail);
        if (mean / error.max(step)).powi(2) < TRUSTED_HITS { bound.max(unseen) } else { bound }
    }
}

/// Wilson and Hilferty's form: the cube root of a gamma variable is nearly normal.
fn gamma_quantile(mean: f64, deviation: f64, share: f64) -> f64 {
    let (spread, normal) = (deviation / mean / 3.0, Normal::standard().inverse_cdf(share));
    mean * (1.0 - spread * spread + normal * spread).powi(3)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_weights_give_nearly_the_exact_binomial_interval() {
        for hits in [0, 5, 100] {
            let weights: Weights = (0..100_000).map(|trial| f64::from(trial < hits)).collect();
            let [found, exact] = [weights.share().estimate(100_000), Estimate::share(hits, 100_000)];
            let is_close = |end: usize| {
                let [found, exact] = [found, exact].map(|estimate| estimate.ci95.unwrap()[end]);
                (found - exact).abs() <= 0.01 * exact
            };
            assert!(is_close(0) && is_close(1), "{found:?}, not {exact:?}");
        }
    }
}
