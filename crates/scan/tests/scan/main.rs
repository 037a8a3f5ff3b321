//! Scans of tables with and without events.

mod events;
mod noise;
mod nulls;
mod support;
