//! Hosts, VMs, storage, the network, fair sharing and billing.
