//! Files that can be read again from any byte, without being held open.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom},
    ops::Range,
    path::{Path, PathBuf},
    sync::Arc,
};

use flate2::read::MultiGzDecoder;
use tempfile::{NamedTempFile, TempPath};

use crate::Input;

#[derive(Debug)]
pub(super) struct Source {
    pub name: String,
    pub origin: PathBuf,
    pub is_gzipped: bool,
    /// What is read in its place, and removed afterwards.
    copy: Option<TempPath>,
}

impl Source {
    pub fn new(path: &Path, is_gzipped: bool) -> Arc<Self> {
        Arc::new(Self {
            name: Input::from(path).to_string(),
            origin: path.to_owned(),
            is_gzipped,
            copy: None,
        })
    }

    /// A temporary copy of what cannot be read twice, or not from the middle.
    pub fn copy(path: &Path, mut bytes: impl Read) -> io::Result<Arc<Self>> {
        let mut file = NamedTempFile::new()?;
        io::copy(&mut bytes, &mut file)?;
        let (name, copy) = (Input::from(path).to_string(), Some(file.into_temp_path()));
        Ok(Arc::new(Self { name, origin: path.to_owned(), is_gzipped: false, copy }))
    }

    /// A range of its bytes, counted after decompression.
    pub fn open(self: &Arc<Self>, bytes: Range<u64>) -> io::Result<Box<dyn Read + Send>> {
        let length = bytes.end - bytes.start;
        if !self.is_gzipped {
            return Ok(Box::new(Reopening { source: self.clone(), offset: bytes.start }.take(length)));
        }
        let mut whole = MultiGzDecoder::new(Reopening { source: self.clone(), offset: 0 });
        io::copy(&mut whole.by_ref().take(bytes.start), &mut io::sink())?;
        Ok(Box::new(whole.take(length)))
    }
}

/// Opens its file for each read, since more files may be under way than a process can hold open.
struct Reopening {
    source: Arc<Source>,
    offset: u64,
}

impl Read for Reopening {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut file = File::open(self.source.copy.as_deref().unwrap_or(&self.source.origin))?;
        file.seek(SeekFrom::Start(self.offset))?;
        file.read(buffer).inspect(|&count| self.offset += count as u64)
    }
}
