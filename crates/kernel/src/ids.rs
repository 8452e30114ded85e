//! Typed indices, and vectors that only they can index.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Index, IndexMut};

/// A dense index with a type of its own. Declare one with [`define_id!`](crate::define_id).
pub trait Id: Copy {
    /// The id at this position.
    fn from_index(index: usize) -> Self;
    /// This id's position.
    fn index(self) -> usize;
}

/// Declares a 32-bit [`Id`] that prints and serialises as its number.
#[macro_export]
macro_rules! define_id {
    ($(#[$doc:meta])* $visibility:vis $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        $visibility struct $name($visibility u32);

        impl $crate::Id for $name {
            #[inline]
            fn from_index(index: usize) -> Self {
                Self(u32::try_from(index).expect("input limits keep ids within 32 bits"))
            }
            #[inline]
            fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl ::std::fmt::Display for $name {
            fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                ::std::fmt::Display::fmt(&self.0, f)
            }
        }

        impl $crate::__serde::Serialize for $name {
            fn serialize<S: $crate::__serde::Serializer>(&self, out: S) -> ::std::result::Result<S::Ok, S::Error> {
                out.serialize_u32(self.0)
            }
        }

        impl<'de> $crate::__serde::Deserialize<'de> for $name {
            fn deserialize<D: $crate::__serde::Deserializer<'de>>(input: D) -> ::std::result::Result<Self, D::Error> {
                <u32 as $crate::__serde::Deserialize>::deserialize(input).map(Self)
            }
        }
    };
}

/// An `Option` of an [`Id`] in the room of the id alone, for tables that have a row for each task or file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MaybeId<I>(u32, PhantomData<fn(I)>);

impl<I: Id> MaybeId<I> {
    /// No id.
    pub const NONE: Self = Self(u32::MAX, PhantomData);

    /// This id, which is not the greatest that 32 bits hold.
    #[inline]
    pub fn some(id: I) -> Self {
        debug_assert!(id.index() < u32::MAX as usize);
        Self(id.index() as u32, PhantomData)
    }

    /// The id, if there is one.
    #[inline]
    pub fn get(self) -> Option<I> {
        (!self.is_none()).then(|| I::from_index(self.0 as usize))
    }

    /// Whether there is no id.
    #[inline]
    pub fn is_none(self) -> bool {
        self.0 == u32::MAX
    }

    /// Puts `id` here, and returns what was here before.
    #[inline]
    pub fn replace(&mut self, id: I) -> Self {
        std::mem::replace(self, Self::some(id))
    }
}

impl<I: Id> Default for MaybeId<I> {
    fn default() -> Self {
        Self::NONE
    }
}

/// A vector indexed by one kind of [`Id`].
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(transparent)]
pub struct IdVec<I, T> {
    items: Vec<T>,
    #[serde(skip)]
    id: PhantomData<fn(I)>,
}

impl<I: Id, T> IdVec<I, T> {
    /// An empty vector with room for `capacity` items.
    pub fn with_capacity(capacity: usize) -> Self {
        Vec::with_capacity(capacity).into()
    }

    /// `count` copies of `item`.
    pub fn filled(item: T, count: usize) -> Self
    where
        T: Clone,
    {
        vec![item; count].into()
    }

    /// Appends an item and returns its id.
    #[inline(always)]
    pub fn push(&mut self, item: T) -> I {
        let id = self.next_id();
        self.items.push(item);
        id
    }

    /// The id that the next [`push`](Self::push) returns.
    #[inline]
    pub fn next_id(&self) -> I {
        I::from_index(self.items.len())
    }

    /// Appends copies of `item` until there are `count` items.
    pub fn grow_to(&mut self, count: usize, item: T)
    where
        T: Clone,
    {
        if count > self.items.len() {
            self.items.resize(count, item);
        }
    }

    /// The item with this id, if there is one.
    #[inline]
    pub fn get(&self, id: I) -> Option<&T> {
        self.items.get(id.index())
    }

    /// Every id, in order. The iterator does not borrow the vector.
    pub fn ids(&self) -> impl DoubleEndedIterator<Item = I> + ExactSizeIterator + Clone + use<I, T> {
        (0..self.items.len()).map(I::from_index)
    }

    /// Every item with its id, in order.
    pub fn entries(&self) -> impl DoubleEndedIterator<Item = (I, &T)> + ExactSizeIterator + Clone {
        self.ids().zip(&self.items)
    }

    /// The items, without their id type.
    pub fn into_vec(self) -> Vec<T> {
        self.items
    }
}

impl<I, T> Default for IdVec<I, T> {
    fn default() -> Self {
        Vec::new().into()
    }
}

impl<I, T> From<Vec<T>> for IdVec<I, T> {
    fn from(items: Vec<T>) -> Self {
        Self { items, id: PhantomData }
    }
}

impl<I, T> FromIterator<T> for IdVec<I, T> {
    fn from_iter<Items: IntoIterator<Item = T>>(items: Items) -> Self {
        Vec::from_iter(items).into()
    }
}

impl<I, T> Deref for IdVec<I, T> {
    type Target = [T];
    fn deref(&self) -> &[T] {
        &self.items
    }
}

impl<I, T> DerefMut for IdVec<I, T> {
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.items
    }
}

impl<I: Id, T> Index<I> for IdVec<I, T> {
    type Output = T;
    #[inline]
    fn index(&self, id: I) -> &T {
        &self.items[id.index()]
    }
}

impl<I: Id, T> IndexMut<I> for IdVec<I, T> {
    #[inline]
    fn index_mut(&mut self, id: I) -> &mut T {
        &mut self.items[id.index()]
    }
}
