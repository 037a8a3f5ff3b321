//! Works out from a table's first lines what separates its cells and where its rows start.

use std::collections::BTreeMap;

use super::line::{Line, Separator};
use crate::{
    cell::{is_missing, is_value},
    columns,
};

/// How many lines may stand above a header.
const HEADER_WITHIN: usize = 40;

/// What a caller knows about a table's header.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Header<'a> {
    /// The first row is a header if it holds a word, or stands above a column of row names.
    Detect,
    /// Every row is data.
    Absent,
    /// The header is the line, even a `#` comment, that names the most of these columns, each given
    /// by its aliases. If no line names any, as `Detect`.
    Naming(&'a [&'a [&'a str]]),
}

pub(super) struct TextLayout {
    pub separator: Separator,
    /// The header, if there is one.
    pub header: Option<Line>,
    /// The lines of the sample that are rows, split.
    pub rows: Vec<Line>,
    /// The number of columns.
    pub width: usize,
    /// Whether the header leaves out the column of row names, as R's does.
    pub short_header: bool,
}

impl TextLayout {
    /// `sample` holds the first lines that are not blank. `None` if they hold no table.
    pub fn of(sample: &[Line], expected: Header<'_>) -> Option<Self> {
        let (comments, lines): (Vec<_>, Vec<_>) = sample.iter().partition(|line| line.is_comment());
        let lines = &lines[lines.iter().take_while(|line| line.text.starts_with('%')).count()..];
        let above =
            comments.iter().rfind(|comment| lines.first().is_some_and(|first| comment.number < first.number));
        let is_by_blanks = expected == Header::Absent && has_an_id_and_a_number(lines);
        let separator = if is_by_blanks { Separator::Blanks } else { separator_of(lines, above.copied()) };
        let mut rows: Vec<_> =
            lines.iter().map(|line| Line::new(line.number, &line.text, separator)).collect();
        rows.retain(|row| row.filled_width() > 0);
        let first_row = rows.iter().find(|row| row.cells().any(is_value)).map_or(u64::MAX, |row| row.number);
        let commented = comments.iter().filter(|line| line.number < first_row).map(|line| {
            Line::new(line.number, line.text.trim_ascii_start().trim_start_matches('#'), separator)
        });
        let body = RowShape::of(&rows)?;

        let named = match expected {
            Header::Naming(names) => {
                body.named_header(commented.chain(rows.iter().take(HEADER_WITHIN).cloned()), names, first_row)
            }
            _ => None,
        };
        let header = if let Some(header) = named {
            rows.retain(|row| row.number > header.number);
            Some(header)
        } else {
            let may_have_header = expected != Header::Absent;
            let start = (0..rows.len()).find(|&at| {
                !body.is_title(&rows[at]) || may_have_header && body.is_short_header(&rows[at..])
            });
            rows.drain(..start.unwrap_or(0));
            let is_header = body.is_short_header(&rows) || holds_names(&rows[0]) || has_corner(&rows);
            (may_have_header && is_header).then(|| rows.remove(0))
        };

        let filled = rows.iter().map(Line::filled_width).max().unwrap_or(0);
        let (width, short_header) = match &header {
            Some(header) if header.width() + 1 == body.width && body.filled == body.width => {
                (body.width, true)
            }
            Some(header) => (header.width().min(header.filled_width().max(filled)), false),
            None => (rows[0].width().min(filled), false),
        };
        Some(Self { separator, header, rows, width, short_header })
    }
}

/// Whether runs of blanks cut every line into equally many cells, the second a number. SaTScan reads its files so,
/// whatever mixture of tabs and spaces lines them up.
fn has_an_id_and_a_number(lines: &[&Line]) -> bool {
    let rows: Vec<_> = lines.iter().map(|line| Line::new(0, &line.text, Separator::Blanks)).collect();
    rows.iter().all(|row| {
        row.width() == rows[0].width() && is_value(row.cell(1)) && !row.cell(0).contains([',', ';', '|'])
    })
}

/// The separator that cuts the longest run of lines into equally many cells. A comment `above` them, which may be
/// their header, decides between equals.
fn separator_of(lines: &[&Line], above: Option<&Line>) -> Separator {
    let widths = |separator| {
        let mut scratch = Line::default();
        let width = |line: &&Line| {
            scratch.text.clone_from(&line.text);
            scratch.split(separator);
            scratch.width()
        };
        lines.iter().map(width).collect::<Vec<_>>()
    };
    let candidates = Separator::ALL.map(|separator| (separator, widths(separator)));
    let run = |widths: &[usize]| {
        widths.chunk_by(|a, b| a == b).filter(|run| run[0] > 1).map(<[_]>::len).max().unwrap_or(0)
    };
    let splits_most = |widths: &[usize]| {
        let split = widths.iter().filter(|&&width| width > 1).count();
        2 * split > widths.len() || split > 1 && widths.last().is_some_and(|&width| width > 1)
    };
    let fits_comment = |separator, widths: &[usize]| {
        separator != Separator::Blanks
            && above.is_some_and(|comment| Line::new(0, &comment.text, separator).width() == widths[0])
    };
    // Of equal maxima the last wins, so go through the list backwards.
    let best = candidates
        .iter()
        .rev()
        .filter(|(_, widths)| splits_most(widths))
        .max_by_key(|(separator, widths)| (run(widths), fits_comment(*separator, widths)));
    best.map_or(Separator::Byte(b'\t'), |(separator, _)| *separator)
}

/// The usual shape of a row.
struct RowShape {
    width: usize,
    /// The usual width without trailing empty cells.
    filled: usize,
}

impl RowShape {
    fn of(rows: &[Line]) -> Option<Self> {
        let commonest = |measure: fn(&Line) -> usize| {
            let mut counts = BTreeMap::new();
            rows.iter().for_each(|row| *counts.entry(measure(row)).or_insert(0) += 1);
            counts.into_iter().max_by_key(|&(_, count)| count).map(|(value, _)| value)
        };
        Some(Self { width: commonest(Line::width)?, filled: commonest(Line::filled_width)? })
    }

    /// A line of words that does not span the table.
    fn is_title(&self, row: &Line) -> bool {
        let is_prose = row.filled_width() > self.width && !row.cells().any(is_value);
        (row.filled_width() < self.filled || is_prose) && !is_all_values(row)
    }

    fn is_short_header(&self, rows: &[Line]) -> bool {
        let [first, second, rest @ ..] = rows else { return false };
        let is_row = |row: &Line| row.width() == self.width && row.cells().skip(1).any(is_value);
        let is_header_too = !is_all_values_past_label(second) && rest.iter().any(is_all_values_past_label);
        first.width() + 1 == self.width && self.filled == self.width && is_row(second) && !is_header_too
            // A row of numbers that lacks a cell is no header, unless row names follow.
            && (!is_all_values(first) || has_row_labels(&rows[1..]))
    }

    /// The line that holds the most of these names, if any holds one.
    fn named_header(
        &self,
        lines: impl Iterator<Item = Line>,
        names: &[&[&str]],
        first_row: u64,
    ) -> Option<Line> {
        let found = |line: &Line| {
            let keys: Vec<_> = line.cells().map(columns::key).collect();
            let found =
                names.iter().filter(|aliases| keys.iter().any(|key| aliases.contains(&key.as_str()))).count();
            // One such word further down is more likely an id than a name.
            if found == 1 && line.number > first_row { 0 } else { found }
        };
        let fits = lines.filter(|line| line.width() + 1 >= self.filled && line.filled_width() <= self.width);
        let ranked = fits.map(|line| ((found(&line), line.width() >= self.filled, !line.number), line));
        ranked.filter(|((found, ..), _)| *found > 0).max_by_key(|(rank, _)| *rank).map(|(_, line)| line)
    }
}

fn is_all_values(row: &Line) -> bool {
    row.cells().all(|cell| is_value(cell) || is_missing(cell))
}

/// Words make a header, unless they stand beside a fraction or a date, which no name is but a depth or a
/// frequency after `time`.
fn holds_names(row: &Line) -> bool {
    let is_measurement = |cell: &str| is_value(cell) && cell.contains(['.', ',', ':']);
    let starts_with_time = columns::TIME.contains(&columns::key(row.cell(0)).as_str());
    !is_all_values(row) && (starts_with_time || !row.cells().any(is_measurement))
}

fn is_all_values_past_label(row: &Line) -> bool {
    row.cells().skip(1).all(|cell| is_value(cell) || is_missing(cell))
}

/// An empty first cell above row labels, as pandas and `write.csv` leave it.
fn has_corner(rows: &[Line]) -> bool {
    let labels_repeat =
        || rows[1..].iter().zip(rows[0].cells().skip(1)).all(|(row, name)| row.cell(0) == name);
    rows.len() > 1 && rows[0].cell(0).is_empty() && (has_row_labels(&rows[1..]) || labels_repeat())
}

/// Whether the first column holds words or dates, counts the rows, or is the only one in quotes.
fn has_row_labels(rows: &[Line]) -> bool {
    let counts_from = |first: usize| rows.iter().zip(first..).all(|(row, at)| row.cell(0).parse() == Ok(at));
    let is_label = |row: &Line| {
        let is_word = !is_missing(row.cell(0)) && row.cell(0).replace(',', ".").parse::<f64>().is_err();
        is_word || row.text.starts_with('"') && !row.text.ends_with('"')
    };
    counts_from(0) || counts_from(1) || rows.iter().all(is_label)
}
