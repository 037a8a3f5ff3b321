//! Waveforms, from a table or from OpenEEW messages, handed on as they are read.

mod openeew;
mod table;

use std::path::Path;

pub use openeew::OpenEewParser;
use sparsense_core::{Progress, Time};

use crate::{
    Error,
    source::{RawLines, Source},
};

/// Consecutive samples of one sensor.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Chunk<'a> {
    /// The sensor's number, counting from 0 in order of first appearance.
    pub sensor: usize,
    /// The sensor's id.
    pub id: &'a str,
    /// The time of the first sample.
    pub start: Time,
    /// Samples a second.
    pub rate: f64,
    /// How many values make one sample; never 0.
    pub channels: usize,
    /// One sample after another. NaN is a missing value.
    pub values: &'a [f64],
}

/// What a table of waveforms does not say itself.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct WaveformLayout {
    /// The sensor's id, if there is no sensor column. By default, the file's name.
    pub sensor: Option<String>,
    /// Samples a second. By default, from the time column.
    pub rate: Option<f64>,
    /// The time of the first row if there is no time column, or else the origin of its seconds.
    pub start: Time,
    /// Whether each column is a sensor. By default, up to three columns are one sensor's channels.
    pub column_per_sensor: bool,
}

/// Reads a table of samples or a file of OpenEEW messages, one a line, and hands each chunk to `take`.
pub fn read_waveforms<E: From<Error>>(
    path: impl AsRef<Path>,
    layout: &WaveformLayout,
    progress: &dyn Progress,
    mut take: impl FnMut(Chunk<'_>) -> Result<(), E>,
) -> Result<(), E> {
    let source = Source::open(path.as_ref())?;
    if !source.is_json() {
        return table::read(source, layout, take);
    }
    let (mut lines, mut parser) = (RawLines::new(source), OpenEewParser::default());
    while let Some(line) = lines.next()? {
        parser.parse(line, progress).map_or(Ok(()), &mut take)?;
    }
    Ok(parser.finish(progress).map_err(|cause| Error::content(&lines.name, cause))?)
}
