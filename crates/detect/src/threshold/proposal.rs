//! Noise tilted towards a false alarm, as a mixture of exponential tilts (Sadowsky and Bucklew, 1990).
//!
//! A detector's score is large when one of its terms `u_k = scale_k a_k'y + shift_k` is. Tilting the
//! noise by `exp(t u_k)` moves the mean of that term to a chosen aim and leaves the sensors independent.
//! The proposal mixes one such tilt per term, in proportion to the term's Chernoff bound, and a draw's
//! weight is one over the mixture's likelihood ratio. The weights are exact whatever the tilts are, so the
//! tilts need only be solved roughly.

use rand::{Rng, RngExt};
use rayon::prelude::*;
use sparsense_core::SparseRows;
use sparsense_models::noise::{Noise, NoiseKind};

use crate::mixture::sums::log_sum_exp;

// These constants were set by hand. The weights are exact, so they affect only cost and standard error.
/// This share of draws is plain noise, which bounds every weight by 20 (Hesterberg, 1995).
const PLAIN_SHARE: f64 = 0.05;

/// A term is solved from this many of its weights at either end, and as many samples of the rest.
const SKETCH: usize = 24;

/// Every tilt moves its term by at least this many deviations.
const LEAST_DEVIATIONS: f64 = 1.5;

/// No count's odds are tilted by more than this on a log scale; a binary sensor is certain long before.
const STEEPEST: f64 = 40.0;

/// Tilts this much less likely than the likeliest, on a log scale, are left out.
const NEGLIGIBLE: f64 = 25.0;

/// `scale * response + shift`.
#[derive(Clone, Copy)]
pub(crate) struct Term {
    pub response: usize,
    pub scale: f64,
    pub shift: f64,
}

/// The terms of a detector whose score is at least, and not far above, the largest of them.
pub(crate) struct Terms<'a> {
    /// One row per response.
    pub weights: &'a SparseRows,
    pub terms: Vec<Term>,
}

impl Terms<'_> {
    /// The largest term.
    pub(super) fn peak(&self, responses: &[f64]) -> f64 {
        let value = |term: &Term| term.scale * responses[term.response] + term.shift;
        // A branch that is rarely taken is quicker here than `f64::max`, which chains every term to the last.
        let mut peak = f64::MIN;
        let mut values = self.terms.iter().map(value);
        while let Some(higher) = values.find(|&value| value > peak) {
            peak = higher;
        }
        peak
    }

    /// The largest that any term can be on binary readings.
    pub(super) fn binary_ceiling(&self) -> f64 {
        let most = |term: &Term| {
            let weights = self.weights.row(term.response).1;
            weights.iter().map(|weight| (term.scale * weight).max(0.0)).sum::<f64>() + term.shift
        };
        self.terms.iter().map(most).fold(f64::MIN, f64::max)
    }
}

/// Where tilts should move the terms.
#[derive(Clone, Copy)]
pub(super) enum Aim {
    /// This many standard deviations above their means.
    Deviations(f64),
    /// `reach` of the way from their means to `peak`.
    Peak { peak: f64, reach: f64 },
}

/// Noise reweighted by `exp(slope * response - cumulant)`.
pub(super) struct Tilt {
    response: usize,
    pub slope: f64,
    cumulant: f64,
    log_share: f64,
}

pub(super) struct Proposal<'a> {
    weights: &'a SparseRows,
    noise: &'a Noise,
    tilts: Vec<Tilt>,
    /// Each tilt's log share less its cumulant.
    constants: Vec<f64>,
    /// The running total of the shares.
    cumulative: Vec<f64>,
}

impl<'a> Proposal<'a> {
    /// Gives each aim an equal share of the draws.
    pub fn new(terms: &Terms<'a>, noise: &'a Noise, aims: &[Aim]) -> Self {
        let mut tilts = vec![Tilt { response: 0, slope: 0.0, cumulant: 0.0, log_share: PLAIN_SHARE.ln() }];
        for &aim in aims {
            let mut aimed: Vec<_> =
                terms.terms.par_iter().filter_map(|term| tilt(terms.weights, term, noise, aim)).collect();
            let likeliest = aimed.iter().map(|tilt| tilt.log_share).fold(f64::MIN, f64::max);
            aimed.retain(|tilt| tilt.log_share > likeliest - NEGLIGIBLE);
            let total: f64 = aimed.iter().map(|tilt| (tilt.log_share - likeliest).exp()).sum();
            let offset = ((1.0 - PLAIN_SHARE) / aims.len() as f64 / total).ln() - likeliest;
            tilts.extend(aimed.into_iter().map(|tilt| Tilt { log_share: tilt.log_share + offset, ..tilt }));
        }
        let add = |total: &mut f64, tilt: &Tilt| {
            *total += tilt.log_share.exp();
            Some(*total)
        };
        let cumulative: Vec<_> = tilts.iter().scan(0.0, add).collect();
        let log_total = cumulative[tilts.len() - 1].ln();
        let constants = tilts.iter().map(|tilt| tilt.log_share - log_total - tilt.cumulant).collect();
        Self { weights: terms.weights, noise, tilts, constants, cumulative }
    }

    /// Turns a draw of plain noise into a draw of this proposal.
    pub fn tilt(&self, readings: &mut [f64], rng: &mut impl Rng) {
        let last = self.tilts.len() - 1;
        let place = rng.random::<f64>() * self.cumulative[last];
        let tilt = &self.tilts[self.cumulative.partition_point(|&total| total <= place).min(last)];
        redraw(readings, self.weights.entries(tilt.response), tilt.slope, self.noise, rng);
    }

    /// The probability of a draw under this proposal, over that under the noise.
    pub fn ratio(&self, responses: &[f64], exponents: &mut Vec<f64>) -> f64 {
        exponents.clear();
        exponents.extend(self.tilts.iter().map(|tilt| tilt.slope * responses[tilt.response]));
        log_sum_exp(exponents, &self.constants).exp()
    }
}

/// Redraws each `(sensor, weight)` from the noise tilted by `slope * weight`.
pub(super) fn redraw(
    readings: &mut [f64],
    weights: impl Iterator<Item = (usize, f64)>,
    slope: f64,
    noise: &Noise,
    rng: &mut impl Rng,
) {
    for (sensor, weight) in weights {
        readings[sensor] = noise.read_with_mean(sensor, noise.tilted_mean(sensor, slope * weight), rng);
    }
}

/// Sensors with one weight and one level of noise, for which any of them can stand.
#[derive(Clone, Copy)]
struct EqualWeights {
    first: usize,
    weight: f64,
    sensors: f64,
}

/// A term's weights. Those of a scan or of a ball are all equal, and make a single run.
fn runs(weights: &SparseRows, term: &Term, noise: &Noise) -> Vec<EqualWeights> {
    let ((sensors, values), mut start) = (weights.row(term.response), 0);
    let run = |equal: &[f64]| {
        let first = sensors[start] as usize;
        start += equal.len();
        EqualWeights { first, weight: term.scale * equal[0], sensors: equal.len() as f64 }
    };
    let shared_level = noise.levels().len() == 1;
    values.chunk_by(|a, b| shared_level && a == b).map(run).collect()
}

/// The tilt that takes one term to the aim, or as near as it can go. `None` for a constant term.
pub(super) fn tilt(weights: &SparseRows, term: &Term, noise: &Noise, aim: Aim) -> Option<Tilt> {
    let runs = runs(weights, term, noise);
    let total = |part: &dyn Fn(usize, f64) -> f64| -> f64 {
        runs.iter().map(|run| run.sensors * part(run.first, run.weight)).sum()
    };
    let mean = total(&|sensor, weight| weight * noise.mean(sensor));
    let variance = total(&|sensor, weight| (weight * noise.deviation(sensor)).powi(2));
    let rise = match aim {
        Aim::Deviations(deviations) => deviations * variance.sqrt(),
        Aim::Peak { peak, reach } => reach * (peak - term.shift - mean),
    };
    let rise = rise.max(LEAST_DEVIATIONS * variance.sqrt());
    let steepness = match noise.kind() {
        NoiseKind::Gaussian => rise / variance,
        _ => solve(runs.clone(), noise, rise, rise / variance)?,
    };
    let cumulant = total(&|sensor, weight| noise.cumulant(sensor, steepness * weight));
    // Past its aim a tilt's bound is loose, and one such tilt would take the draws of all the others.
    let reached = total(&|sensor, weight| weight * noise.tilted_mean(sensor, steepness * weight));
    let log_share = cumulant - steepness * reached.max(mean + rise);
    log_share.is_finite().then_some(Tilt {
        response: term.response,
        slope: steepness * term.scale,
        cumulant,
        log_share,
    })
}

/// The steepness at which the mean of the weighted sum rises by `rise`, by bisection of its logarithm.
fn solve(mut runs: Vec<EqualWeights>, noise: &Noise, rise: f64, guess: f64) -> Option<f64> {
    const BISECTIONS: usize = 11;

    runs.sort_by(|a, b| a.weight.total_cmp(&b.weight));
    let steepest = STEEPEST / runs.first()?.weight.abs().max(runs.last()?.weight.abs());
    let ends = SKETCH.min(runs.len() / 2);
    let rest: Vec<_> = runs.drain(ends..runs.len() - ends).collect();
    let sample = |like: &[EqualWeights]| EqualWeights {
        sensors: like.iter().map(|run| run.sensors).sum(),
        ..like[like.len() / 2]
    };
    runs.extend(rest.chunks(rest.len().div_ceil(SKETCH).max(1)).map(sample));
    let risen = |steepness: f64| -> f64 {
        let rise_of = |&EqualWeights { first, weight, sensors }| {
            sensors * weight * (noise.tilted_mean(first, steepness * weight) - noise.mean(first))
        };
        runs.iter().map(rise_of).sum()
    };
    let (mut low, mut high) = (guess.min(steepest) / 100.0, steepest.min(guess * 100.0));
    for _ in 0..BISECTIONS {
        let middle = low * (high / low).sqrt();
        *(if risen(middle) < rise { &mut low } else { &mut high }) = middle;
    }
    Some(high)
}
