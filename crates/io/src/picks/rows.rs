//! The rows of a pick file, before their ids are matched to sensors.

use std::{borrow::Cow, vec};

use sparsense_core::{Phase, Time};

use crate::{
    Body, Error, Header, Message, MessageParser, Result, SensorColumn, Table, TimeColumn, columns,
    source::{RawLines, Source},
};

/// The phase that a label such as `P`, `s` or `Pg` names; any other label is unknown.
#[inline]
pub fn parse_phase(label: &str) -> Phase {
    match label.as_bytes() {
        [b'P' | b'p', rest @ ..] if is_phase_suffix(rest) => Phase::P,
        [b'S' | b's', rest @ ..] if is_phase_suffix(rest) => Phase::S,
        _ => Phase::Unknown,
    }
}

#[inline]
fn is_phase_suffix(rest: &[u8]) -> bool {
    rest.len() <= 1 || rest[1..].eq_ignore_ascii_case(b"wave")
}

pub(crate) fn is_heartbeat(label: &str) -> bool {
    label.eq_ignore_ascii_case("heartbeat")
}

pub(super) struct RawPick<'a> {
    pub sensor: Cow<'a, str>,
    pub time: Time,
    /// `None` for a heartbeat.
    pub phase: Option<Phase>,
}

#[derive(Debug)]
pub(super) enum Rows {
    Table(Box<TableRows>),
    Json(Box<JsonRows>),
}

impl Rows {
    pub fn new(source: Source) -> Result<Self> {
        if source.is_json() {
            let (parser, pending) = Default::default();
            return Ok(Self::Json(Box::new(JsonRows {
                lines: RawLines::new(source),
                parser,
                pending,
                id: None,
            })));
        }
        let table =
            Table::from_source(source, Header::Naming(&[columns::SENSOR, columns::TIME, columns::PHASE]))?;
        let (sensor, time) = (SensorColumn::of(&table)?, table.time_column(columns::TIME)?);
        let (phase, kind) = (table.column(columns::PHASE)?, table.column(columns::KIND)?);
        let id = table.column(columns::PICK_ID)?.filter(|&column| column != sensor.index());
        Ok(Self::Table(Box::new(TableRows { table, sensor, time, phase, kind, id })))
    }

    #[inline]
    pub fn next(&mut self) -> Result<Option<RawPick<'_>>> {
        match self {
            Self::Table(rows) => rows.next(),
            Self::Json(rows) => rows.next(),
        }
    }

    /// The own id of the row last given.
    #[inline]
    pub fn id(&self) -> Option<&str> {
        match self {
            Self::Table(rows) => {
                rows.id.map(|column| rows.table.row().text(column)).filter(|id| !id.is_empty())
            }
            Self::Json(rows) => rows.id.as_deref(),
        }
    }
}

#[derive(Debug)]
pub(super) struct TableRows {
    table: Table,
    sensor: SensorColumn,
    time: TimeColumn,
    phase: Option<usize>,
    kind: Option<usize>,
    id: Option<usize>,
}

impl TableRows {
    #[inline]
    fn next(&mut self) -> Result<Option<RawPick<'_>>> {
        let Some(row) = self.table.next_row()? else { return Ok(None) };
        let [label, kind] =
            [self.phase, self.kind].map(|column| column.map_or("", |column| row.text(column)));
        let phase = (!is_heartbeat(label) && !is_heartbeat(kind)).then(|| parse_phase(label));
        Ok(Some(RawPick { time: row.time(self.time)?, sensor: self.sensor.read(&row)?, phase }))
    }
}

/// A live feed as it was recorded.
#[derive(Debug)]
pub(super) struct JsonRows {
    lines: RawLines,
    parser: MessageParser,
    pending: vec::IntoIter<Message<'static>>,
    id: Option<Cow<'static, str>>,
}

impl JsonRows {
    fn next(&mut self) -> Result<Option<RawPick<'_>>> {
        loop {
            if let Some(Message { sensor, time, body, .. }) = self.pending.next() {
                let phase;
                (phase, self.id) = match body {
                    Body::Pick { phase, id } => (Some(phase), id),
                    Body::Heartbeat => (None, None),
                    Body::Reading(_) => continue,
                };
                return Ok(Some(RawPick { sensor, time, phase }));
            }
            let Some(line) = self.lines.next()? else { return Ok(None) };
            let messages =
                self.parser.parse(line).map_err(|bad| Error::line(&self.lines.name, bad.line, bad.cause))?;
            self.pending = messages.into_iter().map(Message::into_owned).collect::<Vec<_>>().into_iter();
        }
    }
}
