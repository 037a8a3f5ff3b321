//! The lines of a live feed, one at a time.

use std::borrow::Cow;

use serde_json::Value;

use super::{
    fields::{FieldRole, FieldRoles, Fields},
    message::Message,
};
use crate::{
    cell::Spelling,
    columns,
    error::quoted,
    is_missing, limits,
    shape::is_one_of_many_codes,
    table::{Line, Separator},
};

/// Seconds since 1970 have been above this since 2001, and few sensor numbers are.
const RECENT_SECONDS: f64 = 1e9;

/// Why a line could not be read. The parser goes on with the next.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {cause}")]
pub struct Malformed {
    /// How many lines the parser had been given, this one included.
    pub line: u64,
    /// What is wrong.
    pub cause: String,
}

/// Parses CSV and JSON lines, in any mixture.
///
/// JSON keys and CSV columns go by the names in [`columns`]. Until a header comes, a CSV line is
/// `sensor,time` or `time,sensor`, then optionally a phase and an id, the word `heartbeat`, or a value.
/// Under a header of a time and sensor ids, a line holds one reading of each.
///
/// ```
/// use sparsense_core::Signal;
/// use sparsense_io::MessageParser;
///
/// let mut parser = MessageParser::default();
/// assert_eq!(parser.parse(b"1700000000.5,well-3,2.25")?[0].signal, Signal::Reading(2.25));
/// assert_eq!(parser.parse(br#"{"sensor":"a","time":17,"type":"heartbeat"}"#)?[0].signal, Signal::Heartbeat);
/// assert!(parser.parse(b"a,yesterday").is_err());
/// # Ok::<(), sparsense_io::Malformed>(())
/// ```
#[derive(Debug, Default)]
pub struct MessageParser {
    lines: u64,
    cells: Line,
    header: Option<Heading>,
    roles: FieldRoles,
}

#[derive(Debug)]
struct Heading {
    separator: Separator,
    names: Vec<String>,
    columns: Fields<usize>,
    /// Whether the column named like one of sensors may itself be a sensor, as `ID` is among states.
    may_be_wide: bool,
}

impl MessageParser {
    /// The messages in one line: none for a header, comment or blank, and usually one.
    pub fn parse(&mut self, line: &[u8]) -> Result<Vec<Message<'_>>, Malformed> {
        self.lines += 1;
        let number = self.lines;
        self.read(line).map_err(|cause| Malformed { line: number, cause })
    }

    fn read(&mut self, line: &[u8]) -> Result<Vec<Message<'_>>, String> {
        if line.len() > limits::MESSAGE_BYTES {
            return Err(format!("the line is longer than the limit of {} KiB", limits::MESSAGE_BYTES >> 10));
        }
        let line = str::from_utf8(line).map_err(|_| "this is not UTF-8 text")?.trim_start_matches('\u{feff}');
        if line.trim_ascii_start().starts_with(['{', '[']) {
            return self.read_json(line);
        }
        line.clone_into(&mut self.cells.text);
        self.cells.split(self.header.as_ref().map_or_else(|| separator_in(line), |header| header.separator));
        if self.cells.is_comment() || self.cells.filled_width() == 0 {
            return Ok(Vec::new());
        }
        let time_cells =
            self.header.as_ref().and_then(|h| h.columns.get(FieldRole::Time)).map_or(0..2, |&at| at..at + 1);
        let may_be_row =
            time_cells.into_iter().any(|at| self.cells.cell(at).contains(|c: char| c.is_ascii_digit()));
        // A header of sensor ids may have digits in its second cell.
        let may_be_header = !may_be_row || self.cells.cell(0).eq_ignore_ascii_case("time");
        if may_be_header && let Some(header) = self.heading(line) {
            self.header = Some(header);
            return Ok(Vec::new());
        }
        match &self.header {
            Some(header) => header.read(&self.cells),
            None => Ok(unheaded(&self.cells)?.into_message()?.into_iter().collect()),
        }
    }

    fn read_json(&mut self, line: &str) -> Result<Vec<Message<'static>>, String> {
        let objects = match serde_json::from_str(line).map_err(|cause| format!("bad JSON: {cause}"))? {
            Value::Array(objects) => objects,
            object => vec![object],
        };
        let read = |object| {
            let Value::Object(entries) = object else { return Err("a message is a JSON object".to_owned()) };
            let texts = entries.into_iter().filter_map(|(key, value)| match value {
                Value::String(text) => Some((key, Cow::Owned(text))),
                Value::Number(number) => Some((key, Cow::Owned(number.to_string()))),
                Value::Null if key == "value" => Some((key, Cow::Borrowed(""))),
                _ => None,
            });
            self.roles.assign(texts).into_message()
        };
        objects.into_iter().map(read).filter_map(Result::transpose).collect()
    }

    fn heading(&mut self, line: &str) -> Option<Heading> {
        let separator = separator_in(line);
        let names: Vec<_> = Line::new(0, line, separator).cells().map(str::to_owned).collect();
        let columns = self.roles.assign(names.iter().zip(0..));
        let is_wide = columns::TIME.contains(&columns::key(names.first()?).as_str()) && names.len() > 2;
        let is_header =
            columns.get(FieldRole::Time).is_some() && (columns.get(FieldRole::Sensor).is_some() || is_wide);
        let may_be_wide = is_wide
            && columns.get(FieldRole::Sensor).is_some_and(|&at| is_one_of_many_codes(&names[at], &names));
        is_header.then_some(Heading { separator, names, columns, may_be_wide })
    }
}

impl Heading {
    fn read<'a>(&'a self, line: &'a Line) -> Result<Vec<Message<'a>>, String> {
        if line.width() < self.names.len() || line.filled_width() > self.names.len() {
            return Err(format!("expected {} cells, found {}", self.names.len(), line.width()));
        }
        let is_reading = |cell| is_missing(cell) || Spelling::default().number(cell).is_ok();
        if self.columns.get(FieldRole::Sensor).is_some()
            && !(self.may_be_wide && line.cells().skip(1).all(is_reading))
        {
            let fields = self.columns.map(|&column| line.cell(column).into());
            return Ok(fields.into_message()?.into_iter().collect());
        }
        let reading = |(sensor, value): (&'a String, &'a str)| {
            let cells =
                [(FieldRole::Time, line.cell(0)), (FieldRole::Sensor, sensor), (FieldRole::Value, value)];
            Fields::of(cells).into_message().transpose()
        };
        self.names.iter().zip(line.cells()).skip(1).filter_map(reading).collect()
    }
}

fn separator_in(line: &str) -> Separator {
    let occurs =
        |separator: &Separator| matches!(separator, Separator::Byte(byte) if line.as_bytes().contains(byte));
    Separator::ALL.into_iter().find(occurs).unwrap_or(Separator::Blanks)
}

fn unheaded(line: &Line) -> Result<Fields<Cow<'_, str>>, String> {
    let [first, second, third, fourth] = [0, 1, 2, 3].map(|column| line.cell(column));
    let spelling = Spelling::default();
    let is_reading = spelling.number(third).is_ok() || !third.is_empty() && is_missing(third);
    // How strongly a cell looks like a time rather than a sensor's number.
    let resemblance = |cell: &str| {
        let is_whole = cell.bytes().all(|byte| byte.is_ascii_digit());
        spelling.time(cell).ok().map(|time| (!is_whole, time.seconds() >= RECENT_SECONDS))
    };
    let is_time_first = match (resemblance(first), resemblance(second)) {
        (None, None) => return Err(format!("{} has no time in its first two cells", quoted(&line.text))),
        (one, other) if one == other => is_reading,
        (one, other) => one > other,
    };
    if line.filled_width() > if is_reading { 3 } else { 4 } {
        return Err(format!("{} has too many cells to read without a header", quoted(&line.text)));
    }
    let (time, sensor) = if is_time_first { (first, second) } else { (second, first) };
    if sensor.contains(['"', '{', '}']) {
        return Err(format!("{} is a piece of JSON; a message must be on one line", quoted(&line.text)));
    }
    let third = (if is_reading { FieldRole::Value } else { FieldRole::Phase }, third);
    Ok(Fields::of([(FieldRole::Time, time), (FieldRole::Sensor, sensor), third, (FieldRole::Id, fourth)]))
}
