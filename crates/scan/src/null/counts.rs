//! The null of counts: which factors their mean has, how they scatter about it, and how they are scored.

use ndarray::{Array2, Axis, Zip};
use sparsense_core::{
    Exposure,
    robust::{HUBER_CLIP, REJECTION_POINT, mean},
};

use super::{
    cases::{CaseTable, CountFamily},
    chain::Hypothesis,
    conditional::ConditionalNull,
    covariance::CovarianceModel,
    cycles::strongest_cycle,
    dispersion::DispersionGrid,
    factors::{Centring, Factor},
    field::FieldLadder,
    fitted::{FitInputs, FittedNull},
    frailty::FrailtyModel,
    haar::Haar,
    posterior::{NullParameters, Posterior, share_beyond_chance},
    prior::NullPrior,
    scoring::CountScoring,
};
use crate::{
    error::{Error, Result},
    residuals::Cylinder,
    search::DETECTABLE,
    settings::Model,
    table::Table,
};

fn case_table(table: &Table, model: Model) -> CaseTable {
    let (cases, amounts) =
        (table.values().mapv(|cases| if cases.is_nan() { 0.0 } else { cases }), table.amounts());
    let family = match model {
        Model::Bernoulli if amounts.iter().all(|&trials| trials <= 1.0) => CountFamily::Binary,
        Model::Bernoulli => CountFamily::Binomial,
        _ => CountFamily::Poisson,
    };
    CaseTable { cases, amounts, family }
}

/// Fails, naming the cell, unless the values suit this model of counts.
pub(crate) fn check_counts(table: &Table, model: Model) -> Result<()> {
    table.check_counts()?;
    table.check("but no population", |cases, amount| cases == 0.0 || amount > 0.0)?;
    let fault = "which the Bernoulli model needs to be 0 or 1, or cases among a whole number of trials";
    table.check(fault, |cases, amount| {
        model != Model::Bernoulli || cases <= amount && amount.fract() == 0.0 && amount < 1e12
    })
}

/// A level for each sensor and for each period, where there are several of both.
fn two_way(shape @ (periods, sensors): (usize, usize)) -> Vec<Factor> {
    match (periods, sensors) {
        (1, _) => vec![Factor::total(shape)],
        (_, 1) => vec![Factor::sensors(shape)],
        _ => vec![Factor::sensors(shape), Factor::periods(shape)],
    }
}

/// The model that the kind of values suggests. Whole numbers that scatter far less than counts do are readings.
pub(crate) fn natural_model(table: &Table) -> Model {
    let is_too_even = || {
        let (data, shape @ (periods, sensors)) = (case_table(table, Model::Poisson), table.values().dim());
        let means = data.means(&two_way(shape), None);
        // With fewer cases expected, a cell's residual is far from normal.
        let cells = data.cases.iter().zip(&means).filter(|(_, mean)| **mean >= HUBER_CLIP.powi(2));
        let squares: Vec<_> =
            cells.map(|(cases, mean)| ((cases - mean).powi(2) / mean).min(REJECTION_POINT.powi(2))).collect();
        let left = [periods, sensors]
            .map(|count| if count > 1 { 1.0 - 1.0 / count as f64 } else { 1.0 })
            .iter()
            .product::<f64>();
        let (freedom, ratio) = (left * squares.len() as f64, mean(squares) / left);
        ratio < 0.5
            && freedom * (ratio - 1.0 - ratio.ln()) > DETECTABLE.powi(2)
            && freedom > DETECTABLE.powi(2)
    };
    match table.exposure() {
        Some(Exposure::Trials) => Model::Bernoulli,
        None if table.check("", |value, _| value == 0.0 || value == 1.0).is_ok() => Model::Bernoulli,
        _ if table.check_counts().is_err() => Model::Normal,
        None if is_too_even() => Model::Normal,
        _ => Model::Poisson,
    }
}

/// Independent cases, given their total or, in the permutation model, each sensor's and each period's.
pub(crate) fn textbook_counts(table: &Table, model: Model) -> Result<FittedNull<'static>> {
    let (mut data, shape) = (case_table(table, model), table.values().dim());
    let factors = if model == Model::Permutation {
        if shape.0 < 2 || table.values().iter().any(|value| value.is_nan()) {
            return Err(Error::Needs {
                what: "the permutation model",
                needs: "several periods and no missing cells",
            });
        }
        data.amounts.fill(1.0);
        vec![Factor::sensors(shape), Factor::periods(shape)]
    } else {
        vec![Factor::total(shape)]
    };
    let means = data.means(&factors, None);
    let exact = match model {
        Model::Permutation => ConditionalNull::permutation(&data.cases),
        _ => ConditionalNull::stratified(&data, &means, &factors[0]),
    };
    Ok(FittedNull {
        model,
        residuals: CountScoring::new(&data, &means, 0.0, false).residuals(&data, &factors),
        expected: means.clone(),
        unit: 1.0,
        traits: std::iter::once("independent cases")
            .chain(factors.iter().map(|factor| factor.name))
            .map(String::from)
            .collect(),
        is_textbook: true,
        has_field: false,
        draw: Box::new(move |rng, cells| {
            exact.draw(rng, cells);
            *cells -= &means;
        }),
    })
}

/// How a table scatters about the means of some factors.
struct Scatter {
    posterior: Posterior,
    grid: DispersionGrid,
    /// Those that the posterior takes for clusters.
    clusters: Vec<Cylinder>,
}

impl Scatter {
    /// A table that is known to be ordinary `has_events` none.
    fn fit(
        data: &CaseTable,
        factors: &[Factor],
        has_events: bool,
        space: &FieldLadder,
        inputs: &FitInputs<'_>,
    ) -> Result<Self> {
        let plain = data.means(factors, None);
        let residuals = CountScoring::new(data, &plain, 0.0, false).residuals(data, factors);
        let mut clusters = if has_events { (inputs.find_clusters)(&residuals)? } else { Vec::new() };
        let (grid, model) = (
            DispersionGrid::new(data, &plain),
            CovarianceModel::new(space, &inputs.geometry.metric, plain.nrows(), factors),
        );
        let hypothesis = |clusters: &[Cylinder]| {
            let means = data.means_with(clusters, factors, &plain);
            let (log_densities, attenuations) = grid.evaluate(data, &means, factors);
            let best = (0..2 * log_densities.len())
                .max_by(|a, b| log_densities[a / 2][a % 2].total_cmp(&log_densities[b / 2][b % 2]));
            let (dispersion, is_heavy) = best.map_or((0.0, false), |best| (grid.at(best / 2), best % 2 == 1));
            let summary = model
                .summarise(&CountScoring::new(data, &means, dispersion, is_heavy).standardised(&data.cases));
            let against = CountScoring::new(data, &plain, dispersion, is_heavy);
            let strength = |cluster: &Cylinder| against.strength(&data.cases, cluster);
            Hypothesis {
                log_densities,
                attenuations,
                summary,
                strengths: clusters.iter().map(strength).collect(),
            }
        };
        let posterior = Posterior::fit(&model, &clusters, hypothesis, NullPrior::COUNT_SERIES, inputs);
        clusters.truncate(posterior.median(|each| each.clusters));
        Ok(Self { posterior, grid, clusters })
    }

    fn is_independent(&self) -> bool {
        self.posterior.favours(NullParameters::is_independent)
    }
}

/// The factors of the mean, but that the periods' may turn out not to be needed.
fn choose_factors(data: &CaseTable, space: &FieldLadder, inputs: &FitInputs<'_>) -> Result<Vec<Factor>> {
    let shape @ (periods, sensors) = data.cases.dim();
    let mut factors = two_way(shape);
    if periods == 1 {
        return Ok(factors);
    }
    let mut cycles: Vec<Factor> = Vec::new();
    // A day, a week and a year are all the cycles that there can be.
    while cycles.len() < 3 {
        let means = data.means(&factors, None);
        let Some(cycle) = strongest_cycle(inputs.table, &(&data.cases - &means), &data.variances(&means))
        else {
            break;
        };
        cycles.push(cycle);
        factors = cycles.iter().cloned().chain((sensors > 1).then(|| Factor::periods(shape))).collect();
    }
    // What the user supplies sets each sensor's level, unless sensors stray from it all over the network.
    if inputs.table.exposure().is_some() && cycles.is_empty() && inputs.baseline.is_none() && sensors > 1 {
        let totals = [Factor::total((1, sensors))];
        if Scatter::fit(&data.pooled(), &totals, true, space, inputs)?.is_independent() {
            factors.remove(0);
        }
    }
    Ok(factors)
}

/// Whether the periods' totals are those of independent cases with these means, on every time scale.
fn is_steady(data: &CaseTable, means: &Array2<f64>) -> bool {
    let [excess, variances] =
        [&data.cases - means, data.variances(means)].map(|cells| cells.sum_axis(Axis(1)));
    let deviations =
        Zip::from(&excess).and(&variances).map_collect(|excess, variance| excess / variance.sqrt().max(1e-9));
    let haar = Haar::new(deviations.len());
    let energies = haar.energies(&mut deviations.to_vec(), 1);
    // A needless factor costs little, so two standard errors at any level are enough to keep it.
    energies.iter().zip(&haar.counts).all(|(energy, count)| *energy <= count + 2.0 * (2.0 * count).sqrt())
}

/// The exact null of independent cases under these factors, where one can be drawn.
fn conditional_null(
    data: &CaseTable,
    means: &Array2<f64>,
    factors: &[Factor],
    finest: &Factor,
) -> Option<ConditionalNull> {
    let amounts = &data.amounts;
    let is_two_way = factors.len() == 2 && factors[0].levels == amounts.ncols() && factors[1].is_periods();
    match data.has_trials() {
        true => (factors.len() == 1).then(|| ConditionalNull::stratified(data, means, finest)),
        false if is_two_way && amounts.rows().into_iter().all(|row| row == amounts.row(0)) => {
            Some(ConditionalNull::permutation(&data.cases))
        }
        false => Some(ConditionalNull::stratified(data, means, finest)),
    }
}

/// The table without the cases of its clusters that are beyond chance.
fn thinned(
    mut data: CaseTable,
    clusters: &[Cylinder],
    factors: &[Factor],
    score: &dyn Fn(&CaseTable, &Array2<f64>) -> CountScoring,
) -> CaseTable {
    // The means fall as the cases go, and so show more of them to be beyond chance.
    for _ in 0..3 * clusters.len().min(1) {
        let means = data.means(factors, None);
        let scoring = score(&data, &means);
        for cluster in clusters {
            let share = share_beyond_chance(cluster, scoring.strength(&data.cases, cluster));
            cluster
                .cells()
                .for_each(|cell| data.cases[cell] -= (share * (data.cases[cell] - means[cell])).trunc());
        }
    }
    data
}

/// The fitted null of a table of counts.
pub(crate) fn fit_counts(model: Model, inputs: &FitInputs<'_>) -> Result<FittedNull<'static>> {
    let data = case_table(inputs.table, model);
    let shape @ (periods, sensors) = data.cases.dim();
    // One value of 0 or 1 from each sensor cannot tell a field from a cluster.
    if data.cases.sum() == 0.0 || periods == 1 && data.family == CountFamily::Binary {
        return textbook_counts(inputs.table, model);
    }
    let present = (0..sensors).filter(|&sensor| data.amounts.column(sensor).sum() > 0.0);
    let space = FieldLadder::new(inputs.geometry, present.collect());
    let fitted_with = choose_factors(&data, &space, inputs)?;
    let scatter = match inputs.learning_rows() {
        Some(rows) => {
            let factors: Vec<_> = fitted_with.iter().map(|factor| factor.restricted(rows.clone())).collect();
            Scatter::fit(&data.rows(rows), &factors, false, &space, inputs)?
        }
        None => Scatter::fit(&data, &fitted_with, true, &space, inputs)?,
    };
    let mut factors: Vec<_> = fitted_with.iter().filter(|factor| !factor.is_periods()).cloned().collect();
    factors.extend(factors.is_empty().then(|| Factor::total(shape)));
    let is_needless =
        || is_steady(&data, &data.means_with(&scatter.clusters, &factors, &data.means(&factors, None)));
    if !(scatter.is_independent() && is_needless()) {
        factors = fitted_with.clone();
    }

    let (is_independent, Scatter { posterior, grid, clusters }) = (scatter.is_independent(), scatter);
    let dispersion = grid.at(posterior.median(|each| each.dispersion));
    let score = |data: &CaseTable, means: &Array2<f64>| {
        CountScoring::new(data, means, dispersion, posterior.favours(|each| each.is_heavy))
    };
    let expected = data.means(&factors, inputs.baseline.as_ref());
    let (mut beyond, data) = (
        data.cases.clone(),
        thinned(data, if inputs.keeps_totals { &[] } else { &clusters }, &factors, &score),
    );
    let means = data.means(&factors, None);
    let scoring = score(&data, &means);
    let centring = Centring::new(&factors, scoring.weights.clone(), inputs.baseline.clone());
    let mut residuals = scoring.residuals(&data, &factors);
    scoring.apply(&mut beyond);
    beyond -= &residuals.excess;
    centring.apply(&mut residuals.excess);
    // Null tables are given the table's own scatter, which makes the p-value less a matter of the dispersion drawn.
    let energy = (dispersion > 0.0 && inputs.baseline.is_none()).then(|| scoring.energy(&residuals.excess));
    residuals.excess += &beyond;

    let finest = factors.iter().max_by_key(|factor| factor.levels).expect("there is a factor");
    let exact = conditional_null(&data, &means, &factors, finest);
    let frailty = FrailtyModel::new(&data, &means, finest, space, &fitted_with);
    let scatter = match dispersion > 0.0 {
        true => Some(format!(
            "counts with {:.1} times the variance of independent cases",
            data.variances(&means).sum() / scoring.weights.sum()
        )),
        false => is_independent.then(|| "independent cases".into()),
    };
    let mut traits: Vec<_> = scatter
        .into_iter()
        .chain(factors.iter().map(|factor| factor.name.into()))
        .chain(posterior.traits())
        .collect();
    traits.dedup();
    // Chances that were fitted to a table's own trials vary less than the true ones, by one trial for each level.
    let fitted = factors.iter().map(|factor| factor.levels).sum::<usize>() as f64 / data.amounts.sum();
    let correction = if data.has_trials() { (1.0 - fitted.min(0.5)).sqrt().recip() } else { 1.0 };
    let is_permutation = is_independent && matches!(exact, Some(ConditionalNull::Permutation { .. }));
    Ok(FittedNull {
        model: if is_permutation { Model::Permutation } else { model },
        residuals,
        expected,
        unit: 1.0,
        traits,
        is_textbook: is_independent && inputs.baseline.is_none(),
        has_field: posterior.has_field(),
        draw: Box::new(move |rng, cells| {
            let drawn = posterior.draw(rng);
            let exact = exact.as_ref().filter(|_| drawn.is_independent());
            match exact {
                Some(exact) => exact.draw(rng, cells),
                None => frailty.draw(drawn, grid.at(drawn.dispersion), rng, cells),
            }
            scoring.apply(cells);
            *cells *= if exact.is_some() { 1.0 } else { correction };
            centring.apply(cells);
            *cells *= energy
                .map(|energy| (energy / scoring.energy(cells)).sqrt())
                .filter(|ratio| ratio.is_finite())
                .unwrap_or(1.0);
        }),
    })
}
