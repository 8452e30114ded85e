//! Max-min fair sharing of links among fluid flows.
//!
//! Flows with one path always have one rate, so a path keeps a single count of the bytes that each has been
//! served, and a flow is the mark at which that count ends it. A change re-levels the paths that it can reach.

#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};

use rustc_hash::FxHashSet;
use smallvec::SmallVec;
use squall_kernel::{Bytes, IdVec, Rate, Time, define_id};

define_id!(
    /// A capacity that flows share.
    pub LinkId
);
define_id!(
    /// The links that a flow crosses.
    pub PathId
);

/// Ends that are closer than this, relative to the time, differ only by rounding.
const SAME_INSTANT: f64 = 1e-14;

#[derive(Default)]
struct Link {
    capacity: f64,
    paths: Vec<PathId>,
    reached: bool,
    spare: f64,
    rising: usize,
}

#[derive(Default)]
struct Path {
    links: SmallVec<[LinkId; 5]>,
    marks: BinaryHeap<Reverse<(u64, u64)>>,
    flows: usize,
    listed: bool,
    rising: bool,
    served: f64,
    since: f64,
    rate: f64,
    bottleneck: Option<LinkId>,
    end: Time,
}

impl Path {
    fn advance(&mut self, now: Time) {
        self.served += self.rate * (now.seconds() - self.since);
        self.since = now.seconds();
    }

    fn first_end(&self) -> Option<Time> {
        let Reverse((mark, _)) = self.marks.peek()?;
        Some(Time::from_seconds(self.since + (f64::from_bits(*mark) - self.served).max(0.0) / self.rate))
    }
}

/// Fluid flows that share links max-min fairly.
#[derive(Default)]
pub struct FlowSet {
    links: IdVec<LinkId, Link>,
    paths: IdVec<PathId, Path>,
    changed: Vec<LinkId>,
    ends: BTreeSet<(Time, PathId)>,
    aborted: FxHashSet<(PathId, u64)>,
    now: Time,
}

impl FlowSet {
    /// Adds a link, whose capacity is positive and finite.
    pub fn add_link(&mut self, capacity: Rate) -> LinkId {
        self.links.push(Link { capacity: capacity.bytes_per_second(), ..Link::default() })
    }

    /// Adds a path over one to five distinct links.
    pub fn add_path(&mut self, links: &[LinkId]) -> PathId {
        self.paths.push(Path { links: links.into(), ..Path::default() })
    }

    /// Starts a flow. `now` never decreases and never passes [`next_finish`](Self::next_finish).
    pub fn start(&mut self, now: Time, path: PathId, size: Bytes, tag: u64) {
        self.touch(now, path);
        let entry = &mut self.paths[path];
        entry.flows += 1;
        entry.marks.push(Reverse(((entry.served + size.as_f64()).to_bits(), tag)));
        if !std::mem::replace(&mut entry.listed, true) {
            entry.links.iter().for_each(|&link| self.links[link].paths.push(path));
        }
    }

    /// When the next flow ends, unless something changes first.
    pub fn next_finish(&mut self) -> Option<Time> {
        self.level();
        self.ends.first().map(|&(end, _)| end)
    }

    /// Removes the flows that end `now`, which is [`next_finish`](Self::next_finish), and appends their tags.
    pub fn take_finished(&mut self, now: Time, tags: &mut Vec<u64>) {
        self.level();
        let limit = Time::from_seconds(now.seconds() * (1.0 + SAME_INSTANT));
        while let Some(&(_, path)) = self.ends.first().filter(|&&(end, _)| end <= limit) {
            self.ends.pop_first();
            let entry = &mut self.paths[path];
            while entry.first_end().is_some_and(|end| end <= limit) {
                let Reverse((_, tag)) = entry.marks.pop().expect("an end has a mark");
                if !self.aborted.remove(&(path, tag)) {
                    entry.flows -= 1;
                    tags.push(tag);
                }
            }
            self.touch(now, path);
        }
    }

    /// Removes a live flow. Its tag is never used on this path again.
    pub fn abort(&mut self, now: Time, path: PathId, tag: u64) {
        self.touch(now, path);
        self.paths[path].flows -= 1;
        self.aborted.insert((path, tag));
    }

    /// The rate of each flow on `path` and the link that limits it, unless the path is idle.
    pub fn rate(&mut self, path: PathId) -> Option<(Rate, LinkId)> {
        self.level();
        let path = &self.paths[path];
        Some((Rate::from_bytes_per_second(path.rate), path.bottleneck.filter(|_| path.flows > 0)?))
    }

    fn touch(&mut self, now: Time, path: PathId) {
        self.now = now;
        self.paths[path].advance(now);
        self.reach(path);
    }

    fn reach(&mut self, path: PathId) {
        for &link in &self.paths[path].links {
            if !std::mem::replace(&mut self.links[link].reached, true) {
                self.changed.push(link);
            }
        }
    }

    /// Progressive filling, over the links that the changes reach.
    fn level(&mut self) {
        let mut next = 0;
        while let Some(&link) = self.changed.get(next) {
            next += 1;
            let mut paths = std::mem::take(&mut self.links[link].paths);
            paths.iter().for_each(|&path| self.unsettle(path));
            paths.retain(|&path| self.paths[path].flows > 0);
            let entry = &mut self.links[link];
            (entry.spare, entry.rising) = (entry.capacity, paths.iter().map(|&path| self.paths[path].flows).sum());
            entry.paths = paths;
        }
        let share = |link: &Link| link.spare / link.rising as f64;
        while let Some(link) = (self.changed.iter().copied().filter(|&link| self.links[link].rising > 0))
            .min_by(|&a, &b| share(&self.links[a]).total_cmp(&share(&self.links[b])))
        {
            let rate = share(&self.links[link]);
            for position in 0..self.links[link].paths.len() {
                self.settle(self.links[link].paths[position], link, rate);
            }
        }
        self.changed.drain(..).for_each(|link| self.links[link].reached = false);
    }

    fn unsettle(&mut self, path: PathId) {
        let entry = &mut self.paths[path];
        if entry.rising || !entry.listed {
            return;
        }
        self.ends.remove(&(entry.end, path));
        entry.advance(self.now);
        while entry.marks.peek().is_some_and(|Reverse((_, tag))| self.aborted.remove(&(path, *tag))) {
            entry.marks.pop();
        }
        (entry.rising, entry.listed) = (entry.flows > 0, entry.flows > 0);
        if entry.flows == 0 {
            (entry.served, entry.rate) = (0.0, 0.0);
        }
        self.reach(path);
    }

    fn settle(&mut self, path: PathId, bottleneck: LinkId, rate: f64) {
        let entry = &mut self.paths[path];
        if !std::mem::take(&mut entry.rising) {
            return;
        }
        (entry.rate, entry.bottleneck) = (rate, Some(bottleneck));
        for &link in &entry.links {
            self.links[link].spare -= rate * entry.flows as f64;
            self.links[link].rising -= entry.flows;
        }
        entry.end = entry.first_end().expect("a rising path has flows");
        self.ends.insert((entry.end, path));
    }
}
