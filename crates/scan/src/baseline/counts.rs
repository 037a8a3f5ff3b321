//! The baseline of counts: the simplest exact null that the table does not contradict.

use ndarray::{Array1, Array2, Axis, Zip, s};
use rayon::prelude::*;

use super::{
    Baseline, Context, Null,
    dealing::{Dealer, Totals},
    dispersion::Dispersed,
    field::is_smooth,
    readings,
    robust::CLIP,
};
use crate::{Error, Model, Result, likelihood::Likelihood};

/// The null tables against which the real one is checked.
const CHECKS: u64 = 40;
/// A symptom this many standard deviations from theirs rejects a null.
const EVIDENCE: f64 = 3.0;
/// One period has few symptoms and little to show them with, so doubt counts for more.
const EVIDENCE_IN_ONE_PERIOD: f64 = 1.75;
/// The stretch of periods excused from the check is one in this many.
const STRETCHES: usize = 8;
/// One sensor in this many is excused from the check on correlation in time.
const EXCUSED_SENSORS: usize = 5;
/// From this mean on, a count scatters about as a normal value does.
const BUSY: f64 = 5.0;

struct Counts {
    /// Both are 0 where a cell is missing.
    counts: Array2<f64>,
    amounts: Array2<f64>,
    trials: bool,
}

pub(super) fn fit(model: Model, context: &Context<'_>) -> Result<Baseline> {
    let table = context.table;
    table.check_counts()?;
    table.check("but no population", |count, amount| count == 0.0 || amount > 0.0)?;
    let trials = model == Model::Bernoulli;
    if trials {
        let fault = "which the Bernoulli model needs to be 0 or 1, or cases among a whole number of trials";
        table.check(fault, |count, amount| count <= amount && amount.fract() == 0.0 && amount < 1e12)?;
    }
    let counts = table.values().mapv(|count| if count.is_nan() { 0.0 } else { count });
    let data = Counts { counts, amounts: table.amounts(), trials };
    let complete = table.values().iter().all(|value| !value.is_nan());
    if model == Model::Permutation {
        if table.periods() < 2 || !complete {
            return Err(Error::Needs {
                what: "the permutation model",
                needs: "several periods and no missing cells",
            });
        }
        return Ok(data.exact(Totals::OfBoth, data.dealer(Totals::OfBoth)));
    }
    let binary = trials && table.exposure().is_none();
    if context.textbook || table.periods() == 1 && binary {
        return Ok(data.exact(Totals::Overall, data.dealer(Totals::Overall)));
    }

    let dispersed = || Dispersed::fit(&data.counts, &data.amounts, binary, context.seed.derive("residuals"));
    let mut ladder = Vec::new();
    if table.periods() == 1 {
        let smooth = is_smooth(&dispersed().residuals, &context.close_pairs, context.direction);
        ladder.extend((!smooth).then_some(Totals::Overall));
    } else {
        let steady = data.amounts.rows().into_iter().all(|row| row == data.amounts.row(0));
        ladder.extend(table.exposure().map(|_| [Totals::Overall, Totals::OfPeriods]).into_iter().flatten());
        ladder.push(Totals::OfSensors);
        ladder.extend((complete && steady && !trials).then_some(Totals::OfBoth));
    }
    let mut dealers = ladder.into_iter().map(|totals| (totals, data.dealer(totals)));
    if let Some((totals, dealer)) = dealers.find(|(_, dealer)| data.is_plausible(dealer, context)) {
        return Ok(data.exact(totals, dealer));
    }

    let Dispersed { residuals, means, dispersion } = dispersed();
    let mut baseline = if table.periods() == 1 {
        readings::one_period(residuals, context)
    } else {
        readings::series(residuals, context)
    };
    let typical = data.counts.sum() / baseline.weights.sum().max(1.0);
    baseline
        .traits
        .insert(0, format!("counts with a variance {:.1} times their mean", 1.0 + dispersion * typical));
    let unit = baseline.unit * (typical + dispersion * typical * typical).sqrt();
    Ok(Baseline { expected: means, counted: true, unit, ..baseline })
}

impl Counts {
    fn dealer(&self, totals: Totals) -> Dealer {
        Dealer::new(&self.counts, &self.amounts, totals, self.trials)
    }

    fn exact(&self, totals: Totals, dealer: Dealer) -> Baseline {
        let (cases, expected) = (self.counts.sum(), dealer.expected.clone());
        let (likelihood, weights) = if self.trials && cases > 0.0 {
            // Where rates differ, a cell counts as the trials that would expect as much at the common rate.
            let total = self.amounts.sum();
            (Likelihood::Bernoulli { total, rate: cases / total }, &expected * (total / cases))
        } else {
            (Likelihood::Poisson { total: cases }, expected.clone())
        };
        let given = match totals {
            Totals::Overall => "their total",
            Totals::OfPeriods => "each period's total",
            Totals::OfSensors => "each sensor's total",
            Totals::OfBoth => "the total of each sensor and each period",
        };
        Baseline {
            model: match (totals, self.trials) {
                (Totals::OfBoth, _) => Model::Permutation,
                (_, true) => Model::Bernoulli,
                (_, false) => Model::Poisson,
            },
            likelihood,
            excess: &self.counts - &expected,
            sizes: weights.sum_axis(Axis(0)).to_vec(),
            weights,
            expected,
            null: Null::Dealt(dealer),
            counted: true,
            levels_learned: matches!(totals, Totals::OfSensors | Totals::OfBoth),
            unit: 1.0,
            traits: vec![format!("independent cases, given {given}")],
        }
    }

    /// Whether the table's symptoms are like those of the dealer's own tables.
    fn is_plausible(&self, dealer: &Dealer, context: &Context<'_>) -> bool {
        let pairs = &context.close_pairs;
        let seed = context.seed.derive("checks");
        let evidence = if self.counts.nrows() > 1 { EVIDENCE } else { EVIDENCE_IN_ONE_PERIOD };
        let null_symptoms = |check| {
            let mut counts = Array2::zeros(self.counts.dim());
            dealer.deal(&mut seed.trial(check), &mut counts);
            symptoms(&counts, &dealer.expected, pairs)
        };
        let usual: Vec<_> = (0..CHECKS).into_par_iter().map(null_symptoms).collect();
        symptoms(&self.counts, &dealer.expected, pairs).into_iter().enumerate().all(|(index, observed)| {
            let usual: Array1<f64> = usual.iter().map(|symptoms| symptoms[index]).collect();
            observed - usual.sum() / CHECKS as f64
                <= evidence * usual.std(1.0) + 1e-9 * (1.0 + observed.abs())
        })
    }
}

/// Measures that grow when a null is wrong throughout the table, and little when a few cells are unusual.
fn symptoms(counts: &Array2<f64>, expected: &Array2<f64>, pairs: &[(usize, usize)]) -> Vec<f64> {
    let deviations = |count: &f64, &mean: &f64| {
        if mean > 0.0 { ((count - mean) / mean.sqrt()).clamp(-CLIP, CLIP) } else { 0.0 }
    };
    let cells = Zip::from(counts).and(expected).map_collect(deviations);
    let scatter = cells.map_axis(Axis(1), |row| row.dot(&row));
    let empty = counts.iter().filter(|&&count| count == 0.0).count() as f64;
    // Too little scatter marks whole-numbered readings that are not counts; it must be blatant.
    let busy_cells = expected.iter().filter(|&&mean| mean >= BUSY).count() as f64;
    let evenness = f64::from(scatter.sum() < 0.5 * busy_cells);
    if counts.nrows() == 1 {
        return vec![scatter[0], empty, evenness];
    }
    let [sensors, periods] = [Axis(0), Axis(1)]
        .map(|axis| Zip::from(&counts.sum_axis(axis)).and(&expected.sum_axis(axis)).map_collect(deviations));
    // An event raises its sensors' learned levels, which makes all their other periods look alike.
    let mut echoes = (&cells.slice(s![1.., ..]) * &cells.slice(s![..-1, ..])).sum_axis(Axis(0)).to_vec();
    echoes.sort_unstable_by(f64::total_cmp);
    let echo = echoes[..echoes.len() - echoes.len() / EXCUSED_SENSORS].iter().sum();
    let by_period = [
        scatter,
        &periods * &periods,
        &periods.slice(s![1..]) * &periods.slice(s![..-1]),
        cells.map_axis(Axis(1), |row| pairs.iter().map(|&(a, b)| row[a] * row[b]).sum()),
    ];
    by_period
        .iter()
        .map(without_worst_stretch)
        .chain([echo, sensors.dot(&sensors), empty, evenness])
        .collect()
}

/// The sum over all periods but the one stretch that adds most, which may hold an event.
fn without_worst_stretch(by_period: &Array1<f64>) -> f64 {
    let stretches = by_period.windows(by_period.len().div_ceil(STRETCHES));
    by_period.sum() - stretches.into_iter().map(|stretch| stretch.sum()).fold(f64::MIN, f64::max)
}
