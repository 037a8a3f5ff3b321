//! What a report says.

use std::fmt;

use serde::{Serialize, Serializer};
use sparsense_core::{Error as CoreError, Frame, Graph, Sensors, Time};

/// A place on a timeline.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Moment {
    /// An instant. It is written as RFC 3339 in UTC.
    Time(Time),
    /// A period's number, such as a week or a year.
    Number(f64),
}

impl Moment {
    /// Seconds since 1970, or the number itself.
    pub fn position(self) -> f64 {
        match self {
            Self::Time(time) => time.seconds(),
            Self::Number(number) => number,
        }
    }
}

impl From<Time> for Moment {
    fn from(time: Time) -> Self {
        Self::Time(time)
    }
}

impl fmt::Display for Moment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Time(time) => time.fmt(f),
            Self::Number(number) => number.fmt(f),
        }
    }
}

impl Serialize for Moment {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match *self {
            Self::Time(time) => serializer.collect_str(&time),
            Self::Number(number) if number == number as i64 as f64 => serializer.serialize_i64(number as i64),
            Self::Number(number) => serializer.serialize_f64(number),
        }
    }
}

/// A cell of a table.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Value {
    /// Shown to four digits, and exported in full. NaN is an empty cell.
    Number(f64),
    /// Always written as text, whatever it looks like.
    Text(String),
}

impl From<f64> for Value {
    fn from(number: f64) -> Self {
        Self::Number(number)
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

/// A cluster, an alarm, a quake: one row of a table, and one mark on the map and the timeline.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Finding {
    /// A short name, such as a rank or an id.
    pub label: String,
    /// Indices into [`Report::sensors`].
    pub sensors: Vec<usize>,
    /// Coordinates in the report's frame.
    pub centre: Option<[f64; 2]>,
    /// When it happened or began.
    pub start: Option<Moment>,
    /// When it ended, if it lasted.
    pub end: Option<Moment>,
    /// Its height on the timeline.
    pub score: Option<f64>,
    /// Further columns, by names such as `p_value`. The page shows a name that ends in `_s` as a duration.
    pub details: Vec<(&'static str, Value)>,
}

impl Finding {
    /// A finding of which only the label is known. Add the rest with struct update syntax.
    pub fn new(label: impl Into<String>) -> Self {
        Self { label: label.into(), ..Self::default() }
    }
}

/// How a group is coloured.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Tone {
    /// Needs attention: a significant cluster, an alarm, a missed quake.
    Alert,
    /// As it should be: a quake that was found.
    Good,
    /// Of uncertain worth: a cluster that may be chance, an unmatched alarm.
    Muted,
}

/// Findings of one kind, which share a table and a colour.
#[derive(Clone, Debug, PartialEq)]
pub struct Group {
    /// The heading.
    pub name: String,
    /// The colour.
    pub tone: Tone,
    /// The rows, in order.
    pub findings: Vec<Finding>,
}

impl Group {
    /// A group from its parts.
    pub fn new(name: impl Into<String>, tone: Tone, findings: Vec<Finding>) -> Self {
        Self { name: name.into(), tone, findings }
    }
}

/// A number for each sensor, which sets its shade on the map.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Shading {
    /// What the numbers are.
    pub name: String,
    /// One per sensor; NaN where there is none.
    pub values: Vec<f64>,
}

/// Everything on a page.
#[derive(Clone, Debug, Default)]
pub struct Report<'a> {
    /// The heading.
    pub title: String,
    /// Headline figures, as `(what, value)`.
    pub figures: Vec<(String, String)>,
    /// Sentences that say how to read the results.
    pub notes: Vec<String>,
    /// The network, if known.
    pub sensors: Option<&'a Sensors>,
    /// Its links. Where the sensors have no positions, the map is a drawing of this graph.
    pub graph: Option<&'a Graph>,
    /// What the findings' centres mean, where the sensors do not say.
    pub frame: Option<Frame>,
    /// The sensors' shades.
    pub shading: Option<Shading>,
    /// The first and last moment of the data. By default, those of the findings.
    pub span: Option<[Moment; 2]>,
    /// The findings.
    pub groups: Vec<Group>,
}

impl Report<'_> {
    /// An empty report. Add the rest with struct update syntax.
    pub fn new(title: impl Into<String>) -> Self {
        Self { title: title.into(), ..Self::default() }
    }

    pub(crate) fn ids(&self) -> &[String] {
        self.sensors.map_or(&[], Sensors::ids)
    }

    pub(crate) fn coordinate_frame(&self) -> Frame {
        let of_sensors = self.sensors.and_then(Sensors::positions).map(|positions| positions.frame());
        of_sensors.or(self.frame).unwrap_or(Frame::Planar)
    }

    /// Coordinates with east first, as maps and GeoJSON have them.
    pub(crate) fn east_north(&self, [first, second]: [f64; 2]) -> [f64; 2] {
        match self.coordinate_frame() {
            Frame::Geographic => [if second > 180.0 { second - 360.0 } else { second }, first],
            Frame::Planar => [first, second],
        }
    }

    pub(crate) fn findings(&self) -> impl Iterator<Item = (&Group, &Finding)> + Clone {
        self.groups.iter().flat_map(|group| group.findings.iter().map(move |finding| (group, finding)))
    }

    /// Fails unless every part refers to the same sensors.
    pub(crate) fn check(&self) -> Result<(), CoreError> {
        let count = self.ids().len();
        let mut members = self.findings().flat_map(|(_, finding)| &finding.sensors);
        members.try_for_each(|&sensor| CoreError::check_index("sensor", sensor, count))?;
        CoreError::check_count("vertices", count, self.graph.map_or(count, Graph::vertices))?;
        CoreError::check_count(
            "shades",
            count,
            self.shading.as_ref().map_or(count, |shading| shading.values.len()),
        )
    }

    /// A finding's named values, in the order in which every format gives them.
    pub(crate) fn fields(&self, finding: &Finding) -> Vec<(&'static str, Value)> {
        let moment = |moment| match moment {
            Moment::Time(time) => Value::Text(time.to_string()),
            Moment::Number(number) => Value::Number(number),
        };
        let mut fields = vec![("label", finding.label.as_str().into())];
        fields.extend(
            finding.start.map(|start| (if finding.end.is_some() { "start" } else { "time" }, moment(start))),
        );
        fields.extend(finding.end.map(|end| ("end", moment(end))));
        fields.extend(finding.score.map(|score| ("score", score.into())));
        fields.extend(finding.details.iter().cloned());
        let centre = finding.centre.into_iter().flatten().map(Value::Number);
        fields.extend(self.coordinate_frame().names().into_iter().zip(centre));
        fields
    }

    /// The names of all fields that some findings have, and each finding's value under each.
    pub(crate) fn tabulate<'f>(
        &self,
        findings: impl Iterator<Item = &'f Finding>,
    ) -> (Vec<&'static str>, Vec<Vec<Value>>) {
        let rows: Vec<_> = findings.map(|finding| self.fields(finding)).collect();
        let mut names = Vec::new();
        for (name, _) in rows.iter().flatten() {
            if !names.contains(name) {
                names.push(*name);
            }
        }
        let cell = |row: &[(&str, Value)], name: &str| {
            row.iter().find(|field| field.0 == name).map_or(Value::Number(f64::NAN), |field| field.1.clone())
        };
        let cells = rows.iter().map(|row| names.iter().map(|name| cell(row, name)).collect()).collect();
        (names, cells)
    }
}
