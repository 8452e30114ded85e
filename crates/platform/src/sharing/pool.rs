//! A table that reuses the places of released items.

use std::ops::{Index, IndexMut};

use squall_kernel::{Id, IdVec};

/// Items with ids that stay dense, so the table is as small as the most that were ever live at once.
pub(super) struct Pool<I, T> {
    items: IdVec<I, T>,
    released: Vec<I>,
}

impl<I, T> Default for Pool<I, T> {
    fn default() -> Self {
        Self { items: IdVec::default(), released: Vec::new() }
    }
}

impl<I: Id, T> Pool<I, T> {
    /// Adds `item`, whose empty `list` inherits the allocation of the released item that it replaces.
    #[inline]
    pub(super) fn insert<E>(&mut self, mut item: T, list: impl Fn(&mut T) -> &mut Vec<E>) -> I {
        let Some(id) = self.released.pop() else { return self.items.push(item) };
        std::mem::swap(list(&mut item), list(&mut self.items[id]));
        self.items[id] = item;
        id
    }

    /// Gives up an item whose list is empty.
    #[inline]
    pub(super) fn release(&mut self, id: I) {
        self.released.push(id);
    }
}

impl<I: Id, T> Index<I> for Pool<I, T> {
    type Output = T;
    #[inline]
    fn index(&self, id: I) -> &T {
        &self.items[id]
    }
}

impl<I: Id, T> IndexMut<I> for Pool<I, T> {
    #[inline]
    fn index_mut(&mut self, id: I) -> &mut T {
        &mut self.items[id]
    }
}
