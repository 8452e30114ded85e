//! Hosts, VMs, storage, the network, fair sharing and billing.
//!
//! This crate knows nothing of tasks or schedulers.

mod billing;
mod routes;
mod sharing;
mod spec;

pub use billing::Billing;
pub use routes::{Link, Route};
pub use sharing::{FlowSet, LinkId, PathId};
pub use spec::{CopyMode, HostId, Intermediates, Machine, Platform, Sharing, Staging, VmId, VmType, VmTypeId};
