//! Keeping the spelling of a task's words, such as `0755` or `3.10`, which YAML takes for numbers in an untyped tree.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::{DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use squall_files::{InputError, Source};

/// The words whose spelling was kept, each with the number that YAML takes it for.
pub(super) type Respelled = BTreeMap<String, Value>;

/// The tree in `source`, which is the value of a dotted `key`, or with an empty one, a whole scenario.
pub(super) fn parse_tree(source: &Source, key: &str, words: &mut Respelled) -> Result<Value, InputError> {
    let mut tree = source.parse_unique()?;
    let spot = key.split('.').fold(Spot::Elsewhere, Spot::below);
    if !source.is_json() && spot.has_doubt(&tree) {
        source.parse_with(Respell(&mut tree, spot, words))?;
    }
    Ok(tree)
}

/// Turns these words of a whole scenario into their numbers.
pub(super) fn forget_spelling(tree: &mut Value, words: &Respelled) {
    fn forget(value: &mut Value, spot: Spot, words: &Respelled) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| forget(item, spot, words)),
            Value::Object(map) => map.iter_mut().for_each(|(key, item)| forget(item, spot.below(key), words)),
            Value::String(word) if spot == Spot::Word && words.contains_key(word) => *value = words[word].clone(),
            _ => {}
        }
    }
    forget(tree, Spot::Elsewhere, words);
}

/// Where a value is in a scenario. The items of a list are where the list is.
#[derive(Clone, Copy, PartialEq)]
enum Spot {
    Elsewhere,
    Task,
    Word,
    /// A net's own values, whatever their keys are.
    Params,
}

impl Spot {
    fn below(self, key: &str) -> Self {
        match (self, key) {
            (Self::Params, _) => self,
            (Self::Elsewhere, _) if key.split('.').any(|part| part == "params") => Self::Params,
            (Self::Elsewhere, "tasks" | "workflow.tasks") => Self::Task,
            (Self::Task, "id" | "category" | "after" | "inputs" | "command") => Self::Word,
            _ if key.parse::<usize>().is_ok() => self,
            _ => Self::Elsewhere,
        }
    }

    /// Whether some word in `value` was not read as text.
    fn has_doubt(self, value: &Value) -> bool {
        match value {
            Value::Array(items) => items.iter().any(|item| self.has_doubt(item)),
            Value::Object(map) => map.iter().any(|(key, item)| self.below(key).has_doubt(item)),
            _ => self == Self::Word && (value.is_number() || value.is_boolean()),
        }
    }
}

/// Reads the text of a tree again, and puts back each word that the tree would spell otherwise.
struct Respell<'a>(&'a mut Value, Spot, &'a mut Respelled);

impl<'de> DeserializeSeed<'de> for Respell<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<(), D::Error> {
        let as_read = match &*self.0 {
            value if !self.1.has_doubt(value) => return IgnoredAny::deserialize(input).map(drop),
            Value::Array(_) | Value::Object(_) => return input.deserialize_any(self),
            value => value.as_f64().filter(|_| value.is_f64()).map_or_else(|| value.to_string(), |it| it.to_string()),
        };
        let written = String::deserialize(input)?;
        // A plain number stays one, since stored campaigns know their scenario by its tree.
        if written != as_read {
            self.2.insert(written.clone(), std::mem::replace(self.0, written.into()));
        }
        Ok(())
    }
}

impl<'de> Visitor<'de> for Respell<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list or a map")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        for item in self.0.as_array_mut().into_iter().flatten() {
            items.next_element_seed(Respell(item, self.1, self.2))?;
        }
        items.next_element::<IgnoredAny>().map(drop)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some(key) = map.next_key::<String>()? {
            map.next_value_seed(Respell(&mut self.0[&key], self.1.below(&key), self.2))?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn tree(text: &str, key: &str) -> Value {
        parse_tree(&Source::from_text("", text), key, &mut Respelled::new()).unwrap()
    }

    #[test]
    fn the_words_of_tasks_keep_their_spelling_and_numbers_stay_numbers() {
        let text = "workflow:
          - tasks:
            - &first {id: 1.10, runtime: 1.50, command: [chmod, 0755, 1e3, 0x1F, 2.0, 7, 1.5, true]}
            - {<<: *first, id: 1.1, after: [1.10], outputs: {01: 1.0}}
          - {generate: bag, tasks: 5}";
        let command = json!(["chmod", "0755", "1e3", "0x1F", "2.0", 7, 1.5, true]);
        let tasks = json!([
            {"id": "1.10", "runtime": 1.5, "command": command},
            {"id": 1.1, "runtime": 1.5, "command": command, "after": ["1.10"], "outputs": {"01": 1.0}},
        ]);
        assert_eq!(tree(text, ""), json!({"workflow": [{"tasks": tasks}, {"generate": "bag", "tasks": 5}]}));
        assert_eq!(tree("[python, 3.10]", "workflow.tasks.0.command"), json!(["python", "3.10"]));
        assert_eq!(tree("3.10", "workflow.tasks.0.runtime"), json!(3.1));
        assert_eq!(tree("[{id: 1.10}]", "workflow.params.tasks"), json!([{"id": 1.1}]));
    }
}
