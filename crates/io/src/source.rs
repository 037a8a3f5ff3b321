//! Opens a file, or standard input, as bytes.

use std::{
    fs::File,
    io::{self, Cursor, Read},
    path::Path,
};

use flate2::read::MultiGzDecoder;

use crate::{Error, Result};

const GZIP_MAGIC: &[u8] = b"\x1f\x8b";
const LONGEST_MAGIC: u64 = 16;

/// Decompressed bytes, whose start can be looked at before they are read.
pub(crate) struct Source {
    pub name: String,
    start: Vec<u8>,
    rest: Box<dyn Read + Send>,
}

impl Source {
    /// Opens `path`; `-` is standard input.
    pub fn open(path: &Path) -> Result<Self> {
        if path == Path::new("-") {
            return Self::new("standard input", io::stdin());
        }
        let file = File::open(path).map_err(|cause| Error::read(path.display(), cause))?;
        Self::new(&path.display().to_string(), file)
    }

    pub fn new(name: &str, bytes: impl Read + Send + 'static) -> Result<Self> {
        let source = Self::peek(name, Box::new(bytes))?;
        if source.starts_with(GZIP_MAGIC) {
            Self::peek(name, Box::new(MultiGzDecoder::new(source.into_reader())))
        } else {
            Ok(source)
        }
    }

    fn peek(name: &str, mut rest: Box<dyn Read + Send>) -> Result<Self> {
        let mut start = Vec::new();
        rest.by_ref()
            .take(LONGEST_MAGIC)
            .read_to_end(&mut start)
            .map_err(|cause| Error::read(name, cause))?;
        Ok(Self { name: name.to_owned(), start, rest })
    }

    pub fn starts_with(&self, magic: &[u8]) -> bool {
        self.start.starts_with(magic)
    }

    pub fn is_json(&self) -> bool {
        let start = self.start.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.start);
        start.trim_ascii_start().starts_with(b"{")
    }

    pub fn into_reader(self) -> impl Read + Send + 'static {
        Cursor::new(self.start).chain(self.rest)
    }
}
