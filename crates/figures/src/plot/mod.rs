//! Labelled figures, each written as an SVG picture and a CSV table of what it shows.

mod axis;
mod figure;
mod files;
mod marks;
mod svg;

pub use axis::Axis;
pub use figure::{Figure, Subplot};
