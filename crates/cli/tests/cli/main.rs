//! Runs the built command as a user would.

mod common;
mod detectors;
mod files;
mod graphs;
mod manual;
mod readings;
mod scan;
mod stored;
mod streams;
