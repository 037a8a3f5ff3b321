//! Every figure by name. `cargo run -p sparsense-eval --example figures` draws them.

mod bases;
mod graphs;
mod streams;

use std::path::PathBuf;

use sparsense::{Progress, Seed};

use crate::{Error, Result, plot::Figure};

/// One figure that can be drawn.
#[derive(Clone, Copy, Debug)]
pub struct Entry {
    /// Its name on the command line, and the stem of its files.
    pub name: &'static str,
    /// What it shows, in a line.
    pub about: &'static str,
    draw: fn(&Context<'_>) -> Result<Figure>,
}

impl Entry {
    /// Runs the figure's experiment. A quick run says so on its face.
    pub fn draw(&self, context: &Context<'_>) -> Result<Figure> {
        let figure = (self.draw)(context)?;
        Ok(if context.quick {
            figure.note("Quick run at reduced sizes: not the published result.")
        } else {
            figure
        })
    }
}

/// Every figure.
pub fn all() -> impl Iterator<Item = &'static Entry> {
    [bases::FIGURES, graphs::FIGURES, streams::FIGURES].into_iter().flatten()
}

/// The figure of this name.
pub fn find(name: &str) -> Result<&'static Entry> {
    all().find(|entry| entry.name == name).ok_or_else(|| {
        let names: Vec<_> = all().map(|entry| entry.name).collect();
        Error::Request(format!("there is no figure {name:?}; choose from {}", names.join(", ")))
    })
}

/// What the figures of one run share.
pub struct Context<'a> {
    /// Whether to run at sizes that take a second or two.
    pub quick: bool,
    /// The folder of real data. Without it, figures use generated stand-ins and say so.
    pub data: Option<PathBuf>,
    /// The source of every draw.
    pub seed: Seed,
    /// Hears how the work goes.
    pub progress: &'a dyn Progress,
    fits: bases::Fits,
}

impl<'a> Context<'a> {
    /// Fails if `data` is given and is no folder.
    pub fn new(quick: bool, data: Option<PathBuf>, seed: Seed, progress: &'a dyn Progress) -> Result<Self> {
        if let Some(folder) = data.as_ref().filter(|folder| !folder.is_dir()) {
            return Err(Error::Request(format!("the data folder {} does not exist", folder.display())));
        }
        Ok(Self { quick, data, seed, progress, fits: bases::Fits::default() })
    }

    /// `full`, or `quick` in a quick run.
    pub fn size<T>(&self, full: T, quick: T) -> T {
        if self.quick { quick } else { full }
    }

    /// The path of a file in the data folder, if there is a data folder.
    pub fn data_file(&self, name: &str) -> Option<PathBuf> {
        self.data.as_ref().map(|folder| folder.join(name))
    }
}
