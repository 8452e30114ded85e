//! Telling formats apart by content.

use serde::de::{Error, MapAccess};
use squall_files::{InputError, Source};

use super::visit::{Fields, Object, skip};
use super::{dot, nextflow, stg};
use crate::format::Format;

impl Format {
    /// The format of a workflow file, from as little of its text as will tell. Anything else, such as a scenario,
    /// has none.
    pub fn of(source: &Source) -> Option<Self> {
        of_plain_text(&source.text).or_else(|| Keys::of(source).0.format)
    }
}

/// The format to read `source` in. A document with no telling key is taken as native, whose reader says what it lacks.
pub(super) fn format_to_read(source: &Source) -> Result<Format, InputError> {
    if let Some(format) = of_plain_text(&source.text) {
        return Ok(format);
    }
    if source.text.trim().is_empty() {
        return Err(source.error("the file is empty\nhelp: list the workflow's tasks under the key `tasks`"));
    }
    match Keys::of(source) {
        (Keys { format: Some(format), .. }, _) => Ok(format),
        (Keys { has_workflow: true, .. }, Ok(())) => Err(source.error_at_key(
            &["workflow"],
            "this is a scenario, or WfFormat with no `schemaVersion`\nhelp: name a workflow file, or add the version",
        )),
        (Keys { count: 0, .. }, _) if !source.is_json() && !source.text.contains(": ") => Err(source.error_at(
            0,
            "this is not a workflow in any known format\n\
             help: use native YAML or JSON, WfFormat, Pegasus DAX or YAML, DOT, STG or a Nextflow trace",
        )),
        (_, parsed) => parsed.map(|()| native(source)),
    }
}

fn native(source: &Source) -> Format {
    if source.is_json() { Format::NativeJson } else { Format::NativeYaml }
}

fn of_plain_text(text: &str) -> Option<Format> {
    match text.trim_start().chars().next()? {
        '{' | '[' => None,
        '<' => Some(Format::Dax),
        _ if dot::is_dot(text) => Some(Format::Dot),
        _ if stg::is_stg(text) => Some(Format::Stg),
        _ => nextflow::is_trace(text).then_some(Format::NextflowTrace),
    }
}

/// What the top-level keys of YAML or JSON say. It stops the parser at the first that tells.
struct Keys {
    native: Format,
    format: Option<Format>,
    has_workflow: bool,
    count: usize,
}

impl Keys {
    fn of(source: &Source) -> (Self, Result<(), InputError>) {
        let mut keys = Self { native: native(source), format: None, has_workflow: false, count: 0 };
        let parsed = source.parse_with(Object(&mut keys));
        (keys, parsed)
    }
}

impl<'de> Fields<'de> for Keys {
    const EXPECTING: &'static str = "a workflow, which is a map with the key `tasks`";

    fn field<A: MapAccess<'de>>(&mut self, key: &str, map: &mut A) -> Result<(), A::Error> {
        self.count += 1;
        self.has_workflow |= key == "workflow";
        self.format = match key {
            "tasks" | "inputs" if !self.has_workflow => Some(self.native),
            "schemaVersion" => Some(Format::WfFormat),
            "pegasus" | "jobs" | "jobDependencies" => Some(Format::PegasusYaml),
            _ => return skip(map),
        };
        Err(A::Error::custom("found"))
    }
}
