//! Tasks, files and the DAG, with their readers, writers and generators.
//!
//! This crate knows nothing of platforms.

mod dag;
mod lists;
mod table;

pub use dag::{Cycle, Workflow};
pub use table::{CategoryId, FileId, NewTask, RuntimeColumn, TaskId, TaskTable};
