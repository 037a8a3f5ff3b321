use std::{fmt::Display, io, path::Path};

use sparsense_core::memory;

pub(crate) const TOO_LARGE: &str = "the file does not fit in memory";

/// A result whose error is this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What can go wrong in this crate. Each message names the file, and the line where there is one.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say it")]
pub enum Error {
    #[error(transparent)]
    Core(#[from] sparsense_core::Error),
    #[error("cannot read {file}: {source}")]
    Read { file: String, source: io::Error },
    #[error("cannot write {file}: {source}")]
    Write { file: String, source: io::Error },
    #[error("{file}: {cause}")]
    Content { file: String, cause: String },
    #[error("{file}, line {line}: {cause}")]
    Line { file: String, line: u64, cause: String },
    /// Two inputs, each sound alone, do not fit together.
    #[error("{0}")]
    Mismatch(String),
}

impl Error {
    pub(crate) fn read(file: impl Display, source: io::Error) -> Self {
        Self::Read { file: file.to_string(), source }
    }

    pub(crate) fn write(path: &Path, source: io::Error) -> Self {
        Self::Write { file: path.display().to_string(), source }
    }

    pub(crate) fn content(file: impl Display, cause: impl Display) -> Self {
        Self::Content { file: file.to_string(), cause: cause.to_string() }
    }

    pub(crate) fn line(file: impl Display, line: u64, cause: impl Display) -> Self {
        Self::Line { file: file.to_string(), line, cause: cause.to_string() }
    }
}

/// A user's text in quotes, cut short so that one bad cell cannot fill the screen.
pub(crate) fn quoted(text: &str) -> String {
    const SHOWN: usize = 48;
    match text.char_indices().nth(SHOWN) {
        Some((cut, _)) => format!("{:?}...", &text[..cut]),
        None => format!("{text:?}"),
    }
}

/// The first few of some names, for a message.
pub(crate) fn some_of<'a>(names: impl IntoIterator<Item = &'a str>, shown: usize) -> String {
    let mut names = names.into_iter();
    let mut listed: Vec<_> = names.by_ref().take(shown).map(quoted).collect();
    listed.extend(names.next().map(|_| "...".to_owned()));
    listed.join(", ")
}

/// Makes room for `more` items, with an error in place of an abort when memory runs out.
#[inline]
pub(crate) fn reserve<T>(items: &mut Vec<T>, more: usize, file: &str) -> Result<()> {
    memory::reserve(items, more).map_err(|_| Error::content(file, TOO_LARGE))
}
