//! Puts moments on a regular run of periods.

use std::{mem::discriminant, ops::Range};

use sparsense_core::{Moment, Span, Time, robust};
use sparsense_io::{DateRange, LongRow, start_of_day, year_and_month};
use sparsense_scan::Table;

use crate::{Error, Result};

const DAY: f64 = 86_400.0;
/// The month of a [`Span`].
const MONTH: f64 = 365.25 * DAY / 12.0;
/// With this many cells for each reading, the sensors do not report at common moments.
const SCATTERED: f64 = 5.0;
/// The share of a period by which rounding may have moved a moment.
const ROUNDING: f64 = 1e-9;

/// How a table's times become periods.
#[derive(Clone, Debug, Default)]
pub struct Timing {
    /// The length of a period: cases within one add up, and readings are averaged. Whole months and years are the
    /// calendar's. By default, the table's own step.
    pub period: Option<Span>,
    /// Whether such periods are counted back from the end, so that the last is whole and the first takes the rest.
    pub counts_back: bool,
    /// Whether to pool all periods into one, for a purely spatial scan.
    pub ignore_time: bool,
    /// The study period. Rows outside it are left out.
    pub study: DateRange,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Step {
    Fixed(f64),
    Months(i64),
}

/// Months since the year 0.
fn month_number(position: f64) -> i64 {
    let (year, month) = year_and_month(Time(0).plus(position));
    12 * year + month - 1
}

fn start_of_month(number: i64) -> f64 {
    let start = start_of_day(number.div_euclid(12), number.rem_euclid(12) + 1, 1);
    start.map_or(number as f64 * f64::INFINITY, Time::seconds)
}

fn common_step(numbers: impl Iterator<Item = i64> + Clone) -> i64 {
    let divisor = |mut a: i64, mut b: i64| {
        while b != 0 {
            (a, b) = (b, a % b);
        }
        a
    };
    numbers
        .clone()
        .zip(numbers.skip(1))
        .map(|(earlier, later)| later.saturating_sub(earlier))
        .fold(0, divisor)
}

impl Step {
    fn stated(period: Span, sample: Moment) -> Result<Self> {
        let (length, months) = (period.get(), (period.get() / MONTH).round());
        let is_months = (length / MONTH - months).abs() < ROUNDING * months;
        match sample {
            _ if length == 0.0 => Err(Error::Needs { what: "a period", needs: "to be longer than 0" }),
            Moment::Time(_) if is_months => Ok(Self::Months(months as i64)),
            _ if is_months && sample.is_year() => Ok(Self::Fixed((months / 12.0).max(1.0))),
            _ => Ok(Self::Fixed(length)),
        }
    }

    /// The step of an even grid that holds all the `positions`, if they suggest one. Where periods without
    /// cases are `unlisted`, no two that are listed need be neighbours.
    fn own(positions: &[f64], smallest: f64, sample: Moment, unlisted: bool) -> Option<Self> {
        let is_dated = matches!(sample, Moment::Time(_));
        let unit = if is_dated { DAY } else { 1.0 };
        let months = positions.iter().map(|&position| month_number(position));
        let common = common_step(positions.iter().map(|&position| position as i64)) as f64;
        match positions {
            [_] => Some(Self::Fixed(unit)),
            _ if is_dated && months.clone().map(start_of_month).eq(positions.iter().copied()) => {
                Some(Self::Months(common_step(months)))
            }
            _ if positions.iter().any(|position| position.fract() != 0.0) => None,
            // Monthly rows dated on another day than the first are not days with gaps.
            _ if is_dated && smallest >= 28.0 * DAY && common < smallest => None,
            _ => (common == smallest || unlisted && common % unit == 0.0).then_some(Self::Fixed(common)),
        }
    }

    fn length(self) -> f64 {
        match self {
            Self::Fixed(length) => length,
            Self::Months(months) => months as f64 * MONTH,
        }
    }

    /// So many steps from `origin`.
    fn from(self, origin: f64, steps: i64) -> f64 {
        let Self::Months(months) = self else { return origin + steps as f64 * self.length() };
        let (own, month) =
            (month_number(origin), month_number(origin).saturating_add(steps.saturating_mul(months)));
        (start_of_month(month) + origin - start_of_month(own)).min(start_of_month(month.saturating_add(1)))
    }

    /// The round moment at which the period that holds `first` begins: a midnight, a quarter or a new year.
    fn round_down(self, first: f64, sample: Moment) -> f64 {
        match (self, sample) {
            (Self::Months(months), _) => start_of_month(
                month_number(first) - month_number(first) % common_step([0, months, months + 12].into_iter()),
            ),
            (Self::Fixed(length), Moment::Time(_)) => first - first.rem_euclid(length.min(DAY)),
            (Self::Fixed(_), Moment::Number(_)) => first,
        }
    }
}

/// How a table treats periods that it does not list.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Unlisted {
    /// They had no cases, so the study period may reach beyond the rows.
    Empty,
    Missing,
    /// Missing, and the sensors may each keep their own times.
    Unread,
}

/// The periods of a table that has times.
#[derive(Clone, Debug)]
pub(super) struct Calendar {
    /// One of the moments, which says of what kind all are.
    pub sample: Moment,
    /// The [position](Moment::position) at which each period starts, and then the end of the last.
    pub edges: Vec<f64>,
    /// What the study covers, which may be only a part of the first and the last period.
    extent: Range<f64>,
    /// How far before its start a moment still belongs to a period.
    slack: f64,
    /// Whether the periods were imposed, so that several moments may share one.
    pub is_binned: bool,
    /// How many of the rows' distinct moments each period holds.
    pub moments: Vec<f64>,
}

impl Calendar {
    /// The periods of some rows, all within the `study`; `None` if they have no moments.
    pub fn of(
        rows: &[LongRow],
        sensors: usize,
        timing: &Timing,
        study: Range<f64>,
        unlisted: Unlisted,
    ) -> Result<Option<Self>> {
        let Some(sample) = rows.iter().find_map(|row| row.moment) else { return Ok(None) };
        let position = |row: &LongRow| {
            let moment = row.moment.filter(|moment| discriminant(moment) == discriminant(&sample));
            moment.map(Moment::position).filter(|position| position.is_finite()).ok_or(Error::MixedTimes)
        };
        let mut positions = rows.iter().map(position).collect::<Result<Vec<_>>>()?;
        positions.dedup();
        positions.sort_unstable_by(f64::total_cmp);
        positions.dedup();
        let (first, last) = (positions[0], positions[positions.len() - 1]);
        let smallest = positions.windows(2).map(|pair| pair[1] - pair[0]).fold(f64::INFINITY, f64::min);
        let own = Step::own(&positions, smallest, sample, unlisted == Unlisted::Empty);
        let stated =
            |bound: f64| Some(bound).filter(|bound| bound.is_finite() && unlisted == Unlisted::Empty);
        let whole_end = |end: f64| if let Moment::Number(_) = sample { end.ceil() } else { end };
        let (start, end) = (stated(study.start), stated(study.end).map(whole_end));
        let extent =
            start.unwrap_or(first)..end.unwrap_or(own.unwrap_or(Step::Fixed(smallest)).from(last, 1));
        let is_scattered = unlisted == Unlisted::Unread
            && (last - first) / smallest * sensors as f64 > SCATTERED * rows.len() as f64;
        let usual = is_scattered.then(|| usual_step(rows)).flatten().map(Step::Fixed);
        let period = timing.period.map(|period| Step::stated(period, sample)).transpose()?;

        let length = period.or(usual).or(own).map_or(smallest, Step::length);
        let (periods, limit) = (((extent.end - extent.start) / length).round(), Table::CELL_LIMIT);
        if !timing.ignore_time && periods * sensors as f64 > limit as f64 {
            return Err(Error::TooManyPeriods { periods, sensors, limit });
        }
        let slack = length * if period.is_none() && usual.is_some() { 0.5 } else { ROUNDING };
        // The edges from `origin` on, to the first that lies past all that must be covered.
        let onward = |step: Step, origin: f64| {
            let is_needed = |&edge: &f64| edge <= last + slack || end.is_some_and(|end| edge < end);
            let count = (0..).map(|steps| step.from(origin, steps)).take_while(is_needed).count();
            (0..=count as i64).map(|steps| step.from(origin, steps)).collect::<Vec<_>>()
        };
        let back = |step: Step, origin: f64| {
            (0..).map(move |steps| step.from(origin, -steps)).take_while(|&edge| edge >= extent.start - slack)
        };
        let edges = match (period, usual, own) {
            _ if timing.ignore_time => vec![extent.start, extent.end],
            (Some(step), ..) if timing.counts_back => {
                let mut edges: Vec<_> = back(step, extent.end).collect();
                edges.truncate(edges.len().saturating_sub(1).max(1));
                edges.into_iter().chain([extent.start]).rev().collect()
            }
            (Some(step), ..) => onward(step, start.unwrap_or(step.round_down(first, sample))),
            (None, Some(step), _) => onward(step, first),
            (None, None, Some(step)) => onward(step, back(step, first).last().unwrap_or(first)),
            (None, None, None) => uneven_edges(&positions, smallest),
        };
        let is_binned = timing.ignore_time || period.or(usual).is_some();
        let mut calendar =
            Self { sample, moments: vec![0.0; edges.len() - 1], edges, extent, slack, is_binned };
        for position in positions {
            let period = calendar.period_of(position);
            calendar.moments[period] += 1.0;
        }
        Ok(Some(calendar))
    }

    /// One period, for rows without times from a study whose dates are known.
    pub fn of_study(sample: Moment, study: Range<f64>) -> Option<Self> {
        let edges = vec![study.start, study.end];
        (study.end - study.start).is_finite().then_some(Self {
            sample,
            edges,
            extent: study,
            slack: 0.0,
            is_binned: true,
            moments: vec![1.0],
        })
    }

    pub fn periods(&self) -> usize {
        self.moments.len()
    }

    /// The edges, without what imposed periods have beyond the study.
    pub fn covered_edges(&self) -> impl Iterator<Item = f64> {
        let Range { start, end } = self.extent;
        self.edges.iter().map(move |&edge| if self.is_binned { edge.max(start).min(end) } else { edge })
    }

    /// The period that holds a position, or the nearest.
    pub fn period_of(&self, position: f64) -> usize {
        self.edges[1..self.periods()].partition_point(|&edge| edge <= position + self.slack)
    }

    /// What a period is called: its start.
    pub fn label(&self, period: usize) -> Moment {
        match self.sample {
            Moment::Time(_) => Moment::Time(Time(0).plus(self.edges[period])),
            Moment::Number(_) => Moment::Number(self.edges[period]),
        }
    }

    /// The usual length of a period, if there are several and the moments are times.
    pub fn period_seconds(&self) -> Option<f64> {
        // The first may have taken the rest.
        let rest = self.periods() - 1;
        (rest > 0 && matches!(self.sample, Moment::Time(_)))
            .then(|| (self.edges[rest + 1] - self.edges[1]) / rest as f64)
    }
}

/// A period for each position, and others spread over the gaps.
fn uneven_edges(positions: &[f64], step: f64) -> Vec<f64> {
    let gaps = positions.windows(2).flat_map(|pair| {
        let steps = ((pair[1] - pair[0]) / step).round();
        (0..steps as usize).map(move |gap| pair[0] + (pair[1] - pair[0]) * gap as f64 / steps)
    });
    let last = positions[positions.len() - 1];
    let mut edges: Vec<_> = gaps.chain([last]).collect();
    edges.push(last + (last - edges[0]) / (edges.len() - 1) as f64);
    edges
}

/// The median step between one sensor's successive readings.
fn usual_step(rows: &[LongRow]) -> Option<f64> {
    let mut stamps: Vec<_> =
        rows.iter().filter_map(|row| Some((row.sensor, row.moment?.position()))).collect();
    stamps.sort_unstable_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
    let successive = stamps.windows(2).filter(|pair| pair[0].0 == pair[1].0 && pair[0].1 < pair[1].1);
    robust::median(successive.map(|pair| pair[1].1 - pair[0].1))
}
