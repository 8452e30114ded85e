//! A queue of times that are never moved. An entry that no longer matters is ignored when it comes up.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use squall_kernel::Time;

/// Equal times leave in the order in which they were set.
#[derive(Debug)]
pub(super) struct Alarms<T> {
    /// The time's bits, which sort as a non-negative float does, above a count.
    heap: BinaryHeap<Reverse<(u128, T)>>,
    count: u64,
}

impl<T: Ord> Default for Alarms<T> {
    fn default() -> Self {
        Self { heap: BinaryHeap::new(), count: 0 }
    }
}

impl<T: Ord> Alarms<T> {
    #[inline]
    pub(super) fn set(&mut self, at: Time, item: T) {
        self.count += 1;
        self.heap.push(Reverse((u128::from(at.seconds().to_bits()) << 64 | u128::from(self.count), item)));
    }

    #[inline]
    pub(super) fn next_time(&self) -> Option<Time> {
        self.heap.peek().map(|Reverse((key, _))| Time::from_seconds(f64::from_bits((key >> 64) as u64)))
    }

    #[inline]
    pub(super) fn peek(&self) -> Option<&T> {
        self.heap.peek().map(|Reverse((_, item))| item)
    }

    #[inline]
    pub(super) fn pop_due(&mut self, now: Time) -> Option<T> {
        if self.next_time()? <= now { self.pop() } else { None }
    }

    pub(super) fn pop(&mut self) -> Option<T> {
        self.heap.pop().map(|Reverse((_, item))| item)
    }
}
