//! Tokens, and the places that hold them.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::rc::Rc;

use squall_workflow::FileId;

use crate::colour::Colour;
use crate::model::Place;

/// Tells tokens apart. An older token has a lower serial, and the first has 1.
pub(super) type Serial = u64;

/// The tasks that made a token, as ascending positions in the order of completion.
pub(super) type Makers = Option<Rc<[u32]>>;

/// Files that the run keeps alive for as long as a token or a firing has this.
#[derive(Debug)]
pub(super) struct Parcel {
    pub(super) files: Vec<FileId>,
    pub(super) dropped: Rc<RefCell<Vec<FileId>>>,
}

impl Drop for Parcel {
    fn drop(&mut self) {
        self.dropped.borrow_mut().append(&mut self.files);
    }
}

/// One or more tokens that are alike in everything.
#[derive(Clone, Debug, Default)]
pub(super) struct Tokens {
    pub(super) colour: Colour,
    pub(super) count: u64,
    pub(super) makers: Makers,
    pub(super) parcel: Option<Rc<Parcel>>,
}

/// What an index files a token under: the index's number, and a hash of the token's part, if it has that part.
pub(super) type Label = (u32, Option<u64>);

pub(super) fn labels<'a>(place: &'a Place, colour: &'a Colour) -> impl Iterator<Item = Label> + 'a {
    (0..).zip(&place.indexes).map(|(index, fields)| (index, colour.hash_at(fields)))
}

/// The tokens on one place, oldest first.
#[derive(Debug, Default)]
pub(super) struct Bag {
    count: u64,
    /// Most places hold one token at a time, which then needs no allocation.
    oldest: Option<(Serial, Tokens)>,
    rest: BTreeMap<Serial, Tokens>,
    index: BTreeSet<(Label, Serial)>,
}

impl Bag {
    pub(super) fn count(&self) -> u64 {
        self.count
    }

    pub(super) fn add(&mut self, place: &Place, serial: Serial, tokens: Tokens) {
        self.count += tokens.count;
        self.index.extend(labels(place, &tokens.colour).map(|label| (label, serial)));
        if self.oldest.is_none() {
            self.oldest = Some((serial, tokens));
        } else {
            self.rest.insert(serial, tokens);
        }
    }

    /// Takes at most `count` of the tokens with this serial or, with none, of the oldest.
    pub(super) fn take(&mut self, place: &Place, serial: Option<Serial>, count: u64) -> Tokens {
        let (first, oldest) = self.oldest.as_mut().expect("an enabled transition finds its tokens");
        let serial = serial.unwrap_or(*first);
        let is_oldest = serial == *first;
        let found = if is_oldest { oldest } else { self.rest.get_mut(&serial).expect("a chosen token is there") };
        self.count -= count.min(found.count);
        if count < found.count {
            found.count -= count;
            return Tokens { count, ..found.clone() };
        }
        let tokens = std::mem::take(found);
        if is_oldest {
            self.oldest = self.rest.pop_first();
        } else {
            self.rest.remove(&serial);
        }
        for label in labels(place, &tokens.colour) {
            self.index.remove(&(label, serial));
        }
        tokens
    }

    /// The oldest tokens among `serials`, and under `label` if there is one.
    pub(super) fn first(&self, serials: RangeInclusive<Serial>, label: Option<Label>) -> Option<(Serial, &Tokens)> {
        let (first, oldest) = self.oldest.as_ref().filter(|_| !serials.is_empty())?;
        let serials = match label {
            Some(label) => {
                let &(_, serial) = self.index.range((label, *serials.start())..=(label, *serials.end())).next()?;
                serial..=serial
            }
            None => serials,
        };
        if serials.contains(first) {
            return Some((*first, oldest));
        }
        self.rest.range(serials).next().map(|(serial, tokens)| (*serial, tokens))
    }

    pub(super) fn has(&self, label: Label) -> bool {
        self.index.range((label, 0)..=(label, Serial::MAX)).next().is_some()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Tokens> + Clone {
        self.oldest.iter().map(|(_, tokens)| tokens).chain(self.rest.values())
    }
}
