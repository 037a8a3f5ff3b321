//! Scans of tables with and without events.

mod events;
mod fitted;
mod noise;
mod nulls;
mod real_data;
mod support;
mod surveillance;
