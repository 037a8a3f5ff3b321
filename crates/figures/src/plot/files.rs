//! A figure's files: its picture, and its numbers as CSV.

use std::{
    io::{self, Write},
    path::Path,
};

use anyhow::Context as _;
use sparsense::io::{CsvWriter, write_atomically};

use super::{Figure, axis::rounded, svg};

const DIGITS: usize = 5;

impl Figure {
    /// The picture.
    pub fn svg(&self) -> anyhow::Result<String> {
        svg::render(self).with_context(|| format!("cannot draw {:?}", self.title))
    }

    /// Writes `NAME.svg` and `NAME.csv` into a folder that exists. The table has the columns `panel`,
    /// `series`, `x`, `y` and `value`, to five digits.
    pub fn write(&self, folder: &Path, name: &str) -> anyhow::Result<()> {
        let svg = self.svg()?;
        write_atomically(folder.join(format!("{name}.svg")), |file| file.write_all(svg.as_bytes()))?;
        Ok(write_atomically(folder.join(format!("{name}.csv")), |file| write_table(self, file))?)
    }
}

fn write_table(figure: &Figure, file: impl Write) -> io::Result<()> {
    let mut table = CsvWriter::new(file);
    table.header(["panel", "series", "x", "y", "value"])?;
    for panel in &figure.panels {
        for series in panel.series.iter().filter(|series| series.in_table) {
            for (index, &[x, y]) in series.points.iter().enumerate() {
                table.text(&panel.title)?.text(&series.name)?;
                match panel.x.category(x) {
                    Some(name) => table.text(name)?,
                    None => table.number(rounded(x, DIGITS))?,
                };
                table.number(rounded(y, DIGITS))?;
                match series.values.get(index) {
                    Some(&value) => table.number(rounded(value, DIGITS))?,
                    None => table.text("")?,
                };
                table.end_row()?;
            }
        }
    }
    Ok(())
}
