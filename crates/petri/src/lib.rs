//! Coloured Petri nets (3DWFN), as a workload.
