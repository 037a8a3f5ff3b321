//! Scans of tables with and without events.

mod events;
mod fitted;
mod noise;
mod nulls;
mod support;
mod surveillance;
