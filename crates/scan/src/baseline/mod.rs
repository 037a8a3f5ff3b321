//! What the table would look like with no event in it, and how to draw such tables.

mod counts;
mod dealing;
mod dispersion;
mod field;
mod levels;
mod memory;
mod readings;
mod robust;
mod strain;
mod suspects;
mod symptoms;
mod tails;
mod urns;
mod variogram;
mod warp;

use std::ops::Range;

use ndarray::{Array2, Axis, s};
use rand::seq::SliceRandom;
use sparsense_core::{Metric, Seed, TrialRng};

use self::{dealing::Dealer, readings::Process, strain::Strain};
use crate::{Direction, Exposure, Model, Result, Search, Settings, Table, likelihood::Likelihood};

/// Tables blended to give wide windows this much more variance count as smooth.
const SMOOTH_LIKENESS: f64 = 1.0;

#[derive(Debug)]
enum Null {
    Dealt(Dealer),
    /// These excesses, in any order.
    Shuffled(Vec<f64>),
    Process(Process),
}

/// A table reduced to an excess and a weight per cell, with its null.
#[derive(Debug)]
pub(crate) struct Baseline {
    pub model: Model,
    pub excess: Array2<f64>,
    /// What each cell should hold, in the table's own units.
    pub expected: Array2<f64>,
    /// Each sensor's share of the population, up to a factor.
    pub sizes: Vec<f64>,
    /// Whether the values are counts, which add up, or readings, which average.
    pub counted: bool,
    /// Whether each sensor's level comes from the table, so that no cluster can last throughout.
    pub levels_learned: bool,
    /// What a unit of excess per weight is worth in the table's units, for a normal likelihood.
    pub unit: f64,
    traits: Vec<String>,
    likelihood: Likelihood,
    weights: Array2<f64>,
    null: Null,
    /// Whether what all sensors share in a period is baseline.
    periods_learned: bool,
    strain: Strain,
}

/// What fitting needs besides the values.
struct Context<'a> {
    table: &'a Table,
    metric: &'a Metric<'a>,
    close_pairs: Vec<(usize, usize)>,
    direction: Direction,
    /// Whether to take the model on trust.
    textbook: bool,
    seed: Seed,
}

/// The model that the kind of values suggests.
fn natural_model(table: &Table) -> Model {
    let is_binary = || table.check("", |value, _| value == 0.0 || value == 1.0).is_ok();
    match table.exposure() {
        Some(Exposure::Trials) => Model::Bernoulli,
        None if is_binary() => Model::Bernoulli,
        _ if table.check_counts().is_ok() => Model::Poisson,
        _ => Model::Normal,
    }
}

impl Baseline {
    pub fn fit(table: &Table, metric: &Metric<'_>, settings: &Settings<'_>) -> Result<Self> {
        let is_kulldorffs = matches!(settings.search, Search::Circles(_)) && table.periods() == 1;
        let textbook = settings.model.is_some() || is_kulldorffs;
        let needs_pairs = !textbook || table.periods() > 1;
        let context = Context {
            table,
            metric,
            close_pairs: if needs_pairs {
                field::close_pairs(metric, table.sensors().count(), field::CLOSE)
            } else {
                Vec::new()
            },
            direction: settings.direction,
            textbook,
            seed: settings.seed.derive("baseline"),
        };
        let model = settings.model.unwrap_or_else(|| natural_model(table));
        if model != Model::Normal {
            return counts::fit(model, &context);
        }
        let given = table.amounts() * f64::from(table.exposure() == Some(Exposure::Expected));
        let fit = if table.periods() == 1 { readings::one_period } else { readings::series };
        let mut baseline = fit(&table.values() - &given, &context);
        baseline.expected += &given;
        Ok(baseline.allowing_for_strain(&context))
    }

    /// Measures the strain on the null, unless that is taken on trust, and widens the null tables by it.
    fn allowing_for_strain(mut self, context: &Context<'_>) -> Self {
        if !context.textbook {
            self.strain = Strain::measure(&self, context);
        }
        self
    }

    /// What the null allows for, in words.
    pub fn description(&self) -> String {
        let share = (100.0 * self.strain.worst()).round();
        let strain = (share > 0.0).then(|| format!("up to {share}% more variance"));
        self.traits.iter().cloned().chain(strain).collect::<Vec<_>>().join(", ")
    }

    /// Whether neighbours in a null table rise and fall together.
    pub fn is_smooth(&self) -> bool {
        self.strain.likeness > SMOOTH_LIKENESS
            || matches!(&self.null, Null::Process(process) if process.has_field())
    }

    /// The factor on a null table's excesses over this many periods.
    pub fn inflation(&self, duration: usize) -> f64 {
        (1.0 + self.strain.lasting(duration)).sqrt()
    }

    /// The factor by which correlation in time and learned levels change an interval's weights.
    pub fn precision(&self, periods: &Range<usize>) -> f64 {
        if let Null::Process(process) = &self.null { process.precision(periods.clone()) } else { 1.0 }
    }

    /// Overwrites `excess` with that of a null table.
    pub fn draw(&self, rng: &mut TrialRng, excess: &mut Array2<f64>) {
        match &self.null {
            Null::Dealt(dealer) => {
                dealer.deal(rng, excess);
                *excess -= &dealer.expected;
            }
            Null::Shuffled(pool) => {
                let mut pool = pool.clone();
                pool.shuffle(rng);
                excess.zip_mut_with(&self.weights, |excess, &weight| {
                    *excess = pool.pop_if(|_| weight > 0.0).unwrap_or(0.0);
                });
            }
            Null::Process(process) => process.draw(rng, excess),
        }
        self.strain.widen(excess, &self.weights);
    }

    /// Running totals of the weights, from which any interval's come by subtraction.
    pub fn scales(&self) -> Scales<'_> {
        Scales { baseline: self, running: running_totals(&self.weights) }
    }
}

/// Row `k` is the sum of the first `k` rows.
pub(crate) fn running_totals(cells: &Array2<f64>) -> Array2<f64> {
    let mut totals = Array2::zeros((cells.nrows() + 1, cells.ncols()));
    totals.slice_mut(s![1.., ..]).assign(cells);
    totals.accumulate_axis_inplace(Axis(0), |before, total| *total += before);
    totals
}

/// The sum of some rows, from their [`running_totals`].
pub(crate) fn total_over(running: &Array2<f64>, rows: &Range<usize>) -> Vec<f64> {
    running.row(rows.end).iter().zip(running.row(rows.start)).map(|(after, before)| after - before).collect()
}

/// The weights of any interval.
pub(crate) struct Scales<'a> {
    baseline: &'a Baseline,
    running: Array2<f64>,
}

impl Scales<'_> {
    /// The likelihood of any interval whose weights are scaled to this one's total.
    pub fn common_likelihood(&self) -> Likelihood {
        match &self.baseline.null {
            Null::Process(process) if !process.is_centred() => Likelihood::UNCENTRED,
            _ => self.baseline.likelihood,
        }
    }

    /// Each sensor's weight over `periods`, and the likelihood that scores windows there.
    pub fn over(&self, periods: &Range<usize>, precision: f64) -> (Vec<f64>, Likelihood) {
        let mut weights = total_over(&self.running, periods);
        weights.iter_mut().for_each(|weight| *weight *= precision);
        let likelihood = match &self.baseline.null {
            Null::Process(process) if process.is_centred() => {
                Likelihood::Normal { total: weights.iter().sum() }
            }
            _ => self.common_likelihood(),
        };
        (weights, likelihood)
    }
}
