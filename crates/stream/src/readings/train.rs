//! Learns a network's readings, and measures the false alarms on blocks that were held out.

use std::ops::Range;

use ndarray::{ArrayView2, Axis, s};
use sparsense_baseline::{Baseline, BaselineSettings, FEWEST_PERIODS, Series};
use sparsense_core::{Error as CoreError, Network, Progress, Span, SparseRows};

use super::{
    calibration::HeldOutScores,
    health::Runs,
    model::ShiftModel,
    rounds::Rounds,
    shapes::{StepPatterns, neighbourhoods},
    volatility::Volatility,
    windows::LONGEST_WINDOW,
};
use crate::{Error, Recording, Result};

/// Each block is scored by a baseline fitted to the other three. More would cost more fits, and shorten the windows tested.
const BLOCKS: usize = 4;
/// Events can hide lesser ones, so the search for them is repeated, this many times at most.
const MOST_PASSES: usize = 3;
/// Sensors that a remark lists by name.
const MOST_LISTED: usize = 5;

/// What the detector for readings looks for, besides steps on single sensors and broken relations.
#[derive(Clone, Copy, Debug, Default)]
pub struct ShiftSettings<'a> {
    /// Patterns that may step together, a row each, in units of each sensor's spread. By default they are
    /// the network's neighbourhoods of every size.
    pub shapes: Option<&'a SparseRows>,
    /// Example events, a row each, as changes in the readings' own units. They get half of the prior.
    pub examples: Option<ArrayView2<'a, f64>>,
}

impl ShiftSettings<'_> {
    /// Trains on unlabelled readings, which may hold a few events.
    pub fn train(
        &self,
        recording: &Recording,
        network: &Network,
        progress: &dyn Progress,
    ) -> Result<ShiftModel> {
        let sensors = network.sensors.count();
        let columns = [
            Some(recording.sensors()),
            self.shapes.map(SparseRows::columns),
            self.examples.map(|rows| rows.ncols()),
        ];
        columns
            .into_iter()
            .flatten()
            .try_for_each(|found| CoreError::check_count("sensors", sensors, found))?;
        let is_finite = self.examples.is_none_or(|rows| rows.iter().all(|value| value.is_finite()));
        CoreError::check_consistent("examples, which must be finite", is_finite)?;
        let mut rounds = Rounds::of(recording)?;
        let (count, period_s) = (rounds.periods.len(), rounds.grid.length.seconds());
        if count < BLOCKS * FEWEST_PERIODS {
            return Err(Error::TooFewRounds { rounds: count, needed: BLOCKS * FEWEST_PERIODS, period_s });
        }
        let metric = network.metric();
        let neighbours = sparsense_baseline::neighbours(&metric);
        let settings = BaselineSettings {
            period_seconds: Some(period_s),
            neighbours: Some(&neighbours),
            ..Default::default()
        };
        let tiers = self.shapes.map_or_else(|| neighbourhoods(&metric), |shapes| vec![shapes.clone()]);
        // A level is known only as well as the recording shows it, so a longer window would add little.
        let longest_window = count.min(LONGEST_WINDOW as usize) as u32;
        let longest_runs = Runs::longest(rounds.values.view());

        let (mut events, mut passes) = (Vec::<Range<usize>>::new(), 0);
        let held_out = loop {
            let restarts: Vec<i64> =
                events.iter().filter_map(|event| rounds.periods.get(event.end)).copied().collect();
            let mut held_out = HeldOutScores::default();
            progress.begin("held-out readings", count as u64);
            for block in (0..BLOCKS).map(|block| block * count / BLOCKS..(block + 1) * count / BLOCKS) {
                let (baseline, volatility) = fit_without(rounds.series(), &block, &settings)?;
                let series = Series {
                    values: rounds.values.slice(s![block.clone(), ..]),
                    periods: &rounds.periods[block],
                };
                held_out.add(
                    (&baseline, volatility, &self.shapes_for(&baseline, &tiers)),
                    series,
                    longest_window,
                    &restarts,
                    progress,
                )?;
            }
            let found = held_out.events();
            passes += 1;
            // More than a quarter of a recording is not a few events.
            let left_out: usize = events.iter().chain(&found).map(Range::len).sum();
            if found.is_empty() || passes == MOST_PASSES || BLOCKS * left_out > count {
                break held_out;
            }
            found.iter().for_each(|event| rounds.values.slice_mut(s![event.clone(), ..]).fill(f64::NAN));
            events.extend(found);
        };
        let (baseline, volatility) = fit_without(rounds.series(), &(0..0), &settings)?;
        let inflation = held_out.inflation();
        let quiet = (0..count).filter(|round| !events.iter().any(|event| event.contains(round))).count();
        describe(&baseline, &rounds, &events, network, progress);
        Ok(ShiftModel {
            grid: rounds.grid,
            shapes: self.shapes_for(&baseline, &tiers),
            baseline,
            volatility,
            background: held_out.background(&inflation, quiet as f64 * period_s, events.len()),
            inflation,
            longest_window,
            variance: held_out.variance(),
            longest_runs,
            gap_seconds: recording.gap_seconds().max(2.0 * period_s),
        })
    }

    fn shapes_for(&self, baseline: &Baseline, tiers: &[SparseRows]) -> StepPatterns {
        let standardised = |rows: ArrayView2<'_, f64>| {
            SparseRows::from_dense((&rows / &ndarray::aview1(baseline.scales())).view())
        };
        StepPatterns::new(baseline, tiers, self.examples.map(standardised).as_ref())
    }
}

fn fit_without(
    series: Series<'_>,
    block: &Range<usize>,
    settings: &BaselineSettings<'_>,
) -> Result<(Baseline, Volatility)> {
    let rows: Vec<usize> = (0..block.start).chain(block.end..series.periods.len()).collect();
    let periods: Vec<i64> = rows.iter().map(|&row| series.periods[row]).collect();
    let values = series.values.select(Axis(0), &rows);
    let series = Series { values: values.view(), periods: &periods };
    let baseline = Baseline::fit(series, settings)?;
    Volatility::fit(&baseline, series).map(|volatility| (baseline, volatility))
}

fn describe(
    baseline: &Baseline,
    rounds: &Rounds,
    events: &[Range<usize>],
    network: &Network,
    progress: &dyn Progress,
) {
    let list = |items: Vec<String>| {
        let more = items.len().checked_sub(MOST_LISTED + 1).map(|more| format!(" and {} more", more + 1));
        items[..items.len().min(MOST_LISTED)].join(", ") + &more.unwrap_or_default()
    };
    let traits = Some(baseline.traits()).filter(|traits| !traits.is_empty());
    let traits = traits.map_or("independent noise".into(), |traits| traits.join(", "));
    let (count, period) = (rounds.periods.len(), Span::describe(rounds.grid.length.seconds()));
    progress.remark(&format!("{count} rounds of readings, {period} apart, show {traits}"));
    let mut starts: Vec<_> = events.iter().map(|event| rounds.times[event.start]).collect();
    starts.sort_unstable();
    starts.dedup();
    if !starts.is_empty() {
        let starts = list(starts.iter().map(ToString::to_string).collect());
        progress.remark(&format!("took these for events, and left them out of the noise: {starts}"));
    }
    let ignored =
        network.sensors.ids().iter().enumerate().filter(|&(sensor, _)| !baseline.is_learned(sensor));
    let ignored: Vec<String> = ignored.map(|(_, id)| id.clone()).collect();
    if !ignored.is_empty() {
        progress.remark(&format!(
            "will ignore sensors with fewer than {FEWEST_PERIODS} readings: {}",
            list(ignored)
        ));
    }
}
