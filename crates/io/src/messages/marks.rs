//! A pick's score, amplitude and soft label, from the cells that hold them.

use sparsense_core::{Marks, Motion, Progress};

use crate::{Result, Row, TableReader, columns, error::quoted, units};

const MARKS: usize = 5;
/// The names of each mark's column, in the order that [`MarkUnits::marks`] takes them.
pub(super) const MARK_ALIASES: [&[&str]; MARKS] =
    [columns::SCORE, columns::COUNTS, columns::ACCELERATION, columns::AMPLITUDE, columns::P_PROBABILITY];
const AMPLITUDES: std::ops::Range<usize> = 1..4;
const P_PROBABILITY: usize = 4;

/// What an amplitude measures, and the factor that brings it to metres and seconds.
pub(super) type Unit = (f64, Motion);
/// A unit that is neither a velocity nor an acceleration, such as a displacement, says no more than counts do.
const UNKNOWN: Unit = (1.0, Motion::Counts);

/// A name's key, and the unit that it states if it names an amplitude.
pub(super) fn split_unit(name: &str) -> (String, Option<Unit>) {
    let (key, unit) = units::split(name, units::of_motion);
    let is_amplitude = |key: &str| MARK_ALIASES[AMPLITUDES].iter().any(|aliases| aliases.contains(&key));
    // `amplitude_counts` is a name of its own.
    if is_amplitude(&key) && (key == columns::key(name) || !is_amplitude(&columns::key(name))) {
        (key, unit.or(units::bracketed(name).map(|_| UNKNOWN)))
    } else {
        (columns::key(name), None)
    }
}

/// The units that the marks' names state.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct MarkUnits([Option<Unit>; MARKS]);

impl MarkUnits {
    pub fn set(&mut self, mark: usize, unit: Option<Unit>) {
        self.0[mark] = unit;
    }

    /// Of several amplitudes, a velocity is preferred, since it gives a magnitude with no catalogue.
    #[inline]
    pub fn marks(&self, numbers: [Option<f64>; MARKS]) -> Marks {
        let number = |mark: usize| numbers[mark].unwrap_or(f64::NAN);
        let mut marks = Marks::default().with_score(number(0)).with_p_probability(number(P_PROBABILITY));
        for (mark, usual) in AMPLITUDES.zip([Motion::Counts, Motion::Acceleration, Motion::Velocity]) {
            let (factor, motion) = self.0[mark].unwrap_or((1.0, usual));
            if motion != Motion::Counts || marks.amplitude().is_none() {
                marks = marks.with_amplitude(factor * number(mark), motion);
            }
        }
        marks
    }
}

/// A table's columns of marks, with a tally of what they have held.
pub(super) struct MarkColumns {
    columns: [Option<usize>; MARKS],
    units: MarkUnits,
    has_numbers: [bool; MARKS],
    /// How many cells could not be read, and the line and text of the first.
    faults: [Option<(u64, u64, String)>; MARKS],
}

impl MarkColumns {
    pub fn of(table: &TableReader) -> Result<Option<Self>> {
        let (keys, stated): (Vec<_>, Vec<_>) = table.names().iter().map(|name| split_unit(name)).unzip();
        let mut columns = [None; MARKS];
        for (column, aliases) in columns.iter_mut().zip(MARK_ALIASES) {
            *column = columns::find(&keys, aliases).map_err(|cause| table.error(cause))?;
        }
        let units = MarkUnits(columns.map(|column| stated[column?]));
        let found = Self { columns, units, has_numbers: [false; MARKS], faults: Default::default() };
        Ok(columns.iter().any(Option::is_some).then_some(found))
    }

    pub fn covers(&self, column: usize) -> bool {
        self.columns.contains(&Some(column))
    }

    #[inline]
    pub fn read(&mut self, row: &Row<'_>) -> Marks {
        let numbers = std::array::from_fn(|mark| {
            let column = self.columns[mark]?;
            let number =
                row.as_number(column).filter(|number| mark != P_PROBABILITY || (0.0..=1.0).contains(number));
            self.has_numbers[mark] |= number.is_some();
            if number.is_none() && !row.is_missing(column) {
                self.faults[mark].get_or_insert_with(|| (0, row.line(), quoted(row.text(column)))).0 += 1;
            }
            number
        });
        self.units.marks(numbers)
    }

    /// Says which marks were lost.
    pub fn remark(&self, table: &TableReader, progress: &dyn Progress) {
        for (mark, column) in self.columns.iter().enumerate() {
            let Some(name) = column.map(|column| &table.names()[column]) else { continue };
            let is_amplitude = AMPLITUDES.contains(&mark);
            // A pick has one kind of amplitude, so the other kinds' columns may well be empty.
            let is_spare = is_amplitude && self.has_numbers[AMPLITUDES].contains(&true);
            let is_strange = |unit| is_amplitude && units::of_motion(unit).is_none();
            let trouble = match (&self.faults[mark], self.has_numbers[mark]) {
                (None, false) if is_spare => continue,
                (_, false) => "holds no usable numbers, and is not used".to_owned(),
                (Some((count, line, text)), true) => format!(
                    "cannot be read in {count} row{}, first on line {line} ({text}); those picks are kept without it",
                    if *count == 1 { "" } else { "s" }
                ),
                _ if units::bracketed(name).is_some_and(is_strange) => {
                    "is in no known unit of velocity or acceleration, so it gives magnitudes only with a catalogue".into()
                }
                _ => continue,
            };
            progress.remark(&format!("{}: column {} {trouble}", table.name(), quoted(name)));
        }
    }
}
