//! The records of a run: their types, their file and their checker.
