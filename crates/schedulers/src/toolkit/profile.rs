//! The free cores and memory of one VM over time.

use std::collections::BTreeMap;

use squall_kernel::{Bytes, Duration, Time};
use squall_platform::VmType;

use super::gaps::held_until;

/// How many steps without room a search looks past, so that planning never goes quadratic.
const PATIENCE: usize = 64;
/// How finely [`Need::rounded`] tells memory requests apart.
const MEMORY_GRADES: u64 = 32;

/// An amount of cores and memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Need {
    pub(crate) cores: u32,
    pub(crate) memory: Bytes,
}

impl Need {
    /// What any free core meets.
    pub(crate) const ONE_CORE: Self = Self { cores: 1, memory: Bytes::ZERO };

    pub(super) fn all_of(vm_type: &VmType) -> Self {
        Self { cores: vm_type.cores, memory: vm_type.memory.unwrap_or(Bytes(u64::MAX)) }
    }

    /// This need with its memory rounded up to one of a few shares of a VM's, so that it can key a cache.
    pub(super) fn rounded(self, capacity: Self) -> Self {
        let grade = capacity.memory.0.div_ceil(MEMORY_GRADES).max(1);
        Self { memory: Bytes(self.memory.0.div_ceil(grade).saturating_mul(grade)).min(capacity.memory), ..self }
    }

    #[inline]
    fn fits_in(self, free: Self) -> bool {
        self.cores <= free.cores && self.memory <= free.memory
    }
}

/// Times are never negative, so their bits sort as they do, and compare faster.
#[inline]
fn key(time: Time) -> u64 {
    time.seconds().to_bits()
}

#[inline]
fn time(key: u64) -> Time {
    Time::from_seconds(f64::from_bits(key))
}

/// A step function: each entry is what is free from its time until the next. Neighbours differ.
#[derive(Clone, Debug)]
pub(super) struct Profile {
    steps: BTreeMap<u64, Need>,
    capacity: Need,
}

impl Profile {
    pub(super) fn new(capacity: Need) -> Self {
        Self { steps: BTreeMap::from([(key(Time::ZERO), capacity)]), capacity }
    }

    /// Takes `need` from `start` to `end`, or gives it back. Adds to `flipped` the stretches in which the
    /// last free core went, or the first came back.
    pub(super) fn change(&mut self, start: Time, end: Time, need: Need, take: bool, flipped: &mut Vec<(Time, Time)>) {
        let apply = |free: Need| match take {
            true => Need { cores: free.cores - need.cores, memory: free.memory - need.memory },
            false => Need { cores: free.cores + need.cores, memory: free.memory + need.memory },
        };
        let (first, last) = (key(start), key(end));
        let mut steps = self.steps.range_mut(..=last).rev().peekable();
        let after = *steps.peek().expect("a profile starts at zero").1;
        steps.next_if(|(at, _)| **at == last);

        // Walk back from the end. `edges` are the new values of the last and the first stretch.
        let (mut until, mut edges, mut before) = (end, None, None);
        while let Some((&at, free)) = steps.next() {
            let (from, new) = (time(at.max(first)), apply(*free));
            if new.cores == 0 || free.cores == 0 {
                match flipped.last_mut() {
                    Some(stretch) if stretch.0 == until => stretch.0 = from,
                    _ => flipped.push((from, until)),
                }
            }
            (until, edges) = (from, Some((edges.map_or(new, |(last, _)| last), new)));
            if at < first {
                before = Some(*free);
                break;
            }
            *free = new;
            if at == first {
                before = steps.next().map(|(_, free)| *free);
                break;
            }
        }
        let (at_end, at_start) = edges.expect("a booking is never empty");
        self.set(first, at_start, before);
        self.set(last, after, Some(at_end));
    }

    fn set(&mut self, at: u64, free: Need, before: Option<Need>) {
        if before == Some(free) {
            self.steps.remove(&at);
        } else {
            self.steps.insert(at, free);
        }
    }

    /// The earliest start from `ready` on with room for the whole task; none if the search gives up.
    pub(super) fn earliest(&self, need: Need, ready: Time, length: Duration) -> Option<Time> {
        let (&current, _) = self.steps.range(..=key(ready)).next_back()?;
        let (mut start, mut blocked) = (None, 0);
        for (&at, &free) in self.steps.range(current..) {
            if start.is_some_and(|start| held_until(start, length) <= time(at)) {
                break;
            }
            if need.fits_in(free) {
                start = start.or(Some(time(at).max(ready)));
            } else if blocked == PATIENCE {
                return None;
            } else {
                (start, blocked) = (None, blocked + 1);
            }
        }
        start
    }

    /// A time from `ready` on after which there is always room: the earliest, unless that is far from the end.
    pub(super) fn clear_from(&self, need: Need, ready: Time) -> Time {
        let steps = self.steps.iter().rev().take(PATIENCE + 2 * self.capacity.cores as usize);
        let mut clear = Time::INFINITY;
        for (&at, _) in steps.take_while(|(_, free)| need.fits_in(**free)) {
            clear = time(at);
            if clear <= ready {
                return ready;
            }
        }
        clear
    }
}
