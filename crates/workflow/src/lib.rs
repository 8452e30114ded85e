//! Tasks, files and the DAG, with their readers, writers and generators.
