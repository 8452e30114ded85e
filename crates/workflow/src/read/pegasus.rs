//! Pegasus 5's YAML, and the meanings that it shares with DAX.

use serde::Deserialize;
use serde::de::MapAccess;
use squall_files::Source;
use squall_kernel::{Bytes, Quantity};

use super::builder::{Builder, TaskName};
use super::fault::{Fault, List, Place};
use super::visit::{Few, Fields, Number, Stop, Text, parse, parse_number, skip};
use super::{Loaded, ReadOptions};
use crate::format::Format;

/// Pegasus gives memory in these.
pub(crate) const MEBIBYTE: f64 = 1024.0 * 1024.0;

/// Adds a job's use of a file. A checkpoint is written like an output, and `none` moves nothing.
pub(super) fn add_use(builder: &mut Builder, job: TaskName, file: Use<'_>, place: Place) -> Result<(), Fault> {
    let Use { name, link, size } = file;
    let is = |word: &str| link.trim().eq_ignore_ascii_case(word);
    if is("input") {
        builder.add_input(job, name, size)
    } else if is("output") || is("checkpoint") {
        builder.add_output(job, name, size)
    } else if is("inout") {
        builder.add_input(job, name, size)?;
        builder.add_output(job, name, size)
    } else if is("none") {
        Ok(())
    } else {
        let help = "write `input`, `output`, `inout`, `checkpoint` or `none`";
        Err(place.fault(format_args!("`{link}` is not a way to use the file `{name}`\nhelp: {help}")))
    }
}

/// A job's use of a file.
pub(super) struct Use<'a> {
    pub(super) name: &'a str,
    pub(super) link: &'a str,
    pub(super) size: Option<Bytes>,
}

/// Applies one of a job's profiles in the `pegasus` namespace.
pub(super) fn add_profile(
    builder: &mut Builder,
    job: TaskName,
    key: &str,
    value: &str,
    at: Place,
) -> Result<(), Fault> {
    let number = || parse_number(value).map_err(|problem| at.fault_in(&["profiles", "pegasus", key], problem));
    match key {
        "runtime" | "job.runtime" => builder.set_seconds(job, number()?, at),
        "cores" => builder.set_cores(job, number()?, at),
        "memory" => {
            let memory = number().map_or_else(|_| Bytes::parse(value), |count| Bytes::from_bare(count * MEBIBYTE));
            builder.drafts[job].memory = memory.map_err(|error| at.fault_in(&["profiles", "pegasus", key], error))?;
            Ok(())
        }
        _ => Ok(()),
    }
}

/// The fault of a job that stands for a whole workflow, whose work would be missed.
pub(super) fn sub_workflow(place: Place) -> Fault {
    place.fault(
        "this job is a sub-workflow, whose tasks are in another file\n\
         help: simulate that file, and put a plain job with its makespan as the runtime here",
    )
}

pub(super) fn read(source: &Source, options: &ReadOptions) -> Result<Loaded, Fault> {
    let mut reader = Reader { builder: Builder::new(Format::PegasusYaml), stop: Stop::default() };
    parse(source, &mut reader, |reader| &mut reader.stop)?;
    reader.builder.finish(options)
}

type Word<'a> = Text<'a, true>;

#[derive(Deserialize)]
#[serde(expecting = "a job, with an `id`", bound(deserialize = "'de: 'a"))]
struct Job<'a> {
    #[serde(rename = "type")]
    kind: Option<Word<'a>>,
    id: Word<'a>,
    name: Option<Word<'a>>,
    uses: Option<Few<File<'a>>>,
    profiles: Option<Profiles<'a>>,
}

#[derive(Deserialize)]
#[serde(expecting = "a file, with an `lfn`", bound(deserialize = "'de: 'a"))]
struct File<'a> {
    lfn: Word<'a>,
    #[serde(rename = "type")]
    link: Option<Word<'a>>,
    size: Option<Number>,
    metadata: Option<Metadata<'a>>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Metadata<'a> {
    size: Option<Text<'a>>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Profiles<'a> {
    pegasus: Option<Profile<'a>>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Profile<'a> {
    #[serde(alias = "job.runtime")]
    runtime: Option<Text<'a>>,
    cores: Option<Text<'a>>,
    memory: Option<Text<'a>>,
}

#[derive(Deserialize)]
#[serde(expecting = "an `id` with its `children`", bound(deserialize = "'de: 'a"))]
struct Dependency<'a> {
    id: Word<'a>,
    children: Option<Few<Word<'a>>>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct ReplicaCatalog<'a> {
    replicas: Option<Vec<File<'a>>>,
}

struct Reader {
    builder: Builder,
    stop: Stop,
}

impl<'de> Fields<'de> for Reader {
    const EXPECTING: &'static str = "a Pegasus workflow";

    fn field<A: MapAccess<'de>>(&mut self, key: &str, map: &mut A) -> Result<(), A::Error> {
        let builder = &mut self.builder;
        match key {
            "jobs" => self.stop.each(map, &List(&["jobs"]), |job, place| add_job(builder, job, place)),
            "jobDependencies" => self.stop.each(map, &List(&["jobDependencies"]), |given: Dependency<'de>, place| {
                let parent = builder.mention(&given.id, place)?;
                given.children.iter().flatten().try_for_each(|child| {
                    let child = builder.mention(child, place)?;
                    builder.add_edge(parent, child)
                })
            }),
            "replicaCatalog" => {
                let replicas = map.next_value::<Option<ReplicaCatalog<'de>>>()?.and_then(|catalog| catalog.replicas);
                self.stop.on(replicas.iter().flatten().zip(0..).try_for_each(|(file, index)| {
                    let size = size_of(builder, file, Place::Item(&List(&["replicaCatalog", "replicas"]), index))?;
                    if size.is_some() {
                        builder.file(&file.lfn, size);
                    }
                    Ok(())
                }))
            }
            _ => skip(map),
        }
    }
}

fn add_job(builder: &mut Builder, given: Job<'_>, place: Place) -> Result<(), Fault> {
    if given.kind.is_some_and(|kind| !kind.eq_ignore_ascii_case("job")) {
        return Err(sub_workflow(place));
    }
    let job = builder.declare(&given.id, place)?;
    builder.set_category(job, given.name.as_deref().unwrap_or_default());
    if let Some(Profile { runtime, cores, memory }) = given.profiles.and_then(|profiles| profiles.pegasus) {
        for (key, value) in [("runtime", runtime), ("cores", cores), ("memory", memory)] {
            value.map_or(Ok(()), |value| add_profile(builder, job, key, &value, place))?;
        }
    }
    given.uses.iter().flatten().try_for_each(|file| {
        let size = size_of(builder, file, place)?;
        add_use(builder, job, Use { name: &file.lfn, link: file.link.as_deref().unwrap_or_default(), size }, place)
    })
}

fn size_of(builder: &mut Builder, file: &File<'_>, place: Place) -> Result<Option<Bytes>, Fault> {
    let size = match (file.size, file.metadata.as_ref().and_then(|metadata| metadata.size.as_ref())) {
        (Some(Number(size)), _) => size,
        (None, Some(text)) => parse_number(text).map_err(|problem| place.fault_in(&["uses"], problem))?,
        (None, None) => return Ok(None),
    };
    builder.size(size, place).map(Some)
}
