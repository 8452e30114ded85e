//! Draws the total size of each task's inputs.
//!
//! A file that several tasks read cannot have the size that each of them drew, and an edge with no file has nothing
//! to carry one. So every edge gets a file of its own. A task that read entry files, or has no parent, gets one
//! entry file too. The draw is split evenly over these, and exit files stay as they were.

use std::fmt::Write;

use squall_kernel::{Bytes, Id, IdVec, Stream};

use crate::interval::Interval;
use crate::lists::Lists;
use crate::{FileId, NewTask, TaskId, TaskTable, Workflow};

pub(super) fn redraw(old: &Workflow, sizes: Interval<Bytes>, mut stream: Stream) -> Workflow {
    let mut table = TaskTable::default();
    for vm_type in old.runtime_columns() {
        table.add_runtime_column(vm_type);
    }

    // Each task's inputs are added in a row: its parents' files in order, then any entry file.
    let mut inputs = IdVec::<TaskId, _>::with_capacity(old.task_count());
    let mut name = String::new();
    for task in old.tasks() {
        let reads_entry =
            old.parents(task).is_empty() || old.inputs(task).iter().any(|&file| old.producer(file).is_none());
        let count = old.parents(task).len() as u64 + u64::from(reads_entry);
        let Bytes(total) = sizes.draw(&mut stream);
        let first = table.file_count();
        for part in 0..count {
            name.clear();
            write!(name, "{}.in{part}", old.name(task)).expect("a string takes any text");
            table.add_file(&name, Bytes(total / count + u64::from(part < total % count)), false);
        }
        inputs.push((first..table.file_count()).map(FileId::from_index));
    }

    let edges =
        old.tasks().flat_map(|task| old.parents(task).iter().map(|parent| parent.index()).zip(inputs[task].clone()));
    let edge_files = Lists::grouped(old.task_count(), edges);
    let (mut read, mut written) = (Vec::new(), Vec::new());
    for task in old.tasks() {
        read.clear();
        read.extend(inputs[task].clone());
        written.clear();
        written.extend_from_slice(edge_files.get(task.index()));
        let exits = old.outputs(task).iter().filter(|&&file| old.is_exit(file));
        written.extend(exits.map(|&file| table.add_file(old.file_name(file), old.size(file), true)));
        table.add_task(NewTask { inputs: &read, outputs: &written, ..old.task(task) });
    }
    Workflow::new(table).expect("the edges are those of a DAG")
}
