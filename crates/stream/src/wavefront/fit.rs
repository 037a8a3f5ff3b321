//! The full likelihood ratio of one front.
//!
//! Expectation-maximisation finds the unknowns by the steps of Geiger (1912), `Δ = (G'WG + prior)⁻¹ G'W r`, with
//! the timing tolerance narrowing from the start's to the picks' own. The size of the event's timing errors is
//! one more unknown. Laplace's method (Tierney and Kadane, 1986) then integrates over all of them, and
//! [`DetectionCurves`](super::sizes::DetectionCurves) sums over reach and strength.

use std::f64::consts::TAU;

use nalgebra::Matrix6;

use super::{
    Waves,
    front::{DEPTH, Front, ORIGIN, OTHER_PATH_SHARE, Ray, SLOWNESS, Shape, Unknowns},
    gather::{Gather, Station},
    geometry::Tangent,
    propagation::{P, S},
    sizes::{DetectionCurve, MOST_LIKELY, PerSize, StationTerms},
    timing::{due, timing_density, timing_weight},
};

/// The most steps of a fit that is probably of noise.
pub(crate) const QUICK_STEPS: usize = 2;
/// The most steps of a fit that has an event's picks to go on.
pub(crate) const FULL_STEPS: usize = 12;
/// The prior odds of a plane wave against a local source.
const PLANE_ODDS: f64 = 0.03;

/// Where a fit starts, measured from its gather's centre and reference time.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Start {
    pub shape: Shape,
    pub unknowns: Unknowns,
    /// How far off its arrival times may be, in seconds.
    pub time_error: f64,
    pub log_error: f64,
    pub size: DetectionCurve,
}

/// One wave at one sensor, as a fit explains it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct FittedArrival {
    /// The places in the gather of its station, and of that station's best pick.
    pub station: usize,
    pub pick: usize,
    pub wave: usize,
    pub by_other_path: bool,
    /// The chance of a pick by now, before the sensor's gain.
    pub chance: f64,
    /// The chance that the best pick is this arrival.
    pub probability: f64,
    /// What another event would have to outbid to take that pick, as an intensity.
    pub claim: f64,
    pub error: f64,
    pub variance: f64,
}

/// A fitted front with the evidence for it.
#[derive(Clone, Debug)]
pub(crate) struct Solution {
    /// The log likelihood ratio, integrated over origin times in units of the crossing time.
    pub score: f64,
    pub front: Front,
    pub posterior: PerSize,
    /// Each unknown's prior precision, and the slope of its log prior.
    pub prior: (Unknowns, Unknowns),
    pub arrivals: Vec<FittedArrival>,
}

impl Solution {
    /// The arrivals that are more likely picked than not.
    pub fn picked(&self) -> impl Iterator<Item = &FittedArrival> + Clone {
        self.arrivals.iter().filter(|arrival| arrival.probability > 0.5)
    }

    /// The history's numbers of their picks, ascending.
    pub fn numbers(&self, gather: &Gather) -> Vec<u64> {
        let mut numbers: Vec<u64> = self.picked().map(|arrival| gather.picks[arrival.pick].number).collect();
        numbers.sort_unstable();
        numbers
    }
}

impl Start {
    /// A point source with the model's speeds.
    pub fn at(waves: &Waves, place: [f64; 3], origin: f64, time_error: f64, size: DetectionCurve) -> Self {
        let [p, s] = waves.model.slowness.map(|prior| prior.mean);
        let unknowns = Unknowns::new(place[0], place[1], place[2], origin, p, s);
        Self { shape: Shape::Point, unknowns, time_error, log_error: 0.0, size }
    }

    /// Where an earlier fit ended.
    pub fn from_front(waves: &Waves, front: &Front, gather: &Gather) -> Self {
        let mut unknowns = Unknowns::from(front.unknowns);
        unknowns[ORIGIN] += front.reference.since(gather.reference);
        if front.centre != gather.centre {
            let [east, north, _] =
                Tangent::at(waves.geometry.frame, gather.centre).offsets(front.epicentre(waves));
            match front.shape {
                Shape::Point => (unknowns[0], unknowns[1]) = (east, north),
                Shape::Plane => unknowns[ORIGIN] -= unknowns[0] * east + unknowns[1] * north,
            }
        }
        let time_error = waves.model.pick_error[P] * front.log_error.exp();
        Self { shape: front.shape, unknowns, time_error, log_error: front.log_error, size: front.size }
    }
}

/// The best of the fits from some starts.
pub(crate) fn best_fit(
    waves: &Waves,
    gather: &Gather,
    starts: impl IntoIterator<Item = Start>,
    steps: usize,
) -> Option<Solution> {
    starts.into_iter().fold(None, |best: Option<Solution>, start| {
        let least = best.as_ref().map_or(f64::NEG_INFINITY, |best| best.score);
        Locator::converged(waves, gather, start, steps).solution(waves.crossing(), least).1.or(best)
    })
}

pub(crate) struct Locator<'a> {
    waves: &'a Waves,
    gather: &'a Gather,
    shape: Shape,
    unknowns: Unknowns,
    log_error: f64,
    /// The picks, less the unknowns that they were spent on.
    spare_picks: f64,
    precision: Matrix6<f64>,
    size: DetectionCurve,
    /// The unit of reach: the range to the nearest sensor, or the spacing if that is more.
    near: f64,
    /// The stations that the next step looks at.
    active: Vec<&'a Station>,
}

/// The current front at one station, with the best pick and its residual for each wave.
struct StationFit {
    ray: Ray,
    by_other_path: [bool; 2],
    terms: StationTerms,
    variances: [f64; 2],
    best: [(usize, f64); 2],
}

impl<'a> Locator<'a> {
    /// Climbs from `start` to the nearest mode, with at most `steps` steps once the tolerance is the picks' own.
    pub fn converged(waves: &'a Waves, gather: &'a Gather, start: Start, steps: usize) -> Self {
        let Start { shape, unknowns, log_error, size, .. } = start;
        let precision = Matrix6::zeros();
        let mut fit = Self {
            waves,
            gather,
            shape,
            unknowns,
            log_error,
            spare_picks: 0.0,
            precision,
            size,
            near: 0.0,
            active: gather.stations[..gather.picked].iter().collect(),
        };
        fit.measure_nearest();
        let mut extra_variance = start.time_error.powi(2);
        while extra_variance > 0.5 * (waves.model.pick_error[P] * log_error.exp()).powi(2) {
            fit.step(extra_variance, steps <= QUICK_STEPS);
            extra_variance *= 0.25;
        }
        (0..steps).find(|_| fit.step(0.0, steps <= QUICK_STEPS) < 0.3);
        fit
    }

    fn measure_nearest(&mut self) {
        let squared_range = |station: &Station| {
            let offsets = [station.offsets[0], station.offsets[1], station.depth];
            (0..3).map(|axis| (offsets[axis] - self.unknowns[axis]).powi(2)).sum::<f64>()
        };
        let stations = self.gather.stations.iter().filter(|_| self.shape == Shape::Point);
        let nearest = stations.map(squared_range).reduce(f64::min).unwrap_or(0.0);
        self.near = (nearest + self.waves.geometry.spacing.powi(2)).sqrt();
    }

    /// Unless `FOR_SCORE`, the terms of a station with no pick in reach are left incomplete.
    #[inline(always)]
    fn predict<const FOR_SCORE: bool>(
        &self,
        station: &Station,
        error_scale: f64,
        extra_variance: f64,
    ) -> StationFit {
        let (model, picks) = (&self.waves.model, &self.gather.picks);
        let ray = self.shape.ray(self.waves, &self.unknowns, station.offsets, station.depth);
        let correction = model.correction(station.sensor);
        let terms = StationTerms { squared_range: ray.squared_range, ..StationTerms::default() };
        let mut fit =
            StationFit { ray, by_other_path: [false; 2], terms, variances: [1.0; 2], best: [(0, 0.0); 2] };
        for (wave, slower) in [(P, 1.0), (S, 3.0)] {
            let variance = error_scale * model.variance(wave, ray.travels[wave]) + slower * extra_variance;
            let start = self.unknowns[ORIGIN] + f64::from(correction.delay[wave]);
            fit.variances[wave] = variance;
            if wave == S && self.shape == Shape::Plane {
                break;
            }
            fit.terms.gain[wave] = model.shares[wave] * f64::from(correction.gain[wave]);
            for (index, pick) in station.picks.clone().zip(self.gather.picks_of(station)) {
                let (mut error, mut share, mut is_other) =
                    (pick.seconds - start - ray.travels[wave], 1.0, false);
                if let Some(other) = ray.other_travels.map(|travels| pick.seconds - start - travels[wave]) {
                    is_other = other.abs() < error.abs();
                    (error, share) = if is_other {
                        (other, OTHER_PATH_SHARE)
                    } else {
                        (error, 1.0 - 0.5 * OTHER_PATH_SHARE)
                    };
                }
                if error * error < 100.0 * variance {
                    let odds = share * timing_density(error, variance) * model.labels.get(wave, pick.label)
                        / pick.intensity;
                    if odds > fit.terms.odds[wave] {
                        (fit.terms.odds[wave], fit.best[wave], fit.by_other_path[wave]) =
                            (odds, (index, error), is_other);
                    }
                }
            }
        }
        if !FOR_SCORE && fit.terms.odds == [0.0; 2] {
            return fit;
        }
        fit.terms.due = [P, S].map(|wave| {
            let expected = self.unknowns[ORIGIN] + f64::from(correction.delay[wave]) + ray.travels[wave];
            due(self.gather.now - expected, fit.variances[wave])
        });
        let both = fit.terms.odds[P] > 0.0 && fit.terms.odds[S] > 0.0;
        fit.terms.distinct = both
            && picks[fit.best[S].0].seconds - picks[fit.best[P].0].seconds >= self.waves.repeat_seconds();
        fit
    }

    /// Each unknown's prior precision and the prior's pull on it, and the log density of all but the epicentre.
    /// Place and origin time have flat priors, and their precisions only keep the steps short.
    fn prior(&self) -> (Unknowns, Unknowns, f64) {
        let (model, at) = (&self.waves.model, &self.unknowns);
        let (mut precision, mut pull, mut log_density) = (Unknowns::zeros(), Unknowns::zeros(), 0.0);
        let mut normal = |unknown: usize, mean: f64, deviation: f64| {
            (precision[unknown], pull[unknown]) =
                (deviation.powi(-2), (mean - at[unknown]) / deviation.powi(2));
            log_density -= 0.5 * ((mean - at[unknown]) / deviation).powi(2) + (deviation * TAU.sqrt()).ln();
        };
        [P, S].into_iter().for_each(|wave| {
            normal(SLOWNESS + wave, model.slowness[wave].mean, model.slowness[wave].deviation)
        });
        if self.shape == Shape::Plane {
            [0, 1].into_iter().for_each(|axis| normal(axis, 0.0, 0.5 * model.slowness[P].mean));
            normal(DEPTH, at[DEPTH], 1.0);
        } else {
            let depth = model.depth.at(at[DEPTH], &self.waves.geometry);
            (precision[DEPTH], pull[DEPTH]) = (depth.precision, depth.pull);
            (precision[0], precision[1]) = (self.near.powi(-2), self.near.powi(-2));
            log_density += depth.density.ln();
        }
        precision[ORIGIN] = (4.0 * self.near * model.slowness[P].mean).powi(-2);
        (precision, pull, log_density)
    }

    /// One round of weighing the picks and moving the front towards them. Returns the squared length of the step,
    /// in standard errors. A fit that `stays_near` its start drops the stations whose picks are far off.
    fn step(&mut self, extra_variance: f64, stays_near: bool) -> f64 {
        let (prior_precision, mut right_side, _) = self.prior();
        let (mut precision, error_scale) =
            (Matrix6::from_diagonal(&prior_precision), (2.0 * self.log_error).exp());
        let (mut picks, mut misfit) = (0.0, 0.0);
        let mut active = std::mem::take(&mut self.active);
        active.retain(|station| {
            let fitted = self.predict::<false>(station, error_scale, extra_variance);
            if fitted.terms.odds == [0.0; 2] {
                return !stays_near;
            }
            let probabilities = fitted.terms.probabilities(self.size);
            for wave in [P, S].into_iter().filter(|&wave| probabilities[wave] > 0.02) {
                let path =
                    fitted.ray.path(self.waves, self.unknowns[DEPTH], wave, fitted.by_other_path[wave]);
                let (error, gradient) =
                    (fitted.best[wave].1, self.shape.gradient(&fitted.ray, path, &self.unknowns, wave));
                let weight = probabilities[wave] * timing_weight(error, fitted.variances[wave]);
                for (column, slope) in
                    precision.as_mut_slice().as_chunks_mut::<6>().0.iter_mut().zip(gradient.as_slice())
                {
                    column
                        .iter_mut()
                        .zip(gradient.as_slice())
                        .for_each(|(sum, other)| *sum += weight * slope * other);
                }
                right_side += gradient * (weight * error);
                (picks, misfit) = (picks + probabilities[wave], misfit + weight * error * error);
            }
            !stays_near || probabilities[P] + probabilities[S] > 0.02
        });
        self.active = active;
        let Some(factor) = precision.cholesky() else { return 0.0 };
        let (geometry, before) = (&self.waves.geometry, self.unknowns);
        let mut change = factor.solve(&right_side);
        // The surface is a saddle for depth, so a source only ever goes part of the way up to it.
        let rise = 0.8 * (geometry.ceiling - before[DEPTH]) + 0.02 * geometry.spacing;
        if self.shape == Shape::Point && change[DEPTH] < rise {
            let along = factor.solve(&Unknowns::ith(DEPTH, 1.0));
            change += along * ((rise - change[DEPTH]) / along[DEPTH]);
        }
        self.unknowns += change;
        for slowness in [SLOWNESS + P, SLOWNESS + S] {
            self.unknowns[slowness] = self.unknowns[slowness].max(0.5 * before[slowness]);
        }
        (self.precision, self.spare_picks) = (precision, (picks - 4.0).max(0.0));
        let (moved, near) = (change.dot(&right_side).abs(), self.near);
        self.measure_nearest();
        self.size.reach *= self.near / near;
        if extra_variance > 0.0 { moved } else { moved + self.rescale((misfit - moved).max(0.25 * misfit)) }
    }

    /// Moves the size of the timing errors to its most probable value, given the weighted sum of their squares.
    /// Returns the squared length of that step.
    fn rescale(&mut self, misfit: f64) -> f64 {
        let (prior_precision, before) = (self.waves.model.error_spread.powi(-2), self.log_error);
        for _ in 0..3 {
            let misfit = misfit * (2.0 * (before - self.log_error)).exp();
            let slope = misfit - self.spare_picks - self.log_error * prior_precision;
            self.log_error += slope / (misfit + self.spare_picks + prior_precision);
        }
        (self.log_error - before).powi(2) * (self.spare_picks + prior_precision)
    }

    /// The score of the current front, and its solution if that is above `least` and two sensors support it.
    /// `crossing` is the unit of origin time.
    pub fn solution(mut self, crossing: f64, least: f64) -> (f64, Option<Solution>) {
        const NOTHING: (f64, Option<Solution>) = (f64::NEG_INFINITY, None);
        let (waves, gather, error_scale) = (self.waves, self.gather, (2.0 * self.log_error).exp());
        let (model, geometry) = (&waves.model, &waves.geometry);
        let mut terms = Vec::with_capacity(gather.stations.len());
        for station in &gather.stations {
            terms.push(self.predict::<true>(station, error_scale, 0.0).terms);
        }
        let (log_ratio, posterior) = model.sizes.weigh(terms.iter(), self.near);
        self.size = model.sizes.mean(&posterior, self.near);
        let supports = |terms: &&StationTerms| terms.probabilities(self.size).iter().sum::<f64>() > 0.5;
        let is_supported = terms[..gather.picked].iter().filter(supports).nth(1).is_some();
        let Some(factor) = self.precision.cholesky().filter(|_| is_supported) else { return NOTHING };
        let front = Front {
            shape: self.shape,
            centre: gather.centre,
            reference: gather.reference,
            unknowns: self.unknowns.into(),
            covariance: factor.inverse().into(),
            log_error: self.log_error,
            size: self.size,
            longest_reach: model.sizes.longest(&posterior, self.near),
        };
        let place = if self.shape == Shape::Point {
            let (epicentre, origin) = (front.epicentre(waves), front.origin());
            let (floor, itself) =
                (geometry.floor_density(epicentre), origin.plus(-crossing)..origin.plus(crossing));
            let under_ceiling = due(self.unknowns[DEPTH] - geometry.ceiling, front.covariance[DEPTH][DEPTH]);
            under_ceiling * model.epicentres.density(epicentre, 0.7 * front.place_error(), floor, itself)
        } else {
            PLANE_ODDS
        };
        let spread = model.error_spread.powi(2);
        let errors = -0.5 * (self.log_error.powi(2) / spread + (self.spare_picks * spread).ln_1p());
        let volume = TAU.powi(3) / factor.l_dirty().diagonal().product();
        let (precision, pull, log_prior) = self.prior();
        let score = log_ratio + errors + log_prior + (volume * place / crossing).ln();
        if !score.is_finite() {
            return NOTHING;
        }
        let prior = (precision, pull);
        (
            score,
            (score > least).then(|| Solution {
                score,
                front,
                posterior,
                prior,
                arrivals: self.arrivals(error_scale),
            }),
        )
    }

    fn arrivals(&self, error_scale: f64) -> Vec<FittedArrival> {
        let mut arrivals = Vec::with_capacity(2 * self.gather.stations.len());
        for (station, gathered) in self.gather.stations.iter().enumerate() {
            let fitted = self.predict::<true>(gathered, error_scale, 0.0);
            let (probabilities, terms) = (fitted.terms.probabilities(self.size), &fitted.terms);
            let felt = self.size.chance(terms.squared_range);
            arrivals.extend(self.shape.waves().map(|wave| {
                let ((pick, error), chance) = (fitted.best[wave], (terms.gain[wave] * felt).min(MOST_LIKELY));
                let intensity = self.gather.picks.get(pick).map_or(0.0, |pick| pick.intensity);
                FittedArrival {
                    station,
                    pick,
                    wave,
                    by_other_path: fitted.by_other_path[wave],
                    chance: felt * terms.due[wave],
                    probability: probabilities[wave],
                    claim: chance / (1.0 - chance * terms.due[wave]) * terms.odds[wave] * intensity,
                    error,
                    variance: fitted.variances[wave],
                }
            }));
        }
        arrivals
    }
}
