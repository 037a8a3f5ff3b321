//! Example events: whether they carry noise, and their sparse form.

use std::str::FromStr;

use ndarray::{ArrayView2, Axis, parallel::prelude::*};
use sparsense_core::{Error, Result, SparseRows};
use sparsense_models::noise::{Noise, NoiseKind};

/// Signals below this share of their example's largest are dropped.
const NEGLIGIBLE: f64 = 0.02;

/// What example events hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExampleKind {
    /// The signals themselves, as a simulator gives them.
    Clean,
    /// Readings of events, with the noise on them.
    Noisy,
}

impl FromStr for ExampleKind {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text {
            "clean" => Ok(Self::Clean),
            "noisy" => Ok(Self::Noisy),
            _ => Err(Error::Unreadable { text: text.into(), expected: "clean or noisy" }),
        }
    }
}

impl ExampleKind {
    /// Examples are clean if the noise could not have produced them: they hold values that it never
    /// does, or many of their rows or columns are far quieter than noise alone.
    pub fn of(examples: ArrayView2<'_, f64>, noise: &Noise) -> Self {
        /// Of a normal variable's values, this share lies within a quarter deviation of the mean.
        const NEAR_ZERO: f64 = 0.1974;
        /// Noise is as unlikely as this, on a log scale, in under 1% of lines.
        const LEAST_LOG_RATIO: f64 = 5.0;
        /// The shares of rows and of columns that must be so quiet. A few columns may be dead sensors.
        const QUIET_SHARES: [f64; 2] = [0.02, 0.1];
        /// Noise this rare, with this few false picks in a row, cannot be told from none and does no harm.
        const SLIGHT_CHANCE: f64 = 0.01;
        const FEW_FALSE_PICKS: f64 = 15.0;

        let kind = noise.kind();
        let possible = |&value: &f64| {
            value.is_nan() || kind.allows(value) && (kind != NoiseKind::Poisson || value.fract() == 0.0)
        };
        if !examples.iter().all(possible) {
            return Self::Clean;
        }
        let loud_chance = |sensor| match kind {
            NoiseKind::Binary => noise.level(sensor),
            NoiseKind::Gaussian => 1.0 - NEAR_ZERO,
            NoiseKind::Poisson => -(-noise.level(sensor)).exp_m1(),
        };
        let chances: Vec<_> = (0..examples.ncols()).map(loud_chance).collect();
        if chances.iter().sum::<f64>() <= FEW_FALSE_PICKS.min(SLIGHT_CHANCE * chances.len() as f64) {
            return Self::Clean;
        }
        // Each row and column counts its readings, those that are loud, and those that noise would make loud.
        let (mut rows, mut columns) = (vec![[0.0; 3]; examples.nrows()], vec![[0.0; 3]; examples.ncols()]);
        for ((row, sensor), value) in examples.indexed_iter().filter(|(_, value)| !value.is_nan()) {
            let floor = if kind == NoiseKind::Gaussian { noise.level(sensor) / 4.0 } else { 0.0 };
            for tally in [&mut rows[row], &mut columns[sensor]] {
                *tally =
                    [tally[0] + 1.0, tally[1] + f64::from(value.abs() > floor), tally[2] + chances[sensor]];
            }
        }
        let too_quiet = |&&[all, loud, expected]: &&[f64; 3]| {
            let term =
                |found: f64, expected: f64| if found > 0.0 { found * (found / expected).ln() } else { 0.0 };
            loud < expected && term(loud, expected) + term(all - loud, all - expected) > LEAST_LOG_RATIO
        };
        let many = |lines: &[[f64; 3]], share: f64| {
            lines.iter().filter(too_quiet).count() as f64 > share * lines.len() as f64
        };
        if many(&rows, QUIET_SHARES[0]) || many(&columns, QUIET_SHARES[1]) {
            Self::Clean
        } else {
            Self::Noisy
        }
    }
}

/// Examples to learn from.
pub(super) struct TrainingSet<'a> {
    /// The signals of clean examples, or the readings of noisy ones. There is at least one row.
    pub rows: SparseRows,
    pub kind: ExampleKind,
    /// The noise that the shapes are to be seen through.
    pub noise: &'a Noise,
}

impl<'a> TrainingSet<'a> {
    /// Checks the examples, and drops clean ones that have no signal.
    pub fn new(examples: ArrayView2<'_, f64>, kind: ExampleKind, noise: &'a Noise) -> Result<Self> {
        check(examples, kind, noise.kind())?;
        let rows = match kind {
            ExampleKind::Clean => signals(examples),
            ExampleKind::Noisy => readings(examples, noise),
        };
        Error::check_any("example with an active sensor", rows.rows())?;
        Ok(Self { rows, kind, noise })
    }

    /// Some of the examples.
    pub fn select<'r>(&self, rows: impl IntoIterator<Item = &'r usize>) -> Self {
        let rows = rows.into_iter().map(|&row| self.rows.entries(row));
        Self { rows: SparseRows::from_rows(self.rows.columns(), rows), ..*self }
    }

    /// What a sensor holds on average where it has no signal.
    pub fn floor(&self, sensor: usize) -> f64 {
        if self.kind == ExampleKind::Clean { 0.0 } else { self.noise.mean(sensor) }
    }

    /// The signal that raises a sensor's mean by 1, or 0 if none moves it.
    pub fn unit(&self, sensor: usize) -> f64 {
        match (self.kind, self.noise.kind()) {
            (ExampleKind::Noisy, NoiseKind::Binary) => {
                let gain = self.noise.mean_with(sensor, 1.0) - self.noise.mean(sensor);
                if gain > 0.0 { gain.recip() } else { 0.0 }
            }
            _ => 1.0,
        }
    }

    /// Each sensor's mean of `term(value)` over the examples. The term of 0 must be 0.
    pub fn means_of(&self, term: impl Fn(f64) -> f64) -> Vec<f64> {
        let (mut means, share) = (vec![0.0; self.rows.columns()], (self.rows.rows() as f64).recip());
        self.rows.triplets().for_each(|(_, sensor, value)| means[sensor] += share * term(value));
        means
    }
}

/// Fails on a value that is neither missing nor possible for such examples.
fn check(examples: ArrayView2<'_, f64>, kind: ExampleKind, noise: NoiseKind) -> Result<()> {
    let possible = |value: f64| match (kind, noise) {
        (ExampleKind::Clean, NoiseKind::Binary) => (0.0..=1.0).contains(&value),
        _ => noise.allows(value),
    };
    match examples.indexed_iter().find(|(_, value)| !value.is_nan() && !possible(**value)) {
        Some(((row, sensor), &value)) => {
            Err(Error::InSnapshot { row, cause: Box::new(Error::Reading { sensor, value }) })
        }
        None => Ok(()),
    }
}

/// The signals of the clean examples that have any. A missing value is no signal.
fn signals(examples: ArrayView2<'_, f64>) -> SparseRows {
    let sparse = |example: ndarray::ArrayView1<'_, f64>| {
        let least = NEGLIGIBLE * example.fold(0.0, |most, value| value.abs().max(most));
        example.iter().copied().enumerate().filter(|(_, value)| value.abs() > least).collect::<Vec<_>>()
    };
    let rows: Vec<_> = examples.axis_iter(Axis(0)).into_par_iter().map(sparse).collect();
    SparseRows::from_rows(examples.ncols(), rows.into_iter().filter(|row| !row.is_empty()))
}

/// The readings of noisy examples. A missing one becomes its sensor's mean over the others.
fn readings(examples: ArrayView2<'_, f64>, noise: &Noise) -> SparseRows {
    let mut totals: Vec<_> = (0..examples.ncols()).map(|sensor| (noise.mean(sensor), 1.0)).collect();
    for ((_, sensor), value) in examples.indexed_iter().filter(|(_, value)| !value.is_nan()) {
        totals[sensor] = (totals[sensor].0 + value, totals[sensor].1 + 1.0);
    }
    let filled = |(sensor, &value): (usize, &f64)| {
        (sensor, if value.is_nan() { totals[sensor].0 / totals[sensor].1 } else { value })
    };
    let rows = examples
        .outer_iter()
        .map(|row| row.into_iter().enumerate().map(filled).filter(|entry| entry.1 != 0.0));
    SparseRows::from_rows(examples.ncols(), rows)
}
