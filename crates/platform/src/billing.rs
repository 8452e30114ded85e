//! What a lease costs.

use serde::{Deserialize, Serialize};
use squall_kernel::{Dollars, Duration, Price};

/// How leases are rounded before they are charged.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Billing {
    /// A lease is rounded up to a whole number of these; zero bills the exact time.
    #[serde(rename = "period_s")]
    pub period: Duration,
    /// The least time that a lease is billed for.
    #[serde(rename = "minimum_s")]
    pub minimum: Duration,
}

impl Billing {
    /// The time paid for. A started period is charged whole, so by the hour 61 minutes cost two hours.
    pub fn billed_time(self, lease: Duration) -> Duration {
        lease.max(self.minimum).round_up_to(self.period)
    }

    /// The cost of a lease of this length.
    pub fn charge(self, lease: Duration, price: Price) -> Dollars {
        price * self.billed_time(lease)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn leases_are_rounded_up_to_the_period_and_the_minimum() {
        let seconds = Duration::from_seconds;
        let hourly = Billing { period: seconds(3600.0), minimum: Duration::ZERO };
        assert_eq!(hourly.charge(seconds(61.0 * 60.0), Price::from_per_hour(0.4)), Dollars::new(0.8));
        let by_second = Billing { period: seconds(1.0), minimum: seconds(60.0) };
        assert_eq!(by_second.billed_time(seconds(3.0)), seconds(60.0));
        assert_eq!(by_second.billed_time(seconds(60.2)), seconds(61.0));
    }
}
