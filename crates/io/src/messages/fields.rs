//! The named parts of a message, whether from JSON keys or CSV columns.

use std::borrow::Cow;

use rustc_hash::FxHashMap;
use sparsense_core::{Frame, Signal};

use super::{
    marks::{MARK_ALIASES, MarkUnits, Unit, split_unit},
    message::{Message, signal_of},
};
use crate::{cell::Spelling, columns, error::quoted, is_missing};

/// How many distinct keys are remembered, so that memory stays bounded.
const REMEMBERED_KEYS: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum FieldRole {
    Sensor,
    Network,
    Time,
    Phase,
    Kind,
    Id,
    Value,
    Latitude,
    Longitude,
    X,
    Y,
}

/// In the order of [`FieldRole`], and then the marks.
const ALIASES: [&[&str]; 16] = [
    columns::SENSOR,
    columns::NETWORK,
    columns::TIME,
    columns::PHASE,
    columns::KIND,
    columns::PICK_ID,
    columns::VALUE,
    columns::LATITUDE,
    columns::LONGITUDE,
    columns::X,
    columns::Y,
    MARK_ALIASES[0],
    MARK_ALIASES[1],
    MARK_ALIASES[2],
    MARK_ALIASES[3],
    MARK_ALIASES[4],
];

/// Something for each role that a message fills.
#[derive(Debug)]
pub(super) struct Fields<T>([Option<T>; ALIASES.len()], MarkUnits);

/// A name's place among each role's aliases, and the unit that it states.
type Ranks = ([Option<u8>; ALIASES.len()], Option<Unit>);
const FIRST_MARK: usize = FieldRole::Y as usize + 1;

/// The names seen.
#[derive(Debug, Default)]
pub(super) struct FieldRoles(FxHashMap<String, Ranks>);

impl FieldRoles {
    /// Gives each role the value whose name suits it best.
    pub fn assign<T: Clone>(&mut self, named: impl Iterator<Item = (impl AsRef<str>, T)>) -> Fields<T> {
        let mut best: [Option<(u8, usize, T)>; ALIASES.len()] = Default::default();
        let mut units = MarkUnits::default();
        for (position, (name, value)) in named.enumerate() {
            let (ranks, unit) = self.ranks(name.as_ref());
            for (role, (held, rank)) in best.iter_mut().zip(ranks).enumerate() {
                if let Some(rank) = rank.filter(|&rank| held.as_ref().is_none_or(|held| rank < held.0)) {
                    *held = Some((rank, position, value.clone()));
                    role.checked_sub(FIRST_MARK).inspect(|&mark| units.set(mark, unit));
                }
            }
        }
        let held =
            |role: FieldRole| best[role as usize].as_ref().map(|&(rank, position, _)| (rank, position));
        let (sensor, id) = (held(FieldRole::Sensor), held(FieldRole::Id));
        if sensor.map(|(_, position)| position) == id.map(|(_, position)| position) {
            best[FieldRole::Id as usize] = None;
        }
        if !sensor
            .is_some_and(|(rank, _)| columns::STATION_CODE.contains(&columns::SENSOR[usize::from(rank)]))
        {
            best[FieldRole::Network as usize] = None;
        }
        Fields(best.map(|held| held.map(|(.., value)| value)), units)
    }

    fn ranks(&mut self, name: &str) -> Ranks {
        if let Some(&ranks) = self.0.get(name) {
            return ranks;
        }
        let (key, unit) = split_unit(name);
        let ranks =
            ALIASES.map(|aliases| aliases.iter().position(|&alias| alias == key).map(|rank| rank as u8));
        if self.0.len() == REMEMBERED_KEYS {
            self.0.clear();
        }
        self.0.insert(name.to_owned(), (ranks, unit));
        (ranks, unit)
    }
}

impl<T> Fields<T> {
    pub fn get(&self, role: FieldRole) -> Option<&T> {
        self.0[role as usize].as_ref()
    }

    pub fn map<U>(&self, convert: impl Fn(&T) -> U) -> Fields<U> {
        Fields(self.0.each_ref().map(|field| field.as_ref().map(&convert)), self.1)
    }
}

impl<'a> Fields<Cow<'a, str>> {
    pub fn of(cells: impl IntoIterator<Item = (FieldRole, &'a str)>) -> Self {
        let mut fields = Self(Default::default(), MarkUnits::default());
        cells.into_iter().for_each(|(role, text)| fields.0[role as usize] = Some(text.into()));
        fields
    }

    /// `None` for a reading that is missing.
    pub fn into_message(mut self) -> Result<Option<Message<'a>>, String> {
        let time = self.text(FieldRole::Time).trim();
        let time =
            Spelling::default().time(time).map_err(|fault| format!("the time {} {fault}", quoted(time)))?;
        let labels = [FieldRole::Phase, FieldRole::Kind].map(|role| self.text(role));
        let value = self.get(FieldRole::Value).map(|_| || self.number(FieldRole::Value));
        let signal = signal_of(labels, value)?;
        if matches!(signal, Signal::Reading(value) if value.is_nan()) {
            return Ok(None);
        }
        let id = self.take(FieldRole::Id).filter(|_| matches!(signal, Signal::Pick(_)));
        let mut sensor = self.take(FieldRole::Sensor).ok_or("the message names no sensor")?;
        if let Some(network) = self.take(FieldRole::Network).filter(|_| !sensor.contains('.')) {
            sensor = format!("{network}.{sensor}").into();
        }
        let mark = |index: usize| self.0[FIRST_MARK + index].as_deref();
        let marks = self.1.marks(std::array::from_fn(|index| Spelling::default().number(mark(index)?).ok()));
        Ok(Some(Message { sensor, time, signal, marks, id, place: self.place()? }))
    }

    fn place(&self) -> Result<Option<(Frame, [f64; 2])>, String> {
        for (frame, first, second) in [
            (Frame::Geographic, FieldRole::Latitude, FieldRole::Longitude),
            (Frame::Planar, FieldRole::X, FieldRole::Y),
        ] {
            if let (Some(first), Some(second)) = (self.number(first)?, self.number(second)?) {
                frame.check([first, second]).map_err(|cause| cause.to_string())?;
                return Ok(Some((frame, [first, second])));
            }
        }
        Ok(None)
    }

    fn text(&self, role: FieldRole) -> &str {
        self.get(role).map_or("", Cow::as_ref)
    }

    fn take(&mut self, role: FieldRole) -> Option<Cow<'a, str>> {
        self.0[role as usize].take().filter(|text| !text.is_empty())
    }

    fn number(&self, role: FieldRole) -> Result<Option<f64>, String> {
        let text = Some(self.text(role)).filter(|text| !is_missing(text));
        let fail = |text, fault| format!("the {} {} {fault}", ALIASES[role as usize][0], quoted(text));
        text.map(|text| Spelling::default().number(text).map_err(|fault| fail(text, fault))).transpose()
    }
}
