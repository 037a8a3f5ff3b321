//! Files that can be read again from any byte, without being held open.

use std::{
    fmt,
    fs::File,
    io::{self, Read, Seek, SeekFrom},
    ops::Range,
    path::{Path, PathBuf},
    sync::Arc,
};

use flate2::read::MultiGzDecoder;
use tempfile::{NamedTempFile, TempPath};

#[derive(Debug)]
pub(super) struct Source {
    pub name: String,
    path: PathBuf,
    pub is_gzipped: bool,
    /// Removes a copy once it is no longer needed.
    _copy: Option<TempPath>,
}

impl Source {
    pub fn new(path: &Path, is_gzipped: bool) -> Arc<Self> {
        Arc::new(Self { name: path.display().to_string(), path: path.to_owned(), is_gzipped, _copy: None })
    }

    /// A temporary copy of what cannot be read twice, or not from the middle.
    pub fn copy(name: &str, mut bytes: impl Read) -> io::Result<Arc<Self>> {
        let mut file = NamedTempFile::new()?;
        io::copy(&mut bytes, &mut file)?;
        let copy = file.into_temp_path();
        Ok(Arc::new(Self {
            name: name.to_owned(),
            path: copy.to_path_buf(),
            is_gzipped: false,
            _copy: Some(copy),
        }))
    }

    /// The path, unless this is a copy.
    pub fn path(&self) -> Option<&Path> {
        self._copy.is_none().then_some(&self.path)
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

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

/// Opens its file for each read, since more files may be under way than a process can hold open.
struct Reopening {
    source: Arc<Source>,
    offset: u64,
}

impl Read for Reopening {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut file = File::open(&self.source.path)?;
        file.seek(SeekFrom::Start(self.offset))?;
        file.read(buffer).inspect(|&count| self.offset += count as u64)
    }
}
