//! Writes that either finish or leave the old file alone.

use std::{
    fs::{self, File},
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
};

use flate2::{Compression, write::GzEncoder};
use tempfile::TempPath;

use crate::{Error, Result};

const BUFFER_BYTES: usize = 1 << 16;

/// A file that appears under its name only on [`commit`](Self::commit).
///
/// A name ending in `.gz` is gzipped. `-` is standard output; it, devices and pipes are written directly.
#[derive(Debug)]
pub struct AtomicFile {
    path: PathBuf,
    sink: BufWriter<Sink>,
    /// The temporary file, and the one that it will replace.
    pending: Option<(TempPath, PathBuf)>,
}

#[derive(Debug)]
enum Sink {
    Stdout(io::Stdout),
    Plain(File),
    Gzip(Box<GzEncoder<File>>),
}

impl AtomicFile {
    /// Starts a file. Do this before long work, so that a bad path fails early.
    pub fn create(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let (sink, pending) = open(path).map_err(|cause| Error::write(path, cause))?;
        Ok(Self { path: path.to_owned(), sink: BufWriter::with_capacity(BUFFER_BYTES, sink), pending })
    }

    /// Names this file in an error from writing to it.
    pub fn error(&self, cause: io::Error) -> Error {
        Error::write(&self.path, cause)
    }

    /// Flushes to the disk and puts the file in place.
    pub fn commit(self) -> Result<()> {
        let Self { path, sink, pending } = self;
        let finish = || {
            let file = match sink.into_inner()? {
                Sink::Stdout(mut stdout) => return stdout.flush(),
                Sink::Plain(file) => file,
                Sink::Gzip(encoder) => encoder.finish()?,
            };
            let Some((temporary, target)) = pending else { return Ok(()) };
            file.sync_all()?;
            Ok(temporary.persist(target)?)
        };
        finish().map_err(|cause| Error::write(&path, cause))
    }
}

fn open(path: &Path) -> io::Result<(Sink, Option<(TempPath, PathBuf)>)> {
    if path == Path::new("-") {
        return Ok((Sink::Stdout(io::stdout()), None));
    }
    let existing = fs::metadata(path).ok();
    let (file, pending) = if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
        (File::create(path)?, None)
    } else {
        // Replace the file that a link points to, not the link.
        let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let folder = target.parent().unwrap_or(&target);
        fs::metadata(folder)?;
        let mut builder = tempfile::Builder::new();
        let (file, temporary) =
            builder.prefix(".sparsense-").make_in(folder, |path| File::create_new(path))?.into_parts();
        existing.map_or(Ok(()), |existing| file.set_permissions(existing.permissions()))?;
        (file, Some((temporary, target)))
    };
    if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz")) {
        Ok((Sink::Gzip(Box::new(GzEncoder::new(file, Compression::new(3)))), pending))
    } else {
        Ok((Sink::Plain(file), pending))
    }
}

impl Sink {
    fn writer(&mut self) -> &mut dyn Write {
        match self {
            Self::Stdout(stdout) => stdout,
            Self::Plain(file) => file,
            Self::Gzip(encoder) => encoder,
        }
    }
}

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer().flush()
    }
}

impl Write for AtomicFile {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.sink.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.sink.flush()
    }
}

/// Writes a whole file through an [`AtomicFile`].
pub fn write_atomically(
    path: impl AsRef<Path>,
    write: impl FnOnce(&mut AtomicFile) -> io::Result<()>,
) -> Result<()> {
    let mut file = AtomicFile::create(path)?;
    write(&mut file).map_err(|cause| file.error(cause))?;
    file.commit()
}
