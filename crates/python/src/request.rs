//! A scenario as Python gives it, with the schedulers that it may name.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyType};
use serde_json::{Map, Value};
use squall::cli::parts::{MAX_THREADS, simulate_command};
use squall::scenario::SharedWorkflow;
use squall::schedulers::{About, Traits};
use squall::{Document, Registry};

use crate::errors::{InputError, raise};
use crate::stop::{FEW_TASKS, Stop};
use crate::values::{to_json, to_python};
use crate::workflow::Workflow;
use crate::{planner, scheduler};

static BUILT_IN: LazyLock<Registry> = LazyLock::new(Registry::built_in);

/// A user's scheduler.
#[derive(Clone)]
pub(crate) struct Class {
    pub(crate) name: String,
    pub(crate) class: Arc<Py<PyAny>>,
    pub(crate) stop: Stop,
}

/// A scheduler's options, which are the keyword arguments of its class.
pub(crate) type Options = Map<String, Value>;

impl Class {
    pub(crate) fn instance<'py>(&self, py: Python<'py>, options: &Options) -> PyResult<Bound<'py, PyAny>> {
        self.class.bind(py).call((), Some(&to_python(py, options)?.cast_into::<PyDict>()?))
    }
}

/// The built-in schedulers and the user's.
#[derive(Clone)]
pub(crate) struct Classes {
    pub(crate) registry: Registry,
    pub(crate) added: Vec<Class>,
    pub(crate) stop: Stop,
}

impl Default for Classes {
    fn default() -> Self {
        Self { registry: BUILT_IN.clone(), added: Vec::new(), stop: Stop::default() }
    }
}

impl Classes {
    pub(crate) fn of(classes: &[Bound<'_, PyAny>]) -> PyResult<Self> {
        let mut all = Self::default();
        classes.iter().try_for_each(|class| all.add(class).map(drop)).map(|()| all)
    }

    /// Registers a class, and returns its name.
    pub(crate) fn add(&mut self, class: &Bound<'_, PyAny>) -> PyResult<String> {
        let bases = class.py().import("squall._schedulers")?;
        let is = |base| class.cast::<PyType>().map_or(Ok(false), |class| class.is_subclass(&bases.getattr(base)?));
        if is("Planner")? == is("Scheduler")? {
            let help = "help: pass the class itself, and its options as in `{MyScheduler: {'option': 1}}`";
            let message = format!("{class:?} is not a subclass of either squall.Planner or squall.Scheduler\n{help}");
            return Err(PyTypeError::new_err(message));
        }
        let name: String = class.getattr("name")?.extract()?;
        if self.added.iter().any(|known| known.class.is(class)) {
            return Ok(name);
        }
        if name == "plan" || self.registry.find(&name).is_ok() {
            let help = "help: give the class another `name`; letter case does not count";
            return Err(InputError::new_err(format!("there is a scheduler `{name}` already\n{help}")));
        }
        let summary: Option<String> = class.getattr("__doc__")?.extract()?;
        let traits = Traits { leases: class.getattr("leases")?.is_truthy()?, random: true, ..Traits::default() };
        let about = About::new(&name, summary.unwrap_or_default().trim().lines().next().unwrap_or("")).with(traits);
        let own = Class { name: name.clone(), class: Arc::new(class.clone().unbind()), stop: self.stop.clone() };
        self.added.push(own.clone());
        self.registry.add_revision(&class.getattr("_revision")?.extract::<String>()?);
        match is("Planner")? {
            true => self.registry.add_planner(about, move |options, problem| planner::plan(&own, &options, problem)),
            false => self.registry.add_dynamic(about, move |options, prospect| {
                Ok(scheduler::factory(own.clone(), options, prospect.streams.seed))
            }),
        }
        Ok(name)
    }

    /// Threads that take the interpreter's lock at every event are slower together than one is alone.
    pub(crate) fn threads(&self, asked: Option<NonZeroUsize>) -> PyResult<Option<NonZeroUsize>> {
        if asked.is_some_and(|asked| asked.get() > MAX_THREADS.into()) {
            return Err(InputError::new_err(format!("these are too many threads\nhelp: use at most {MAX_THREADS}")));
        }
        let is_dynamic = |name| self.registry.find(name).is_ok_and(|entry| !entry.about.traits.plans_in_advance);
        Ok(asked.or(self.added.iter().any(|class| is_dynamic(&class.name)).then_some(NonZeroUsize::MIN)))
    }
}

enum Keys {
    File(PathBuf),
    Given(Value),
    /// With a `Workflow` of this many tasks as the key `workflow`.
    Around(Value, SharedWorkflow, usize),
}

impl Keys {
    fn of(scenario: &Bound<'_, PyAny>, classes: &mut Classes) -> PyResult<Self> {
        if let Ok(keys) = scenario.cast_exact::<PyDict>()
            && let Some(Ok(workflow)) = keys.get_item("workflow")?.map(|value| value.cast_into::<Workflow>())
        {
            let (keys, Workflow(tasks, shared)) = (keys.copy()?, workflow.get());
            keys.set_item("workflow", scenario.py().None())?;
            return Ok(Self::Around(to_json(&keys, classes)?, shared.clone(), tasks.task_count()));
        }
        scenario.extract().map(Self::File).or_else(|_: PyErr| to_json(scenario, classes).map(Self::Given))
    }
}

/// What to run. It serves one call.
#[pyclass(module = "squall._native")]
pub(crate) struct Request(Option<Wanted>);

pub(crate) struct Wanted {
    keys: Keys,
    settings: Map<String, Value>,
    pub(crate) classes: Classes,
}

#[pymethods]
impl Request {
    #[new]
    fn new(
        scenario: &Bound<'_, PyAny>,
        settings: &Bound<'_, PyDict>,
        schedulers: Vec<Bound<'_, PyAny>>,
    ) -> PyResult<Self> {
        let mut classes = Classes::of(&schedulers)?;
        let keys = Keys::of(scenario, &mut classes)?;
        let Value::Object(settings) = to_json(settings, &mut classes)? else { unreachable!("a dict is a map") };
        Ok(Self(Some(Wanted { keys, settings, classes })))
    }
}

impl Request {
    pub(crate) fn take(&mut self) -> PyResult<Wanted> {
        self.0.take().ok_or_else(|| PyTypeError::new_err("this request has been served"))
    }
}

impl Wanted {
    /// Whether the keys show that the workflow is small, with no file read.
    pub(crate) fn is_small(&self) -> bool {
        let count = match &self.keys {
            Keys::File(_) => None,
            Keys::Given(keys) => {
                let tasks = &keys["workflow"]["tasks"];
                tasks.as_u64().or(tasks.as_array().map(|list| list.len() as u64))
            }
            Keys::Around(.., count) => Some(*count as u64),
        };
        count.is_some_and(|count| count <= FEW_TASKS as u64)
            && !self.settings.keys().any(|key| key.starts_with("workflow"))
    }

    /// The `squall simulate` command for the same scenario. The settings are JSON, which YAML includes.
    pub(crate) fn simulate_command(&self) -> Vec<String> {
        let file = if let Keys::File(path) = &self.keys { path } else { Path::new("SCENARIO") };
        let is_for_campaigns = |key: &str| matches!(key.split('.').next(), Some("sweep" | "trials" | "campaign"));
        let settings = self.settings.iter().filter(|(key, _)| !is_for_campaigns(key));
        simulate_command(file, settings.map(|(key, value)| format!("{key}={value}")))
    }

    /// Reads the file, if there is one, and applies the settings.
    pub(crate) fn open(self) -> PyResult<(Document, Classes)> {
        self.open_with(|_| Ok(()))
    }

    /// The same, with defaults that the settings may change.
    pub(crate) fn open_with(
        self,
        defaults: impl FnOnce(&mut Document) -> Result<(), squall::InputError>,
    ) -> PyResult<(Document, Classes)> {
        let mut document = match self.keys {
            Keys::File(path) => Document::read(path),
            Keys::Given(keys) => Document::from_value(keys, ""),
            Keys::Around(keys, workflow, _) => Document::from_value(keys, "").map(|it| it.with_workflow(&workflow)),
        }
        .map_err(raise)?;
        defaults(&mut document).map_err(raise)?;
        self.settings.into_iter().try_for_each(|(key, value)| document.set(&key, value)).map_err(raise)?;
        Ok((document, self.classes))
    }
}
