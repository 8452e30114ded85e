//! Chooses the tokens for a transition with a guard, a repeated variable or a computed count.
//!
//! The binding chosen is the one that was complete first: its newest token is the oldest. Guards have no memory, so
//! bindings that failed need no second look, and a search goes on from the last token that it ruled out. Parts that
//! must be equal are looked up in the places' indexes.

use smallvec::SmallVec;
use squall_files::InputError;

use super::agenda::Wait;
use super::bag::{Bag, Label, Serial};
use super::{Engine, FrameId, SHARED};
use crate::expression::{Scope, Slot};
use crate::model::{Choice, Link, Transition};

const MAX_TRIES: u64 = 10_000_000;
/// The most tokens of an instance whose values are looked up among the resources.
const MAX_LOOKUPS: u64 = 8;

/// A serial for each variable, or 0 where the arc takes the oldest tokens.
pub(super) type Picks = SmallVec<[Serial; 2]>;

pub(super) struct Search<'a> {
    engine: &'a Engine<'a>,
    frame: FrameId,
    transition: &'a Transition,
    pub(super) scope: Scope,
    pub(super) picks: Picks,
    tries: u64,
}

impl<'a> Search<'a> {
    pub(super) fn new(engine: &'a Engine<'a>, frame: FrameId, transition: &'a Transition, scope: Scope) -> Self {
        Self { engine, frame, transition, scope, picks: smallvec::smallvec![0; transition.variables], tries: 0 }
    }

    fn bag(&self, arc: usize) -> Option<&'a Bag> {
        self.engine.bag(self.frame, self.transition.takes[arc].place)
    }

    fn is_shared(&self, arc: usize) -> bool {
        self.engine.model.places[self.transition.takes[arc].place].shared
    }

    /// Looks for a binding with a token newer than `ruled_out`, and moves that on past the tokens that are in none.
    pub(super) fn run(&mut self, ruled_out: &mut Serial) -> Result<bool, InputError> {
        let chosen = &self.transition.enabling.chosen;
        if chosen.is_empty() {
            return self.accepts();
        }
        loop {
            let newer = chosen.iter().filter_map(|choice| self.first_after(choice, *ruled_out));
            let Some(newest) = newer.min() else { return Ok(false) };
            for choice in chosen {
                let found = self.bag(choice.arc).and_then(|bag| bag.first(newest..=newest, None));
                let Some((_, tokens)) = found else { continue };
                (self.picks[choice.arc], self.scope.variables[choice.arc]) = (newest, tokens.colour.clone());
                if self.complete(newest)? {
                    return Ok(true);
                }
                self.picks[choice.arc] = 0;
            }
            *ruled_out = newest;
        }
    }

    fn first_after(&self, choice: &Choice, serial: Serial) -> Option<Serial> {
        let bag = self.bag(choice.arc)?;
        let first = |label| bag.first(serial + 1..=Serial::MAX, label).map(|(serial, _)| serial);
        match self.wanted(choice) {
            Some(labels) => labels.into_iter().filter_map(|label| first(Some(label))).min(),
            None => first(None),
        }
    }

    /// The only labels under which a resource can have a token for this frame, if that is known.
    fn wanted(&self, choice: &Choice) -> Option<SmallVec<[Label; 2]>> {
        choice.links.iter().filter(|_| self.is_shared(choice.arc)).find_map(|link| {
            let hashes: SmallVec<[u64; 2]> = match link.other.slot {
                Slot::Variable(arc) => {
                    let bag = self.bag(arc).filter(|bag| !self.is_shared(arc) && bag.count() <= MAX_LOOKUPS)?;
                    bag.iter().map(|tokens| tokens.colour.hash_at(&link.other.fields)).collect::<Option<_>>()?
                }
                _ => smallvec::smallvec![self.scope.get(&link.other.slot).hash_at(&link.other.fields)?],
            };
            // A token that lacks the part must reach the guard, which then says what is wrong.
            Some(hashes.into_iter().map(Some).chain([None]).map(|hash| (link.index as u32, hash)).collect())
        })
    }

    /// The label that the tokens picked so far demand of an arc.
    fn label(&self, choice: &Choice) -> Option<Label> {
        let bag = self.bag(choice.arc)?;
        let is_known = |link: &&Link| !matches!(link.other.slot, Slot::Variable(arc) if self.picks[arc] == 0);
        choice.links.iter().filter(is_known).find_map(|link| {
            let hash = self.scope.get(&link.other.slot).hash_at(&link.other.fields)?;
            (!bag.has((link.index as u32, None))).then_some((link.index as u32, Some(hash)))
        })
    }

    /// Picks a token no newer than `newest` for each arc that has none yet.
    fn complete(&mut self, newest: Serial) -> Result<bool, InputError> {
        let mut open = self.transition.enabling.chosen.iter().filter(|choice| self.picks[choice.arc] == 0);
        let labelled = open.clone().find_map(|choice| self.label(choice).map(|label| (choice.arc, Some(label))));
        let Some((arc, label)) = labelled.or_else(|| open.next().map(|choice| (choice.arc, None))) else {
            return self.accepts();
        };
        let mut from = 1;
        while let Some((serial, tokens)) = self.bag(arc).and_then(|bag| bag.first(from..=newest, label)) {
            from = serial + 1;
            if self.picks.iter().filter(|&&picked| picked == serial).count() as u64 >= tokens.count {
                continue;
            }
            (self.picks[arc], self.scope.variables[arc]) = (serial, tokens.colour.clone());
            if self.complete(newest)? {
                return Ok(true);
            }
            self.picks[arc] = 0;
        }
        Ok(false)
    }

    fn accepts(&mut self) -> Result<bool, InputError> {
        let transition = self.transition;
        self.tries += 1;
        if self.tries > MAX_TRIES {
            let message = format!(
                "transition `{}` tried {MAX_TRIES} bindings for one firing\n\
                 help: match tokens by equality, as in `a.id == b.id`, or test fewer of them at once",
                transition.name
            );
            return Err(self.engine.model.error(transition, message));
        }
        if !transition.accepts(&self.scope)? {
            return Ok(false);
        }
        for &arc in &transition.enabling.computed {
            let mut alike = transition.takes.iter().filter(|take| take.place == transition.takes[arc].place);
            let needed = alike.try_fold(0, |total, take| take.count.of(&self.scope, 1).map(|count| total + count))?;
            if needed > self.bag(arc).map_or(0, Bag::count) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The changes to resources that could let a failed search succeed.
    pub(super) fn waits(&self) -> Vec<Wait> {
        let (enabling, takes) = (&self.transition.enabling, &self.transition.takes);
        let chosen = enabling.chosen.iter().map(|choice| (choice.arc, self.wanted(choice)));
        let arcs = chosen.chain(enabling.computed.iter().map(|&arc| (arc, None)));
        let mut waits = Vec::new();
        for (arc, labels) in arcs.filter(|&(arc, _)| self.is_shared(arc)) {
            match labels {
                Some(labels) => waits.extend(labels.into_iter().map(|label| Wait::Labelled(takes[arc].place, label))),
                None => waits.push(Wait::Token(SHARED, takes[arc].place)),
            }
        }
        waits
    }
}
