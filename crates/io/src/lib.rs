//! Reads users' tables, graphs and arrays, and writes results and model files.
//!
//! One [`Table`] reader serves every kind of table. It takes files as people and programs save them,
//! and where a file could mean two things it stops with the file, line and cause.

mod atomic;
mod catalogue;
mod cell;
pub mod columns;
mod error;
mod graph;
mod interner;
pub mod limits;
mod matcher;
mod messages;
pub mod model;
mod network;
mod picks;
mod places;
mod sensors;
mod snapshots;
mod source;
mod table;
mod waveforms;
mod write;

pub use atomic::{AtomicFile, write_atomically};
pub use catalogue::{Catalogue, read_catalogue};
pub use cell::{is_missing, parse_time};
pub use error::{Error, Result};
pub use graph::{GraphFile, read_graph};
pub use matcher::Matcher;
pub use messages::{Body, Malformed, Message, MessageParser};
pub use network::read_network;
pub use picks::{
    PickFile, PickIds, PickReader, PickRow, parse_phase, read_picks, read_picks_and_sensors,
    sensors_in_picks, tidy_picks,
};
pub use places::{PlaceColumns, SensorColumn};
pub use sensors::{merge_channels, read_sensors};
pub use snapshots::{Readings, SnapshotReader, Snapshots, read_snapshots};
/// The sensors, graphs and other shared types that this crate takes and returns.
pub use sparsense_core;
pub use table::{Header, Row, Table, TimeColumn};
pub use waveforms::{Chunk, OpenEewParser, WaveformLayout, read_waveforms};
pub use write::{
    CsvWriter, PickWriter, is_npy, write_catalogue, write_npy, write_sensors, write_snapshots,
    write_snapshots_narrow,
};
