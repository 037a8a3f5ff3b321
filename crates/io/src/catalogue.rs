//! Catalogues of quakes, or of intervals with a start and an end.

use sparsense_core::{Frame, Progress, Quake, Time};

use crate::{AsInput, Header, PlaceColumns, Result, Row, columns, error::reserve, input::Contents, quakeml};

const EVENT_TYPE: &[&str] = &["eventtype", "type"];
const START: &[&str] = &["start", "starttime", "begin", "begintime", "onset", "from"];
const END: &[&str] = &["end", "endtime", "stop", "stoptime", "until", "to"];
/// Endings of words in the QuakeML and USGS names of events that are not earthquakes.
const NOT_QUAKES: [&str; 22] = [
    "blast",
    "explosion",
    "quarry",
    "mining",
    "mine",
    "nuclear",
    "sonic",
    "boom",
    "collapse",
    "slide",
    "avalanche",
    "burst",
    "eruption",
    "ice",
    "noise",
    "crash",
    "meteor",
    "thunder",
    "other",
    "existing",
    "chemical",
    "shot",
];

/// The quakes of a catalogue.
#[derive(Clone, Debug, PartialEq)]
pub struct Catalogue {
    /// In order of time; never empty.
    pub quakes: Vec<Quake>,
    /// When each ends, if they are intervals. Their `time` is then their start.
    pub ends: Option<Vec<Time>>,
    /// What the epicentres' coordinates mean, if there are any.
    pub frame: Option<Frame>,
}

/// Reads a catalogue from a table or QuakeML: a time, and any of epicentre, depth and magnitude.
///
/// Rows whose `type` names another kind of event, such as `quarry blast`, are left out with a remark,
/// unless all do.
/// A table with an `end`, and neither depth nor magnitude, lists intervals of any kind.
pub fn read_catalogue(input: impl AsInput, progress: &dyn Progress) -> Result<Catalogue> {
    let names = [
        columns::TIME,
        columns::LATITUDE,
        columns::LONGITUDE,
        columns::DEPTH,
        columns::MAGNITUDE,
        START,
        END,
    ];
    let mut table = match input.as_input().open()? {
        Contents::Bytes(bytes) if bytes.is_xml() => quakeml::read(bytes, progress)?,
        table => table.table(Header::Naming(&names))?,
    };
    let (depth, magnitude) = (table.column(columns::DEPTH)?, table.column(columns::MAGNITUDE)?);
    let has_ends = table.column(END)?.is_some() && depth.or(magnitude).is_none();
    let time =
        table.time_column(if has_ends && table.column(START)?.is_some() { START } else { columns::TIME })?;
    let (end, place) = (has_ends.then(|| table.time_column(END)).transpose()?, PlaceColumns::of(&table)?);
    let per_kilometre =
        depth.and_then(|column| columns::units_per_kilometre(&table.names()[column])).unwrap_or(1.0);
    let (kind, name) = (table.column(EVENT_TYPE)?.filter(|_| !has_ends), table.name().to_owned());

    let read = |row: &Row<'_>| {
        let optional = |column: Option<usize>| column.map_or(Ok(None), |column| row.optional_number(column));
        let quake = Quake {
            time: row.time(time)?,
            epicentre: place.map_or(Ok(None), |place| place.read_optional(row))?,
            depth: optional(depth)?.map(|depth| depth / per_kilometre),
            magnitude: optional(magnitude)?,
        };
        let end = end.map_or(Ok(quake.time), |end| row.time(end))?;
        if end < quake.time { Err(row.error("the interval ends before it starts")) } else { Ok((quake, end)) }
    };
    let (mut quakes, mut events, mut others) = (Vec::new(), Vec::new(), 0);
    while let Some(row) = table.next_row()? {
        if kind.is_some_and(|column| is_other_event(row.text(column))) {
            others += 1;
            reserve(&mut events, 1, &name)?;
            events.extend(read(&row));
        } else {
            reserve(&mut quakes, 1, &name)?;
            quakes.push(read(&row)?);
        }
    }
    if quakes.is_empty() {
        // A glacier's or a mine's catalogue lists nothing else.
        (others, quakes) = (others - events.len(), events);
    }
    if quakes.is_empty() {
        return Err(table.error("the file lists no quakes"));
    }
    if others > 0 {
        progress
            .remark(&format!("{name}: left out {others} of {} rows as not quakes", others + quakes.len()));
    }
    quakes.sort_by_key(|(quake, _)| quake.time);
    let (quakes, ends) = quakes.into_iter().unzip();
    Ok(Catalogue { quakes, ends: has_ends.then_some(ends), frame: place.map(PlaceColumns::frame) })
}

fn is_other_event(kind: &str) -> bool {
    let kind = kind.to_ascii_lowercase();
    ["qb", "ex", "nt", "sn"].contains(&kind.as_str())
        || kind.split([' ', '_']).any(|word| NOT_QUAKES.iter().any(|ending| word.ends_with(ending)))
}
