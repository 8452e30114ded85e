//! The one comparison that forgives rounding.

/// The relative difference below which deadlines, billing periods, ranks and costs are equal.
pub const TOLERANCE: f64 = 1e-12;

/// Whether two values differ by no more than rounding.
#[inline]
pub fn nearly_equal(a: f64, b: f64) -> bool {
    let difference = (a - b).abs();
    a == b || (difference.is_finite() && difference <= TOLERANCE * a.abs().max(b.abs()))
}

/// Whether `value <= limit`, forgiving rounding.
#[inline]
pub fn at_most(value: f64, limit: f64) -> bool {
    value <= limit || nearly_equal(value, limit)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_is_forgiven_and_real_differences_are_not() {
        assert!(at_most(0.1 + 0.2, 0.3));
        assert!(!at_most(0.3 + 1e-9, 0.3));
        assert!(!at_most(f64::INFINITY, 1e300));
    }
}
