//! Max-Min, wave by wave: always the task whose earliest finish is latest.
//!
//! Similar tasks are neighbours in a binary tree. A node keeps, for each lane that all its tasks have, the worst of
//! their terms. That bounds their earliest finishes from above, so a search skips most of the tree.

use std::cmp::Reverse;

use smallvec::SmallVec;
use squall_kernel::{Duration, IdVec, Time};
use squall_wms::Plan;

use crate::toolkit::Costs;
use crate::toolkit::waves::{self, LaneId, Member, Term, Wave, coarse};

pub(super) fn plan(costs: &Costs<'_>) -> Plan {
    waves::plan(costs, drain)
}

/// In this lane, no task of a node finishes after `max(finish, free + length)`.
#[derive(Clone, Copy)]
struct Limit {
    lane: LaneId,
    finish: Time,
    length: Duration,
}

#[derive(Clone, Default)]
struct Node {
    /// Its earliest task in the input; none when all are placed.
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
        let finishes = self.limits.iter().map(|limit| limit.finish.max(free[limit.lane] + limit.length));
        Some((coarse(finishes.fold(Time::INFINITY, Time::min).elapsed()), Reverse(first)))
    }
}

/// Node 1 is the root, node `i` has the children `2i` and `2i + 1`, and the second half are the leaves.
struct Tree(Vec<Node>);

impl Tree {
    fn new(wave: &Wave<'_, '_>) -> Self {
        let likeness = |member| {
            let terms = wave.terms(member);
            let best = terms.iter().min_by_key(|term| term.ready + term.length).expect("every task has a lane");
            // With one lane for each processor, the best lane says little about the others.
            let home = (terms.len() <= 16).then_some(best.lane);
            (terms[terms.len() - 1].lane, home, best.length)
        };
        let mut members: Vec<Member> = wave.members().collect();
        members.sort_by_cached_key(|&member| likeness(member));
        let leaves = members.len().next_power_of_two();
        let mut nodes = vec![Node::default(); leaves];
        nodes.extend(members.iter().map(|&member| Node::leaf(member, wave.terms(member))));
        nodes.resize(2 * leaves, Node::default());
        let mut tree = Self(nodes);
        (1..leaves).rev().for_each(|node| tree.refresh(node));
        tree
    }

    fn refresh(&mut self, node: usize) {
        let (above, below) = self.0.split_at_mut(2 * node);
        above[node].join(&below[0], &below[1]);
    }

    /// Improves `best`, a claim and its leaf, from below an inner node.
    fn search(&self, node: usize, free: &IdVec<LaneId, Time>, best: &mut (Claim, usize)) {
        let [left, right] = [2 * node, 2 * node + 1].map(|child| (self.0[child].claim(free), child));
        for (claim, child) in if left.0 >= right.0 { [left, right] } else { [right, left] } {
            if claim > best.0 {
                if 2 * child >= self.0.len() { *best = (claim, child) } else { self.search(child, free, best) }
            }
        }
    }

    fn pop(&mut self, free: &IdVec<LaneId, Time>) -> Option<Member> {
        let mut best = (None, 0);
        self.search(1, free, &mut best);
        let (_, Reverse(member)) = best.0?;
        let mut node = best.1;
        self.0[node] = Node::default();
        while node > 1 {
            node /= 2;
            self.refresh(node);
        }
        Some(member)
    }
}

fn drain(wave: &mut Wave<'_, '_>) {
    let mut tree = Tree::new(wave);
    while let Some(member) = tree.pop(&wave.free) {
        wave.place(member);
    }
}
