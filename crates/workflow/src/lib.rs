//! Tasks, files and the DAG, with their readers, writers and generators.
//!
//! This crate knows nothing of platforms.

mod dag;
mod format;
mod lists;
mod read;
mod recorded;
mod table;

pub use dag::{Cycle, Workflow};
pub use format::Format;
pub use read::{Loaded, MAX_LINKS, MAX_TASKS, ReadOptions, Repair, RepairKind, ValueError, read, read_value};
pub use recorded::{RecordedMachine, RecordedRun, RecordedTask};
pub use table::{CategoryId, FileId, NewTask, RuntimeColumn, TaskId, TaskTable};
