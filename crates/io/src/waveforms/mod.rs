//! Waveforms, from miniSEED, SAC, OpenEEW messages or a table, handed on as they are read.

mod archive;
mod chunk;
mod miniseed;
mod openeew;
mod sac;
mod table;

pub use archive::{Archive, OtherKind, Part};
pub use chunk::Chunk;
pub use miniseed::{MiniSeedParser, MiniSeedWriter};
pub use openeew::OpenEewParser;
use sparsense_core::Progress;
pub use table::WaveformLayout;

use crate::{AsInput, Error, Header, bytes::RawLines, input::Contents};

/// Samples a second.
const RATES: std::ops::RangeInclusive<f64> = 1e-3..=1e6;

/// Reads a table of samples or a file of OpenEEW messages, one a line, and hands each chunk to `take`.
pub fn read_waveforms<E: From<Error>>(
    input: impl AsInput,
    layout: &WaveformLayout,
    progress: &dyn Progress,
    mut take: impl FnMut(Chunk<'_>) -> Result<(), E>,
) -> Result<(), E> {
    let source = match input.as_input().open()? {
        Contents::Bytes(bytes) if bytes.is_json() => bytes,
        samples => return table::read(samples.table(Header::Detect)?, layout, take),
    };
    let (mut lines, mut parser) = (RawLines::new(source), OpenEewParser::default());
    while let Some(line) = lines.next()? {
        parser.parse(line, progress).map_or(Ok(()), &mut take)?;
    }
    Ok(parser.finish(progress).map_err(|cause| Error::content(&lines.name, cause))?)
}
