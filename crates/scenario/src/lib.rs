//! From YAML to a validated scenario, and its runs.
