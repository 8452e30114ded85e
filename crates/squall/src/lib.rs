//! A discrete-event simulator for workflows on rented machines.
