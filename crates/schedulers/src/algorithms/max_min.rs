//! Max-Min, wave by wave: always the task whose earliest finish is latest.
//!
//! Similar tasks are neighbours in a binary tree. A node keeps, for each lane that all its tasks have, the worst of
//! their terms. That bounds their earliest finishes from above, so a search skips most of the tree.
//!
//! A lane that few tasks have, such as one VM among thousands, is in no node's bound. A task that does best there is
//! *parked* outside the tree, since its finish cannot change until that lane is delayed.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use smallvec::SmallVec;
use squall_kernel::{Duration, IdVec, Time};
use squall_wms::Plan;

use crate::problem::ProblemError;
use crate::toolkit::Costs;
use crate::toolkit::waves::{self, LaneId, Member, Term, Wave, coarse};

pub(super) fn plan(costs: &Costs<'_>) -> Result<Plan, ProblemError> {
    waves::plan(costs, drain)
}

/// In this lane, no task of a node finishes after `max(finish, free + length)`.
#[derive(Clone, Copy)]
struct Limit {
    lane: LaneId,
    finish: Time,
    length: Duration,
}

impl Limit {
    #[inline]
    fn finish(&self, free: &IdVec<LaneId, Time>) -> Time {
        self.finish.max(free[self.lane] + self.length)
    }
}

#[derive(Clone, Default)]
struct Node {
    /// Its earliest task in the input; none when all are placed or parked.
    first: Option<Member>,
    /// By lane.
    limits: SmallVec<[Limit; 2]>,
}

/// How strong a claim a task, or at best any task of a node, has to go next.
type Claim = Option<(u64, Reverse<Member>)>;

impl Node {
    fn leaf(member: Member, terms: &[Term]) -> Self {
        let limit = |&Term { lane, ready, length }| Limit { lane, finish: ready + length, length };
        let mut limits: SmallVec<[Limit; 2]> = terms.iter().map(limit).collect();
        limits.sort_unstable_by_key(|limit| limit.lane);
        Self { first: Some(member), limits }
    }

    fn join(&mut self, left: &Self, right: &Self) {
        self.limits.clear();
        let (Some(a), Some(b)) = (left.first, right.first) else {
            let only = if left.first.is_some() { left } else { right };
            self.first = only.first;
            return self.limits.extend_from_slice(&only.limits);
        };
        self.first = Some(a.min(b));
        let mut others = right.limits.iter().peekable();
        for one in &left.limits {
            while others.next_if(|other| other.lane < one.lane).is_some() {}
            if let Some(other) = others.next_if(|other| other.lane == one.lane) {
                let (finish, length) = (one.finish.max(other.finish), one.length.max(other.length));
                self.limits.push(Limit { lane: one.lane, finish, length });
            }
        }
    }

    fn claim(&self, free: &IdVec<LaneId, Time>) -> Claim {
        let first = self.first?;
        let finishes = self.limits.iter().map(|limit| limit.finish(free));
        Some((coarse(finishes.fold(Time::INFINITY, Time::min).elapsed()), Reverse(first)))
    }
}

/// A task's claim, and its leaf.
type Entry = (Claim, usize);

struct Tree {
    /// Node 1 is the root, node `i` has the children `2i` and `2i + 1`, and the second half are the leaves.
    nodes: Vec<Node>,
    /// Whether few enough tasks have a lane to park on it.
    is_quiet: IdVec<LaneId, bool>,
    parked: BTreeSet<Entry>,
    parked_on: IdVec<LaneId, Vec<Entry>>,
    /// The leaves that the last search had to look at.
    visited: Vec<Entry>,
}

impl Tree {
    fn new(wave: &Wave<'_, '_>) -> Self {
        let mut members: Vec<Member> = wave.members().collect();
        let mut users = IdVec::filled(0, wave.free.len());
        members.iter().flat_map(|&member| wave.terms(member)).for_each(|term| users[term.lane] += 1);
        let is_quiet: IdVec<LaneId, bool> = users.iter().map(|&count| count <= members.len().isqrt()).collect();
        members.sort_by_cached_key(|&member| {
            let terms = wave.terms(member);
            let best = terms.iter().filter(|term| !is_quiet[term.lane]).min_by_key(|term| term.ready + term.length);
            (terms[terms.len() - 1].lane, best.map(|term| (term.lane, term.length)))
        });
        let leaves = members.len().next_power_of_two();
        let mut nodes = vec![Node::default(); leaves];
        nodes.extend(members.iter().map(|&member| Node::leaf(member, wave.terms(member))));
        nodes.resize(2 * leaves, Node::default());
        let parked_on = IdVec::filled(Vec::new(), users.len());
        let mut tree = Self { nodes, is_quiet, parked: BTreeSet::new(), parked_on, visited: Vec::new() };
        (1..leaves).rev().for_each(|node| tree.refresh(node));
        tree
    }

    fn refresh(&mut self, node: usize) {
        let (above, below) = self.nodes.split_at_mut(2 * node);
        above[node].join(&below[0], &below[1]);
        // Searches must reach the tasks that do best in a quiet lane, to park them.
        above[node].limits.retain(|limit| !self.is_quiet[limit.lane]);
    }

    /// Shows a leaf's task to searches, or hides it.
    fn set(&mut self, mut node: usize, member: Option<Member>) {
        self.nodes[node].first = member;
        while node > 1 {
            node /= 2;
            self.refresh(node);
        }
    }

    /// Improves `best` from below an inner node.
    fn search(&mut self, node: usize, free: &IdVec<LaneId, Time>, best: &mut Entry) {
        let [left, right] = [2 * node, 2 * node + 1].map(|child| (self.nodes[child].claim(free), child));
        for (claim, child) in [left.max(right), left.min(right)] {
            if 2 * child >= self.nodes.len() {
                *best = (claim, child).max(*best);
                self.visited.extend(claim.map(|_| (claim, child)));
            } else if claim > best.0 {
                self.search(child, free, best);
            }
        }
    }

    fn pop(&mut self, free: &IdVec<LaneId, Time>) -> Option<Member> {
        let mut best = self.parked.last().copied().unwrap_or_default();
        self.search(1, free, &mut best);
        while let Some(entry) = self.visited.pop() {
            let limits = self.nodes[entry.1].limits.iter();
            let quiet = limits.filter(|limit| self.is_quiet[limit.lane]).min_by_key(|limit| limit.finish(free));
            let decides = |limit: &&Limit| entry.0.is_some_and(|claim| claim.0 == coarse(limit.finish(free).elapsed()));
            if let Some(limit) = quiet.filter(decides) {
                self.parked_on[limit.lane].push(entry);
                self.parked.insert(entry);
                self.set(entry.1, None);
            }
        }
        let (_, Reverse(member)) = best.0?;
        if !self.parked.remove(&best) {
            self.set(best.1, None);
        }
        Some(member)
    }

    fn wake(&mut self, lane: LaneId) {
        while let Some(entry) = self.parked_on[lane].pop() {
            if self.parked.remove(&entry) {
                self.set(entry.1, entry.0.map(|(_, Reverse(member))| member));
            }
        }
    }
}

fn drain(wave: &mut Wave<'_, '_>) {
    let mut tree = Tree::new(wave);
    while let Some(member) = tree.pop(&wave.free) {
        wave.place(member, |lane| tree.wake(lane));
    }
}
