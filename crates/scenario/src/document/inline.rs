//! Tasks that a scenario holds itself, and not by the name of a file.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;
use squall_files::Source;
use squall_workflow::{ReadOptions, ValueError, Workflow};

use crate::workflows::LoadedWorkflow;

/// A workflow in memory that any number of scenarios can hold, with no copy for each. They behave as if its tasks
/// were written out in them.
#[derive(Clone, Debug)]
pub struct SharedWorkflow(pub(super) Arc<Inline>);

impl From<Arc<Workflow>> for SharedWorkflow {
    fn from(workflow: Arc<Workflow>) -> Self {
        Self(Arc::new(Inline::Shared { workflow, as_read: OnceLock::new() }))
    }
}

/// The `inputs` and `tasks` of `workflow`.
#[derive(Debug)]
pub(crate) enum Inline {
    Written(Value),
    Shared {
        workflow: Arc<Workflow>,
        /// Reading orders files and parents afresh, and a run must not differ from one of the written scenario.
        as_read: OnceLock<Option<LoadedWorkflow>>,
    },
}

impl Inline {
    /// Takes the tasks out of a `workflow` section that lists them.
    pub(super) fn take(section: &mut Value) -> Option<Arc<Self>> {
        let map = section.as_object_mut().filter(|map| map.get("tasks").is_some_and(Value::is_array))?;
        let keys = ["inputs", "tasks"].into_iter().filter_map(|key| map.shift_remove_entry(key));
        Some(Arc::new(Self::Written(keys.collect())))
    }

    /// Writes the tasks out in a `workflow` section.
    pub(crate) fn put_in(&self, section: &mut Value) {
        if let Value::Object(keys) = self.written().into_owned() {
            keys.into_iter().for_each(|(key, value)| section[key] = value);
        }
    }

    pub(crate) fn read(&self, options: &ReadOptions) -> Result<LoadedWorkflow, ValueError> {
        if let Self::Shared { workflow, as_read } = self
            && *options == ReadOptions::default()
        {
            let read =
                || squall_workflow::read(&Source::from_text("workflow.json", workflow.to_native_json()), options);
            if let Some(loaded) = as_read.get_or_init(|| read().ok().map(Into::into)) {
                return Ok(loaded.clone());
            }
        }
        // This way is slower, but names the key of an error.
        squall_workflow::read_value(&self.written(), options).map(Into::into)
    }

    fn written(&self) -> Cow<'_, Value> {
        match self {
            Self::Written(keys) => Cow::Borrowed(keys),
            Self::Shared { workflow, .. } => Cow::Owned(workflow.to_native_value()),
        }
    }
}

impl Serialize for Inline {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        self.written().serialize(out)
    }
}

impl<'de> Deserialize<'de> for Inline {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        Value::deserialize(input).map(Self::Written)
    }
}
