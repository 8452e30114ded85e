//! Restores max-min fairness after flows have started or ended.
//!
//! A link of capacity `C` that owns `n` flows, and is crossed by `c[b]` flows of each other owner `b`, takes the
//! level `x` at which it is just full:
//!
//! ```text
//! n x + Σ c[b] min(level[b], x) = C
//! ```
//!
//! It takes over every guest that is faster than `x`, and queues the links whose equation this changes. Once the
//! queue is empty, each flow's owner is full and carries nothing faster, which is max-min fairness.
//!
//! The queue does empty. No link ever takes a level below the lowest fair rate, so after one round no flow is slower
//! than that. In the next, the tightest link takes exactly that level and all its flows, for good; and so on upwards.
//! Most changes are over in two rounds.

use super::ledger::Link;
use super::{FlowSet, LinkId, ROUNDING};

impl FlowSet {
    /// Visits queued links until none is left.
    pub(super) fn relevel(&mut self) {
        let mut round = std::mem::take(&mut self.scratch);
        // Ties could pass rounding errors round a cycle for ever, so each round forgives a little more.
        let mut tolerance = 0.0;
        while !self.ledger.queue.is_empty() {
            tolerance += ROUNDING;
            std::mem::swap(&mut round, &mut self.ledger.queue);
            round.iter().for_each(|&link| self.visit(link, tolerance));
            round.clear();
        }
        self.scratch = round;
    }

    #[inline]
    fn visit(&mut self, id: LinkId, tolerance: f64) {
        let link = &self.ledger.links[id];
        if !link.is_slack() {
            let level = spare_level(link);
            if link.is_audited() && link.peak <= level {
                self.move_level(id, level, tolerance);
            } else {
                self.contest(id, tolerance);
            }
        }
        self.ledger.dequeue(id);
        self.clocks.set_rate(id, self.ledger.links[id].level);
    }

    #[inline(always)]
    fn move_level(&mut self, id: LinkId, level: f64, tolerance: f64) {
        if (level - self.ledger.links[id].level).abs() > level * tolerance {
            self.ledger.set_level(id, level);
        }
    }

    /// Levels a link some of whose guests may be too fast for it.
    #[inline(never)]
    fn contest(&mut self, id: LinkId, tolerance: f64) {
        self.ledger.audit(id);
        let link = &self.ledger.links[id];
        if link.is_slack() {
            return;
        }
        let spare = spare_level(link);
        if link.peak <= spare {
            return self.move_level(id, spare, tolerance);
        }
        let level = self.fill(link);
        self.move_level(id, level, tolerance);
        // Backwards, since a crossing that is taken over moves the last one into its place.
        for place in (0..self.ledger.links[id].inbound.len()).rev() {
            let crossing = self.ledger.links[id].inbound[place];
            if self.ledger.crossings[crossing].rate > level * (1.0 + tolerance) {
                for member in (0..self.ledger.crossings[crossing].classes.len()).rev() {
                    let class = self.ledger.crossings[crossing].classes[member];
                    self.clocks.hand_over(class, self.ledger.classes[class].owner, id);
                    self.ledger.hand_over(class, id);
                }
            }
        }
    }

    /// Solves the equation of an audited link from below: the guests that are slower than an equal share keep their
    /// rates, the other flows share the rest, and so on until no more guests are slower.
    fn fill(&self, link: &Link) -> f64 {
        let all = link.owned + link.guests;
        let (mut level, mut sharing) = (link.capacity / f64::from(all), all);
        loop {
            let guests = link.inbound.iter().map(|&crossing| &self.ledger.crossings[crossing]);
            let (spare, rest) =
                guests.filter(|guest| guest.rate < level).fold((link.capacity, all), |(spare, rest), guest| {
                    (spare - guest.rate * f64::from(guest.flows), rest - guest.flows)
                });
            if rest >= sharing || rest == 0 {
                return level;
            }
            (level, sharing) = (spare / f64::from(rest), rest);
        }
    }

    /// The link of a path that would give one more flow the least, as far as the bookings tell.
    #[inline]
    pub(super) fn likely_bottleneck(&self, links: &[LinkId]) -> LinkId {
        let offer = |id: LinkId| {
            let link = &self.ledger.links[id];
            let equal_share = link.capacity / f64::from(link.owned + link.guests + 1);
            equal_share.max((link.capacity - link.load) / f64::from(link.owned + 1))
        };
        if let [only] = links {
            return *only;
        }
        let offers = links.iter().map(|&link| (offer(link), link));
        offers.reduce(|least, next| if next.0 < least.0 { next } else { least }).expect("a path has a link").1
    }
}

/// The level of a link whose guests all keep their rates; zero if it owns nothing.
#[inline]
fn spare_level(link: &Link) -> f64 {
    if link.owned == 0 { 0.0 } else { (link.capacity - link.load) / f64::from(link.owned) }
}
