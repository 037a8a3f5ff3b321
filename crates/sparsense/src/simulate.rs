//! Simulated networks and events.
