//! Pegasus 5's YAML, and what it shares with DAX.

use std::io::{self, Write};

use super::labels::{Labels, allowed_name};
use super::loss::{LossKind, Losses};
use super::text::{Quoted, Scalar, joined, list};
use super::{Out, WriteOptions};
use crate::dag::Workflow;
use crate::read::MEBIBYTE;
use crate::table::{FileId, NewTask};

pub(super) fn in_id(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '-' || c == '_'
}

/// What XML can hold in an attribute.
pub(super) fn in_text(c: char) -> bool {
    !c.is_control() && !matches!(c, '\u{fffe}' | '\u{ffff}')
}

/// Counts what neither of Pegasus' formats holds, and names the jobs and files.
pub(super) fn prepare(workflow: &Workflow, losses: &mut Losses<'_>) -> Labels {
    losses.lacks(&[LossKind::RuntimesByType, LossKind::PeakMemory, LossKind::Light, LossKind::Command]);
    losses.add_tasks(LossKind::RoundedMemory, |task| mebibytes(task) * MEBIBYTE != task.memory.as_f64());
    let is_unused = |&file: &FileId| workflow.producer(file).is_none() && workflow.consumers(file).is_empty();
    losses.add(LossKind::File, workflow.files().filter(is_unused).count());
    Labels::new(workflow, in_id, in_text, losses)
}

pub(super) fn mebibytes(task: &NewTask<'_>) -> f64 {
    (task.memory.as_f64() / MEBIBYTE).ceil()
}

/// The name of a job's transformation, which Pegasus requires.
pub(super) fn transformation<'a>(task: &NewTask<'a>) -> &'a str {
    if task.category.is_empty() { "task" } else { task.category }
}

/// A task's files, each with its direction.
pub(super) fn uses<'a>(task: &NewTask<'a>) -> impl Iterator<Item = (FileId, &'static str)> + use<'a> {
    task.inputs.iter().map(|&file| (file, "input")).chain(task.outputs.iter().map(|&file| (file, "output")))
}

pub(super) fn write(
    workflow: &Workflow,
    options: &WriteOptions<'_>,
    losses: &mut Losses<'_>,
    out: &mut Out<'_>,
) -> io::Result<()> {
    let labels = prepare(workflow, losses);
    writeln!(out, "pegasus: \"5.0\"\nname: {}\njobs:", Scalar(&allowed_name(options.name, in_id)))?;
    for id in workflow.tasks() {
        let task = workflow.task(id);
        let (label, name) = (Scalar(labels.task(id)), Scalar(transformation(&task)));
        writeln!(out, "  - type: job\n    id: {label}\n    name: {name}\n    arguments: []")?;
        write_profiles(&task, out)?;
        writeln!(out, "    uses:{}", if uses(&task).next().is_none() { " []" } else { "" })?;
        for (file, link) in uses(&task) {
            let (name, size) = (Scalar(labels.file(file)), workflow.size(file).0);
            writeln!(out, "      - {{lfn: {name}, type: {link}, size: {size}}}")?;
        }
    }
    if workflow.edge_count() > 0 {
        writeln!(out, "jobDependencies:")?;
    }
    for task in workflow.tasks().filter(|&task| !workflow.children(task).is_empty()) {
        let children = list(workflow.children(task).iter().map(|&child| Scalar(labels.task(child))));
        writeln!(out, "  - {{id: {}, children: {children}}}", Scalar(labels.task(task)))?;
    }
    Ok(())
}

fn write_profiles(task: &NewTask<'_>, out: &mut Out<'_>) -> io::Result<()> {
    let given = [
        task.runtime.map(|runtime| format!("runtime: {}", Quoted(&runtime.seconds().to_string()))),
        (task.cores > 1).then(|| format!("cores: {}", task.cores)),
        (mebibytes(task) > 0.0).then(|| format!("memory: {}", mebibytes(task))),
    ];
    if given.iter().all(Option::is_none) {
        return Ok(());
    }
    writeln!(out, "    profiles: {{pegasus: {{{}}}}}", joined(", ", given.iter().flatten()))
}
