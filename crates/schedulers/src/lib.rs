//! Scheduling algorithms and their planning toolkit.
