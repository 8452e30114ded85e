//! Fault processes, as timed faults.
