//! Finding where a key is written in YAML or JSON. This parses the text again, so it is for errors only.

use std::fmt::{self, Display};

use serde::Deserializer;
use serde::de::{MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;
use serde_path_to_error::Segment;
use serde_saphyr::granit_parser::{Event, Parser};

use crate::error::InputError;
use crate::source::Source;

impl Source {
    /// An error at the key that `path` leads to, as in `["fleet", "big"]` or `["tasks", "3", "id"]`.
    ///
    /// List items are numbered from 0. If only the start of the path is in the text, the error is placed there.
    pub fn error_at_key(&self, path: &[impl AsRef<str>], message: impl Display) -> InputError {
        let path: Vec<&str> = path.iter().map(AsRef::as_ref).collect();
        let offset = if self.is_json() { find_in_json(self, &path) } else { find_in_yaml(&self.text, &path) };
        match offset {
            Some(offset) => self.error_at(offset, message),
            None => self.error(message),
        }
    }
}

/// The path to a value that could not be read, as [`Source::error_at_key`] takes it.
pub fn key_path(path: &serde_path_to_error::Path) -> Vec<String> {
    let step = |segment: &Segment| match segment {
        Segment::Seq { index } => index.to_string(),
        key => key.to_string(),
    };
    path.iter().map(step).collect()
}

fn find_in_json(source: &Source, path: &[&str]) -> Option<usize> {
    let mut inside = source.text.as_str();
    let mut offset = None;
    for step in path {
        let mut found = None;
        // The search stops at its match, which the parser reports as an unfinished value.
        let _ = serde_json::Deserializer::from_str(inside).deserialize_any(JsonStep { step, found: &mut found });
        let Some((place, value)) = found else { break };
        offset = source.offset_of(place);
        inside = value;
    }
    offset
}

/// Looks in one object or array for a step, and keeps the text to point at and the text of its value.
struct JsonStep<'a, 'de> {
    step: &'a str,
    found: &'a mut Option<(&'de str, &'de str)>,
}

impl<'de> Visitor<'de> for JsonStep<'_, 'de> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object or an array")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some((key, value)) = map.next_entry::<&RawValue, &RawValue>()? {
            if serde_json::from_str::<String>(key.get()).is_ok_and(|key| key == self.step) {
                *self.found = Some((key.get(), value.get()));
                break;
            }
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        let Ok(index) = self.step.parse::<usize>() else { return Ok(()) };
        let item = std::iter::from_fn(|| items.next_element::<&RawValue>().ok().flatten()).nth(index);
        *self.found = item.map(|item| (item.get(), item.get()));
        Ok(())
    }
}

/// The first event of a node or the end of a collection, with its byte offset.
type Mark<'a> = (Event<'a>, Option<usize>);

fn find_in_yaml(text: &str, path: &[&str]) -> Option<usize> {
    let mut events = Parser::new_from_str(text)
        .map_while(Result::ok)
        .map(|(event, span)| (event, span.start.byte_offset()))
        .filter(|(event, _)| depth_change(event).is_some());
    let mut node = events.next()?.0;
    let mut offset = None;
    for step in path {
        let Some(found) = yaml_step(&node, step, &mut events) else { break };
        (node, offset) = found;
    }
    offset
}

/// Moves `events` to the child of `parent` that `step` names.
fn yaml_step<'a>(parent: &Event<'_>, step: &str, events: &mut impl Iterator<Item = Mark<'a>>) -> Option<Mark<'a>> {
    match parent {
        Event::MappingStart { .. } => loop {
            let (key, offset) = events.next()?;
            skip_rest(&key, events)?;
            let (value, _) = events.next()?;
            if matches!(&key, Event::Scalar { value, .. } if value == step) {
                return Some((value, offset));
            }
            skip_rest(&value, events)?;
        },
        Event::SequenceStart { .. } => {
            for _ in 0..step.parse::<usize>().ok()? {
                skip_rest(&events.next()?.0, events)?;
            }
            events.next().filter(|(event, _)| depth_change(event) != Some(-1))
        }
        _ => None,
    }
}

/// Skips the node that `first` starts. Gives `None` if `first` ends the parent instead.
fn skip_rest<'a>(first: &Event<'_>, events: &mut impl Iterator<Item = Mark<'a>>) -> Option<()> {
    let mut depth = depth_change(first)?;
    while depth > 0 {
        depth += depth_change(&events.next()?.0)?;
    }
    (depth == 0).then_some(())
}

fn depth_change(event: &Event<'_>) -> Option<i32> {
    match event {
        Event::MappingStart { .. } | Event::SequenceStart { .. } => Some(1),
        Event::MappingEnd { .. } | Event::SequenceEnd { .. } => Some(-1),
        Event::Scalar { .. } | Event::Alias { .. } => Some(0),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn place(text: &str, path: &[&str]) -> Option<(usize, usize)> {
        let error = Source::from_text("a", text).error_at_key(path, "bad");
        error.line().zip(error.column())
    }

    #[test]
    fn a_path_leads_to_its_key_or_as_near_as_it_can() {
        let yaml = "é: {b: [1]} # b\nb:\n  - {c: 1}\n  - {d: [], c: 2}\n";
        let json = "{\"é\": {\"b\": [1]},\n\"b\": [\n{\"c\": 1},\n    {\"d\":[],\"c\": 2}]}";
        for text in [yaml, json] {
            assert_eq!(place(text, &["b", "1", "c"]), Some((4, 13)));
            assert_eq!(place(text, &["b", "1", "x"]), Some((4, 5)));
            assert_eq!(place(text, &["b", "2"]), Some((2, 1)));
            assert_eq!(place(text, &["x"]), None);
        }
    }
}
