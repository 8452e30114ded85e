//! Nets and DAGs that arrive over time, as one workload.

use std::sync::Arc;

use rand::RngExt;
use squall_files::InputError;
use squall_kernel::{Duration, Frequency, Streams, Time};
use squall_workflow::{NewTask, TaskTable, Workflow};

use crate::compile::compile;
use crate::mix_run::MixRun;
use crate::model::{Model, PageId};
use crate::net::Net;

/// The most instances that one run may have.
pub const MAX_INSTANCES: usize = 1_000_000;

/// What an instance runs.
#[derive(Clone, Debug)]
pub enum Process {
    /// A DAG.
    Dag(Arc<Workflow>),
    /// A net.
    Net(Net),
}

/// When instances arrive.
#[derive(Clone, Debug, PartialEq)]
pub enum Arrivals {
    /// At these times.
    At(Vec<Time>),
    /// After independent exponential gaps.
    Poisson {
        /// The mean rate, above zero.
        rate: Frequency,
        /// How many arrive.
        count: u32,
    },
}

impl Arrivals {
    /// One instance, at the start.
    pub fn once() -> Self {
        Self::At(vec![Time::ZERO])
    }

    /// How many arrive.
    pub fn count(&self) -> usize {
        match self {
            Self::At(times) => times.len(),
            Self::Poisson { count, .. } => *count as usize,
        }
    }

    pub(crate) fn times(&self, streams: Streams, member: usize) -> Vec<Time> {
        match self {
            Self::At(times) => times.clone(),
            Self::Poisson { rate, count } => {
                let (mut stream, mut time) = (streams.stream("arrival", member as u64), Time::ZERO);
                let next = |_| {
                    time = time + Duration::from_seconds(stream.sample::<f64, _>(rand_distr::Exp1) / rate.per_second());
                    time
                };
                (0..*count).map(next).collect()
            }
        }
    }
}

/// One kind of instance in a [`Mix`].
#[derive(Clone, Debug)]
pub struct Member {
    /// What its instances are called. Those of one name are numbered from 1, as in `order-1`.
    pub name: String,
    /// What they run.
    pub process: Process,
    /// When they arrive.
    pub arrivals: Arrivals,
}

/// Nets and DAGs that share the VMs of a run. The nets also share the resources that have the same name.
#[derive(Clone, Debug)]
pub struct Mix {
    pub(crate) members: Vec<Member>,
    pub(crate) model: Arc<Model>,
    /// By member; none for a DAG.
    pub(crate) pages: Vec<Option<PageId>>,
    task_kinds: TaskTable,
}

impl From<Net> for Mix {
    /// One instance of a net.
    fn from(net: Net) -> Self {
        let member = Member { name: "net".into(), process: Process::Net(net), arrivals: Arrivals::once() };
        Self::new(vec![member]).expect("a net agrees with itself")
    }
}

impl Mix {
    /// Fails if two nets disagree about a resource.
    pub fn new(members: Vec<Member>) -> Result<Self, InputError> {
        fn net(member: &Member) -> Option<&Net> {
            if let Process::Net(net) = &member.process { Some(net) } else { None }
        }
        let (model, roots) = match members.iter().filter_map(net).collect::<Vec<_>>().as_slice() {
            [only] => (Arc::clone(&only.model), vec![Net::ROOT]),
            nets => compile(&nets.iter().map(|net| (&net.source, &net.params)).collect::<Vec<_>>())
                .map(|(all, roots)| (all.into(), roots))?,
        };
        let mut roots = roots.into_iter();
        let pages = members.iter().map(|member| net(member).and_then(|_| roots.next())).collect();
        Ok(Self { members, task_kinds: task_kinds(&model), model, pages })
    }

    /// Its members.
    pub fn members(&self) -> &[Member] {
        &self.members
    }

    /// The member that a task of a run belongs to, going by the task's name, where there are several instances.
    pub fn member_of(&self, task: &str) -> Option<usize> {
        let (instance, _) = task.split_once('/')?;
        let named = |name: &str| self.members.iter().position(|member| member.name == name);
        named(instance).or_else(|| named(instance.rsplit_once('-')?.0))
    }

    /// The table of each DAG, and one with a task for each atomic transition. There, any runtime that is given is zero.
    pub fn task_kinds(&self) -> impl Iterator<Item = &TaskTable> {
        let dags = self.members.iter().filter_map(|member| match &member.process {
            Process::Dag(dag) => Some(dag.table()),
            Process::Net(_) => None,
        });
        dags.chain(Some(&self.task_kinds).filter(|kinds| kinds.task_count() > 0))
    }

    /// The categories of the tasks whose results are read, so that their commands must print JSON.
    pub fn categories_with_results(&self) -> impl Iterator<Item = &str> {
        let reading = self.model.transitions.iter().filter(|transition| transition.reads_result);
        reading.filter_map(|transition| Some(transition.task()?.category.as_str()))
    }

    /// The workload for one simulation, which must start from an empty table.
    pub fn simulated(&self, streams: Streams) -> MixRun<'_> {
        MixRun::new(self, streams, false)
    }

    /// The workload for one real run, in which commands read the tokens and give the results.
    pub fn real(&self, streams: Streams) -> MixRun<'_> {
        MixRun::new(self, streams, true)
    }
}

fn task_kinds(model: &Model) -> TaskTable {
    let mut table = TaskTable::default();
    for (name, task) in model.transitions.iter().filter_map(|each| Some((&each.name, each.task()?))) {
        let by_type =
            task.runtimes_by_type.iter().map(|(vm_type, _)| (table.add_runtime_column(vm_type), Duration::ZERO));
        let mut runtimes: Vec<_> = by_type.collect();
        runtimes.sort();
        let runtime = task.runtime.as_ref().map(|_| Duration::ZERO);
        table.add_task(NewTask { name, runtime, runtimes_by_type: &runtimes, ..task.template() });
    }
    table
}
