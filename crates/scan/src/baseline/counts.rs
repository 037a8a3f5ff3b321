//! The baseline of counts: the simplest exact null that the table does not contradict.

use ndarray::{Array2, Axis};

use super::{
    Baseline, Context, Null,
    dealing::{Dealer, Totals},
    dispersion::Dispersed,
    field::is_smooth,
    readings,
    robust::{CLIP, mean},
    strain::Strain,
};
use crate::{Error, Model, Result, likelihood::Likelihood};

/// A null whose tables lack more than this share of variance is not widened, but given up.
const MOST_STRAIN: f64 = 1.5;
/// From this mean on, a count scatters about as a normal value does.
const BUSY: f64 = 5.0;
const FEWEST_BUSY: usize = 8;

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
        return Ok(data.exact(Totals::OfBoth));
    }
    let binary = trials && table.exposure().is_none();
    if context.textbook || table.periods() == 1 && binary {
        return Ok(data.exact(Totals::Overall));
    }

    let mut ladder = Vec::new();
    if table.periods() == 1 {
        ladder.push(Totals::Overall);
    } else {
        let steady = data.amounts.rows().into_iter().all(|row| row == data.amounts.row(0));
        ladder.extend(table.exposure().map(|_| [Totals::Overall, Totals::OfPeriods]).into_iter().flatten());
        ladder.push(Totals::OfSensors);
        ladder.extend((complete && steady && !trials).then_some(Totals::OfBoth));
    }
    let exact = ladder.into_iter().map(|totals| data.exact(totals));
    let mut strained = exact
        .filter(|exact| !data.is_too_even(exact) && !is_smooth_period(exact, context))
        .map(|exact| exact.allowing_for_strain(context));
    if let Some(baseline) = strained.find(|baseline| baseline.strain.worst() <= MOST_STRAIN) {
        return Ok(baseline);
    }

    let Dispersed { residuals, means, dispersion } =
        Dispersed::fit(&data.counts, &data.amounts, binary, context.seed.derive("residuals"));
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
    Ok(Baseline { expected: means, counted: true, unit, ..baseline }.allowing_for_strain(context))
}

fn is_smooth_period(baseline: &Baseline, context: &Context<'_>) -> bool {
    let deviations = || &baseline.excess / (&baseline.weights * baseline.likelihood.unit_variance()).sqrt();
    baseline.excess.nrows() == 1 && is_smooth(&deviations(), &context.close_pairs, context.direction)
}

impl Counts {
    fn exact(&self, totals: Totals) -> Baseline {
        let dealer = Dealer::new(&self.counts, &self.amounts, totals, self.trials);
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
            periods_learned: matches!(totals, Totals::OfPeriods | Totals::OfBoth),
            strain: Strain::default(),
            unit: 1.0,
            traits: vec![format!("independent cases, given {given}")],
        }
    }

    /// Whether the counts scatter blatantly too little, as whole-numbered readings do.
    fn is_too_even(&self, baseline: &Baseline) -> bool {
        let cells = baseline.excess.iter().zip(&baseline.expected).filter(|(_, mean)| **mean >= BUSY);
        let squares: Vec<_> = cells.map(|(excess, mean)| (excess * excess / mean).min(CLIP * CLIP)).collect();
        !self.trials && squares.len() >= FEWEST_BUSY && mean(squares) < 0.5
    }
}
