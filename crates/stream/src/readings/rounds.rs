//! Gathers readings that come at their own times into rounds, with at most one value for each sensor.

use std::f64::consts::TAU;

use ndarray::Array2;
use serde::{Deserialize, Serialize};
use sparsense_baseline::Series;
use sparsense_core::{
    Observation, Signal, Time, memory,
    robust::{mean, median},
};

use crate::{Error, Recording, Result};

/// The finite value of a reading.
pub(super) fn value_of(observation: &Observation) -> Option<f64> {
    if let Signal::Reading(value) = observation.signal { value.is_finite().then_some(value) } else { None }
}

/// Cuts time into periods.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Grid {
    /// Where a period starts.
    pub origin: Time,
    pub length: Time,
    /// Whether no sensor reports twice in a period, so that a round is over once all have reported.
    pub is_synchronous: bool,
}

impl Grid {
    /// Periods as long as the typical sensor's typical interval, which start when fewest readings come.
    fn of(recording: &Recording) -> Result<Self> {
        let (observations, sensors) = (recording.observations(), recording.sensors());
        let (mut last, mut intervals) = (vec![None; sensors], vec![Vec::new(); sensors]);
        for &Observation { sensor, time, .. } in observations {
            let before: Option<Time> = last[sensor as usize].replace(time);
            intervals[sensor as usize].extend(before.map(|before| (time.0 - before.0) as f64));
        }
        let too_short = Error::TooShort { messages: observations.len(), seconds: recording.live_seconds() };
        let length = usual_interval(&intervals).ok_or(too_short)?;
        let (mut sin, mut cos) = (0.0, 0.0);
        for together in observations.chunk_by(|a, b| a.time == b.time) {
            let angle = TAU * together[0].time.0.rem_euclid(length) as f64 / length as f64;
            sin += together.len() as f64 * angle.sin();
            cos += together.len() as f64 * angle.cos();
        }
        let busiest = (sin.atan2(cos) / TAU * length as f64).round() as i64;
        Ok(Self { origin: Time(busiest - length / 2), length: Time(length), is_synchronous: true })
    }

    pub fn is_valid(&self) -> bool {
        self.length.0 > 0 && self.origin.0.unsigned_abs() <= self.length.0.unsigned_abs()
    }

    #[inline]
    pub fn period(&self, time: Time) -> i64 {
        time.0.saturating_sub(self.origin.0).div_euclid(self.length.0)
    }
}

/// The typical sensor's typical interval, in ticks. An error in it would make sensors slip from round to
/// round, so jitter is averaged out, and a round number is preferred if the data allow one.
fn usual_interval(intervals: &[Vec<f64>]) -> Option<i64> {
    let typical = median(intervals.iter().filter_map(|own| median(own.iter().copied())))?;
    let near =
        || intervals.iter().flatten().copied().filter(|interval| (interval / typical - 1.0).abs() < 0.25);
    let count = near().count() as f64;
    let exact = if count > 0.0 { mean(near()) } else { typical };
    let standard_error = (mean(near().map(|interval| (interval - exact).powi(2))) / count).sqrt();
    let unit = 10_f64.powf(exact.log10().floor() - 2.0);
    let round = (exact / unit).round() * unit;
    Some((if (round - exact).abs() <= 3.0 * standard_error { round } else { exact }.round() as i64).max(1))
}

/// The readings of the round that is open. A sensor that reports more than once counts by its mean.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Round {
    /// Its period, and the times of its first and last reading, once it has one.
    span: Option<RoundSpan>,
    /// The period of the round before it.
    closed: Option<i64>,
    /// Each sensor's sum and count.
    sums: Vec<(f64, u32)>,
    /// The sensors that are still expected, and their number.
    awaited: Vec<bool>,
    missing: usize,
}

/// When a round took place.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct RoundSpan {
    pub period: i64,
    pub first: Time,
    pub last: Time,
}

impl Round {
    pub fn new(sensors: usize) -> Self {
        Self {
            span: None,
            closed: None,
            sums: vec![(0.0, 0); sensors],
            awaited: vec![true; sensors],
            missing: sensors,
        }
    }

    pub fn fits(&self, sensors: usize) -> bool {
        [self.sums.len(), self.awaited.len()] == [sensors; 2]
            && self.missing == self.awaited.iter().filter(|&&awaited| awaited).count()
    }

    /// Whether it must be closed before a reading of this period is added.
    pub fn ends_before(&self, period: i64) -> bool {
        self.span.is_some_and(|span| span.period < period)
    }

    /// Adds a reading, and says whether it was the last that was awaited. One whose own round has been
    /// closed counts in the next.
    #[inline]
    pub fn add(&mut self, period: i64, time: Time, sensor: usize, value: f64) -> bool {
        let open = self.closed.map_or(period, |closed| period.max(closed.saturating_add(1)));
        self.span.get_or_insert(RoundSpan { period: open, first: time, last: time }).last = time;
        let (sum, count) = &mut self.sums[sensor];
        (*sum, *count) = (*sum + value, count.saturating_add(1));
        let was_awaited = period == open && std::mem::take(&mut self.awaited[sensor]);
        self.missing -= usize::from(was_awaited);
        was_awaited && self.missing == 0
    }

    /// Closes it, unless it is empty, and leaves each sensor's value or NaN in `values`.
    pub fn close(&mut self, values: &mut Vec<f64>) -> Option<RoundSpan> {
        let span = self.span.take()?;
        self.closed = Some(span.period);
        values.clear();
        values.extend(self.sums.iter_mut().map(std::mem::take).map(|(sum, count)| sum / f64::from(count)));
        Some(span)
    }

    /// Says which sensors the next round waits for.
    pub fn await_only(&mut self, is_alive: impl Fn(usize) -> bool) {
        self.awaited.iter_mut().enumerate().for_each(|(sensor, awaited)| *awaited = is_alive(sensor));
        self.missing = self.awaited.iter().filter(|&&awaited| awaited).count();
    }
}

/// All the rounds of a recording.
pub(super) struct Rounds {
    pub grid: Grid,
    /// A row for each round and a column for each sensor.
    pub values: Array2<f64>,
    pub periods: Vec<i64>,
    pub times: Vec<Time>,
}

impl Rounds {
    pub fn of(recording: &Recording) -> Result<Self> {
        let (mut grid, sensors) = (Grid::of(recording)?, recording.sensors());
        let (mut cells, mut periods, mut times) = (Vec::new(), Vec::new(), Vec::new());
        let (mut round, mut values, cuts) = (Round::new(sensors), Vec::new(), grid);
        for readings in recording
            .observations()
            .chunk_by(|a, b| a.time == b.time || cuts.period(a.time) == cuts.period(b.time))
        {
            let period = grid.period(readings[0].time);
            for (reading, value) in readings.iter().filter_map(|reading| Some((reading, value_of(reading)?)))
            {
                grid.is_synchronous &= round.sums[reading.sensor as usize].1 == 0;
                round.add(period, reading.time, reading.sensor as usize, value);
            }
            let Some(span) = round.close(&mut values) else { continue };
            memory::reserve(&mut cells, sensors)?;
            cells.extend_from_slice(&values);
            periods.push(span.period);
            times.push(span.first);
        }
        let values =
            Array2::from_shape_vec((periods.len(), sensors), cells).expect("each round has every sensor");
        Ok(Self { grid, values, periods, times })
    }

    pub fn series(&self) -> Series<'_> {
        Series { values: self.values.view(), periods: &self.periods }
    }
}
