//! Flows that have all their links to themselves.
//!
//! Most flows of most runs are such. Each moves at its path's least capacity, so it needs only an end time, and the
//! ledger hears of it only if another flow comes to one of its links.

use squall_kernel::MaybeId;

use super::{FlowSet, PathId};

/// It is kept under the tightest link of its path.
#[derive(Clone, Copy, Default)]
pub(super) struct LoneFlow {
    pub(super) tag: u64,
    size: f64,
    start: f64,
}

impl FlowSet {
    /// Starts a flow if its links are all idle, and says whether they were.
    #[inline(always)]
    pub(super) fn start_alone(&mut self, id: PathId, size: f64, tag: u64) -> bool {
        let (path, links) = (&self.paths[id], &mut self.ledger.links);
        let tightest = path.tightest();
        if !links[tightest].is_idle() || !path.other_links().iter().all(|&link| links[link].is_idle()) {
            return false;
        }
        let (capacity, start) = (links[tightest].capacity, self.clocks.now);
        path.hold_links(links, MaybeId::some(id));
        self.lone[tightest] = LoneFlow { tag, size, start };
        self.clocks.add_end(tightest, start + size / capacity);
        true
    }

    /// Enters in the ledger what is left of each lone flow that `path` meets.
    #[inline]
    pub(super) fn share_links_of(&mut self, path: PathId) {
        let path = self.paths[path];
        for &link in path.links() {
            if let Some(holder) = self.ledger.links[link].holder.get() {
                self.share(holder);
            }
        }
    }

    fn share(&mut self, path: PathId) {
        let tightest = self.paths[path].tightest();
        let LoneFlow { tag, size, start } = self.lone[tightest];
        let moved = (self.clocks.now - start) * self.ledger.links[tightest].capacity;
        self.paths[path].hold_links(&mut self.ledger.links, MaybeId::NONE);
        self.clocks.clear_end(tightest);
        self.start_shared(path, size - moved, tag);
    }
}
