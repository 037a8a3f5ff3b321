//! How much more the table's windows scatter than those of its null tables, away from any event.
//!
//! A null that is a little too simple cannot be rejected, yet gives p-values several times too
//! small. So null tables are widened by the misfit that the table's [`Symptoms`] show. The same
//! symptoms in null tables say how much of each is chance. The constants below were set on simulated
//! noise, to keep the level at the least cost in power.

use ndarray::{Array2, Axis};
use rayon::prelude::*;

use super::{
    Baseline, Context,
    robust::mean,
    symptoms::{DURATION_STEP, Probe, Symptoms},
};

/// The null tables against which the real one is measured.
const CHECKS: u64 = 32;
/// A symptom starts to count at this many standard errors, and counts in full one further on. One
/// period has few symptoms and little to show them with, so there doubt counts for more.
const DOUBT_OF_SCATTER: f64 = 0.5;
const DOUBT_IN_ONE_PERIOD: f64 = 0.5;
const DOUBT_OF_LIKENESS: f64 = 1.25;
const DOUBT_OF_MEMORY: f64 = 1.5;
const DOUBT_OF_OTHERS: f64 = 1.75;
/// A series has many symptoms, so chance shows one more often. Each needs this much more.
const MORE_DOUBT_IN_A_SERIES: f64 = 0.5;
/// Only likeness that chance cannot explain is corrected for its understatement, or is taken from
/// the far side, where a wide event leaves some too.
const DOUBT_OF_BLATANT: f64 = 2.5;
/// Clipped sums, with the suspects left out, show only part of a variance.
const UNDERSTATEMENT: f64 = 1.5;
/// Clumps among sparse cases have far heavier tails than their variance tells: a symptom counts for
/// this much more where a cell expects almost nothing.
const SPARSE_TAILS: f64 = 2.0;
/// Likeness reaches past the neighbours among which it is measured, to this many times their number.
const LIKENESS_REACH: f64 = 1.5;
/// Excesses sum to 0, so among fewer neighbourhoods than this a blend would narrow them.
const NEIGHBOURHOODS_TO_BLEND: f64 = 4.0;
/// A small sensor's rare case must not become a great many at its large neighbour.
const MOST_LEVERAGE: f64 = 2.0;

/// The variance that null tables lack, as a share of what they have.
#[derive(Debug, Default)]
pub(super) struct Strain {
    /// In a single cell of typical size.
    scatter: f64,
    /// In a wide window of one period, because neighbours are alike.
    pub likeness: f64,
    /// Besides those, in windows of each of some durations.
    lasting: Vec<(usize, f64)>,
    /// The factor on each cell of a null table, if there is scatter.
    widening: Option<Array2<f64>>,
    /// `(to, from, share)`: what each sensor of a null table takes from its neighbours.
    blending: Vec<(usize, usize, f64)>,
}

impl Strain {
    pub fn measure(baseline: &Baseline, context: &Context<'_>) -> Self {
        let shape @ (periods, sensors) = baseline.excess.dim();
        let probe = Probe::new(baseline, context);
        let seed = context.seed.derive("checks");
        let null_symptoms = |check| {
            let mut excess = Array2::zeros(shape);
            baseline.draw(&mut seed.trial(check), &mut excess);
            probe.symptoms(excess)
        };
        let usual: Vec<_> = (0..CHECKS).into_par_iter().map(null_symptoms).collect();
        let real = probe.symptoms(baseline.excess.clone());
        let beyond_chance = |doubt: f64, symptom: &dyn Fn(&[Symptoms]) -> f64| {
            let middle = mean(usual.iter().map(|table| symptom(table)));
            let error = mean(usual.iter().map(|table| (symptom(table) - middle).powi(2))).sqrt();
            let gap = symptom(&real) - middle;
            let doubt = doubt + if periods > 1 { MORE_DOUBT_IN_A_SERIES } else { 0.0 };
            if gap > 1e-9 { gap * (gap / error - doubt).clamp(0.0, 1.0) } else { 0.0 }
        };

        // Readings are scaled by their own scatter, so only cases can have too much.
        let of_cases = probe.one_case();
        let typical = probe.variance.pow2().sum() / probe.variance.sum().max(f64::MIN_POSITIVE);
        let tails = of_cases * SPARSE_TAILS / (1.0 + typical);
        let scatter =
            of_cases * (UNDERSTATEMENT + tails) * beyond_chance(DOUBT_OF_SCATTER, &|table| table[0].sensors);
        let degree = 2.0 * probe.pairs.len() as f64 / sensors as f64;
        let reach = (LIKENESS_REACH * degree).min(1.0 + sensors as f64 / 6.0);
        let doubt = if periods > 1 { DOUBT_OF_LIKENESS } else { DOUBT_IN_ONE_PERIOD };
        let neighbours = |table: &[Symptoms]| table[0].neighbours;
        let blatant = (UNDERSTATEMENT - 1.0) * beyond_chance(DOUBT_OF_BLATANT, &neighbours);
        let far_side = beyond_chance(DOUBT_OF_BLATANT, &|table| table[0].far_side);
        let alike = reach * (1.0 + tails) * far_side.max(beyond_chance(doubt, &neighbours) + blatant);
        let likeness = if sensors as f64 >= NEIGHBOURHOODS_TO_BLEND * degree { alike } else { 0.0 };

        // Correlation adds up, so what a short window lacks, a longer one lacks too.
        let [mut in_time, mut in_space] = [0.0_f64, alike - likeness];
        let lack_at = |(rung, duration): (usize, usize)| {
            if rung > 0 {
                let memory = |table: &[Symptoms]| table[rung].sensors - of_cases * table[0].sensors;
                in_time = in_time.max(UNDERSTATEMENT * beyond_chance(DOUBT_OF_MEMORY, &memory));
                let neighbours = reach * beyond_chance(DOUBT_OF_OTHERS, &|table| table[rung].neighbours);
                in_space = in_space.max(neighbours - likeness);
            }
            // The largest windows hold half the network.
            let network = beyond_chance(DOUBT_OF_OTHERS, &|table| table[rung].network) / 2.0;
            in_space = in_space.max(network - likeness);
            (duration, in_time + in_space)
        };
        let lasting = probe.durations().enumerate().map(lack_at).collect();
        // As in a negative binomial, the share that a cell lacks grows with its size.
        let widen = |variance: f64| (1.0 + scatter * variance / typical).sqrt();
        Self {
            scatter,
            likeness,
            lasting,
            widening: (scatter > 0.0).then(|| probe.variance.mapv(widen)),
            blending: if likeness > 0.0 { blending(&probe, degree, likeness) } else { Vec::new() },
        }
    }

    /// Gives a null table the scatter and the likeness that it lacks. Holes have no `weights`.
    pub fn widen(&self, excess: &mut Array2<f64>, weights: &Array2<f64>) {
        if let Some(widening) = &self.widening {
            *excess *= widening;
        }
        if self.blending.is_empty() {
            return;
        }
        for (mut row, weights) in excess.rows_mut().into_iter().zip(weights.rows()) {
            let own = row.to_vec();
            self.blending.iter().for_each(|&(to, from, share)| row[to] += share * own[from]);
            row.zip_mut_with(&weights, |excess, &weight| *excess *= f64::from(weight > 0.0));
        }
    }

    /// The share that widened tables still lack in windows of this duration.
    pub fn lasting(&self, duration: usize) -> f64 {
        // The nearest rung, by ratio.
        let is_reached = |&&(rung, _): &&(usize, f64)| rung * rung <= duration * duration * DURATION_STEP;
        self.lasting.iter().rfind(is_reached).map_or(0.0, |&(_, share)| share)
    }

    /// The most that any window lacks.
    pub fn worst(&self) -> f64 {
        self.scatter + self.likeness + self.lasting.last().map_or(0.0, |&(_, share)| share)
    }
}

/// A moving average over close pairs that adds `likeness` to the variance of a wide window, and
/// hardly anything to that of one sensor.
fn blending(probe: &Probe<'_>, degree: f64, likeness: f64) -> Vec<(usize, usize, f64)> {
    let deviations = probe.variance.sum_axis(Axis(0)).sqrt();
    let share = ((1.0 + likeness).sqrt() - 1.0) / degree;
    let link = |(to, from): (usize, usize)| {
        (to, from, share * (deviations[to] / deviations[from]).min(MOST_LEVERAGE))
    };
    probe.pairs.iter().flat_map(|&(a, b)| [(a, b), (b, a)]).map(link).collect()
}
