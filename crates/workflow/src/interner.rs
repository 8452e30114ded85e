//! Numbers for names, with no allocation per name.

use std::hash::BuildHasher;
use std::marker::PhantomData;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;
use squall_kernel::Id;

use crate::lists::Names;

/// Gives each distinct name the next id.
pub(crate) struct Interner<I> {
    names: Names,
    /// A name's hash and its index. Keeping the hash lets the table grow without reading the names again.
    table: HashTable<(u32, u32)>,
    id: PhantomData<I>,
}

impl<I> Default for Interner<I> {
    fn default() -> Self {
        Self { names: Names::default(), table: HashTable::new(), id: PhantomData }
    }
}

/// The table reads both the highest and the lowest bits of a hash.
fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl<I: Id> Interner<I> {
    pub(crate) fn intern(&mut self, name: &str) -> I {
        let hash = FxBuildHasher.hash_one(name) as u32;
        let next = self.table.len() as u32;
        let is_same = |&(other, index): &(u32, u32)| other == hash && self.names.get(index as usize) == name;
        let (_, index) = *self.table.entry(widen(hash), is_same, |entry| widen(entry.0)).or_insert((hash, next)).get();
        if index == next {
            self.names.push(name);
        }
        I::from_index(index as usize)
    }

    /// Frees the index. From then on, names can only be looked up by their ids.
    pub(crate) fn close(&mut self) {
        self.table = HashTable::new();
    }

    pub(crate) fn name(&self, id: I) -> &str {
        self.names.get(id.index())
    }
}
