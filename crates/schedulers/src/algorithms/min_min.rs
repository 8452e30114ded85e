//! Min-Min, wave by wave: always the task that can finish first.
//!
//! The least finish over all tasks and lanes is the least of each lane's own best, and a lane finds that from two
//! heaps. So no task is looked at again after each placement.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use squall_kernel::{Duration, IdVec, Time};
use squall_wms::Plan;

use crate::problem::ProblemError;
use crate::toolkit::Costs;
use crate::toolkit::waves::{self, LaneId, Member, Wave, coarse};

pub(super) fn plan(costs: &Costs<'_>) -> Result<Plan, ProblemError> {
    waves::plan(costs, drain)
}

/// The tasks that could go in one lane.
#[derive(Clone, Default)]
struct Lane {
    /// Those not known to be ready by the time that the lane is free, by `ready + length`.
    later: BinaryHeap<Reverse<(u64, Member, Time, Duration)>>,
    /// The others, by length.
    ready: BinaryHeap<Reverse<(u64, Member, Duration)>>,
}

impl Lane {
    /// The earliest finish here, and its task. It never falls.
    fn best(&mut self, free: Time, placed: &IdVec<Member, bool>) -> Option<(u64, Member)> {
        while let Some(&Reverse((_, member, ready, length))) = self.later.peek() {
            if !placed[member] {
                if ready > free {
                    break;
                }
                self.ready.push(Reverse((coarse(length), member, length)));
            }
            self.later.pop();
        }
        while self.ready.peek().is_some_and(|first| placed[first.0.1]) {
            self.ready.pop();
        }
        let later = self.later.peek().map(|&Reverse((finish, member, ..))| (finish, member));
        let ready = self.ready.peek().map(|&Reverse((_, member, length))| (coarse((free + length).elapsed()), member));
        later.into_iter().chain(ready).min()
    }
}

fn drain(wave: &mut Wave<'_, '_>) {
    let mut lanes = IdVec::<LaneId, Lane>::filled(Lane::default(), wave.free.len());
    for member in wave.members() {
        for term in wave.terms(member) {
            let lane = &mut lanes[term.lane];
            if term.ready <= wave.free[term.lane] {
                lane.ready.push(Reverse((coarse(term.length), member, term.length)));
            } else {
                lane.later.push(Reverse((
                    coarse((term.ready + term.length).elapsed()),
                    member,
                    term.ready,
                    term.length,
                )));
            }
        }
    }
    let mut placed = IdVec::filled(false, wave.members().len());
    let mut left = placed.len();
    // Each lane, by its best when it was last looked at.
    let mut bests: BinaryHeap<_> = lanes.ids().map(|lane| Reverse(((0, Member(0)), lane))).collect();
    while let Some(Reverse((seen, lane))) = bests.pop().filter(|_| left > 0) {
        let Some(best) = lanes[lane].best(wave.free[lane], &placed) else { continue };
        if best <= seen {
            wave.place(best.1, drop);
            placed[best.1] = true;
            left -= 1;
        }
        bests.push(Reverse((best, lane)));
    }
}
