//! Puts moments on a regular run of periods.

use sparsense_core::{Moment, Span, Time};
use sparsense_io::LongRow;
use sparsense_scan::Table;

use crate::{Error, Result};

const DAY: f64 = 86_400.0;
/// With this many cells for each reading, the sensors do not report at common moments.
const SCATTERED: f64 = 5.0;

/// The periods of a table.
pub(super) struct Calendar {
    /// What each period is called.
    pub labels: Vec<Moment>,
    /// Whether the periods were imposed, so that several readings may share one.
    pub binned: bool,
    /// The distinct positions, ascending, each with its period.
    rows: Vec<(f64, usize)>,
}

impl Calendar {
    /// Periods of the given length, or else as long as the smallest step between moments; steps such
    /// as months may be uneven. `None` if the records have no moments.
    pub fn of(
        records: &[LongRow],
        sensors: usize,
        period: Option<Span>,
        are_cases: bool,
    ) -> Result<Option<Self>> {
        let Some(sample) = records.first().and_then(|record| record.moment) else {
            return if records.iter().all(|record| record.moment.is_none()) {
                Ok(None)
            } else {
                Err(Error::MixedTimes)
            };
        };
        let position = |record: &LongRow| match record.moment {
            Some(moment)
                if std::mem::discriminant(&moment) == std::mem::discriminant(&sample)
                    && moment.position().is_finite() =>
            {
                Ok(moment.position())
            }
            _ => Err(Error::MixedTimes),
        };
        let mut positions = records.iter().map(position).collect::<Result<Vec<_>>>()?;
        positions.sort_unstable_by(f64::total_cmp);
        positions.dedup();
        let (first, last) = (positions[0], positions[positions.len() - 1]);
        let smallest = positions.windows(2).map(|pair| pair[1] - pair[0]).fold(f64::INFINITY, f64::min);

        let scattered =
            !are_cases && (last - first) / smallest * sensors as f64 > SCATTERED * records.len() as f64;
        let bins = match (period.map(Span::get), sample) {
            (Some(0.0), _) => return Err(Error::Needs { what: "a period", needs: "to be longer than 0" }),
            (Some(length), Moment::Time(_)) => Some((first - first.rem_euclid(length.min(DAY)), length, 0.0)),
            (Some(length), Moment::Number(_)) => Some((first, length, 0.0)),
            (None, _) => scattered.then(|| usual_step(records)).flatten().map(|length| (first, length, 0.5)),
        };
        let step = bins.map_or(smallest, |(_, length, _)| length);
        if (last - first) / step * sensors as f64 > Table::CELL_LIMIT as f64 {
            let (periods, limit) = (((last - first) / step).round(), Table::CELL_LIMIT);
            return Err(Error::TooManyPeriods { periods, sensors, limit });
        }

        let (mut starts, mut rows) = (vec![bins.map_or(first, |bins| bins.0)], Vec::new());
        for position in positions {
            let previous = starts[starts.len() - 1];
            if let Some((origin, length, rounding)) = bins {
                let row = ((position - origin) / length + rounding + 1e-9) as usize;
                starts.extend((starts.len()..=row).map(|row| origin + row as f64 * length));
            } else if position > previous {
                let steps = ((position - previous) / step).round();
                starts.extend(
                    (1..steps as usize).map(|gap| previous + (position - previous) * gap as f64 / steps),
                );
                starts.push(position);
            }
            rows.push((position, starts.len() - 1));
        }
        let label = |start| {
            if let Moment::Time(_) = sample {
                Moment::Time(Time(0).plus(start))
            } else {
                Moment::Number(start)
            }
        };
        Ok(Some(Self { labels: starts.into_iter().map(label).collect(), binned: bins.is_some(), rows }))
    }

    /// The period of one of the records' moments.
    pub fn row(&self, moment: Moment) -> usize {
        self.rows[self.rows.partition_point(|(position, _)| *position < moment.position())].1
    }

    /// The mean length of a period, if the moments are times.
    pub fn period_seconds(&self) -> Option<f64> {
        match self.labels[..] {
            [Moment::Time(first), .., Moment::Time(last)] => {
                Some(last.since(first) / (self.labels.len() - 1) as f64)
            }
            _ => None,
        }
    }
}

/// The median step between one sensor's successive readings.
fn usual_step(records: &[LongRow]) -> Option<f64> {
    let mut stamps: Vec<_> =
        records.iter().filter_map(|record| Some((record.sensor, record.moment?.position()))).collect();
    stamps.sort_unstable_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
    let successive = stamps.windows(2).filter(|pair| pair[0].0 == pair[1].0 && pair[0].1 < pair[1].1);
    let mut steps: Vec<_> = successive.map(|pair| pair[1].1 - pair[0].1).collect();
    steps.sort_unstable_by(f64::total_cmp);
    steps.get(steps.len() / 2).copied()
}
