//! A figure's numbers as CSV.

use std::io::{self, Write};

use sparsense::io::CsvWriter;

use super::{Figure, rounded};

const DIGITS: usize = 5;

pub(super) fn write(figure: &Figure, file: impl Write) -> io::Result<()> {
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
