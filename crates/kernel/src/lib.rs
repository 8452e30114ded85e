//! Simulated time, the event queue, seeded random streams and units.
