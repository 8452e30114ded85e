//! Flows that have all their links to themselves.
//!
//! Most flows of most runs are such. Each moves at its path's least capacity, so it needs only an end time, and the
//! ledger hears of it only if another flow comes to one of its links.

use squall_kernel::IdVec;

use super::{FlowSet, LinkId, PathId};

#[derive(Clone, Copy, Default)]
struct LoneFlow {
    tag: u64,
    size: f64,
    start: f64,
}

#[derive(Default)]
pub(super) struct LoneFlows {
    /// The path of the lone flow that crosses each link.
    holders: IdVec<LinkId, Option<PathId>>,
    /// Each under the tightest link of its path.
    flows: IdVec<LinkId, LoneFlow>,
}

impl LoneFlows {
    pub(super) fn add_link(&mut self) {
        self.holders.push(None);
        self.flows.push(LoneFlow::default());
    }

    #[inline]
    pub(super) fn holder(&self, link: LinkId) -> Option<PathId> {
        self.holders[link]
    }
}

impl FlowSet {
    /// Starts a flow if its links are all idle, and says whether they were.
    #[inline]
    pub(super) fn start_alone(&mut self, id: PathId, size: f64, tag: u64) -> bool {
        let path = &self.paths[id];
        if !path.links().iter().all(|&link| self.lone.holders[link].is_none() && self.ledger.links[link].is_idle()) {
            return false;
        }
        path.links().iter().for_each(|&link| self.lone.holders[link] = Some(id));
        let (tightest, start) = (path.tightest(), self.clocks.now);
        self.lone.flows[tightest] = LoneFlow { tag, size, start };
        self.clocks.set_end(tightest, start + size / self.ledger.links[tightest].capacity);
        true
    }

    /// Removes the lone flow of a path, and returns its tag.
    #[inline]
    pub(super) fn end_alone(&mut self, path: PathId) -> u64 {
        let path = &self.paths[path];
        path.links().iter().for_each(|&link| self.lone.holders[link] = None);
        self.clocks.clear_end(path.tightest());
        self.lone.flows[path.tightest()].tag
    }

    /// Enters in the ledger what is left of each lone flow that `path` meets.
    #[inline]
    pub(super) fn share_links_of(&mut self, path: PathId) {
        for place in 0..self.paths[path].links().len() {
            if let Some(holder) = self.lone.holders[self.paths[path].links()[place]] {
                let tightest = self.paths[holder].tightest();
                let LoneFlow { tag, size, start } = self.lone.flows[tightest];
                let moved = (self.clocks.now - start) * self.ledger.links[tightest].capacity;
                self.end_alone(holder);
                self.start_shared(holder, size - moved, tag);
            }
        }
    }
}
