//! The full likelihood ratio near one trial source.
//!
//! Expectation-maximisation finds the hypocentre, origin time and speeds by the steps of Geiger (1912),
//! `Δ = (G'WG + prior)⁻¹ G'W r`, with the timing tolerance narrowing from the trial source's to the picks' own.
//! Laplace's method (Tierney and Kadane, 1986) then integrates over those, and
//! [`DetectionCurves`](super::sizes::DetectionCurves) sums over reach and strength. The score is the log
//! ratio per second of origin time.

use std::{f64::consts::TAU, ops::Range};

use nalgebra::Matrix6;
use sparsense_core::Time;

use super::{
    WaveTables,
    front::{DEPTH, Front, ORIGIN, Ray, SLOWNESS, Unknowns},
    geometry::Tangent,
    hypocentre::TrialHypocentre,
    propagation::{P, S, due, timing_density, timing_weight},
    sizes::{DetectionCurve, PerSize, StationTerms},
};
use crate::picks::{
    baseline::REPEAT_S,
    history::{History, Serial},
    rates::RateTracker,
};

/// A fit uses a random share of the sensors when there are more than this.
const MOST_SENSORS: usize = 3000;
/// It draws them from no more than this many, nearest the source.
const MOST_GATHERED: usize = 16_000;
/// It uses sensors this many times farther away than the screen does.
const DISTANCE_RATIO: f64 = 1.6;
/// A pick that another event explains counts as if its sensor picked this often per second.
const ASSIGNED_RATE: f64 = 2.0;
const SHALLOWEST: f64 = 0.3;

/// The stream as a fit sees it.
#[derive(Clone, Copy)]
pub(crate) struct StreamView<'a> {
    pub waves: &'a WaveTables,
    pub history: &'a History,
    pub noise: &'a RateTracker,
    pub now: Time,
}

/// Which assigned picks a fit may use.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Assigned {
    /// Only those of this event, if any.
    Of(Serial),
    All,
}

#[derive(Clone, Debug)]
struct Station {
    sensor: u32,
    offsets: [f64; 3],
    gain: [f64; 2],
    delay: [f64; 2],
    picks: Range<usize>,
}

#[derive(Clone, Copy, Debug)]
struct CandidatePick {
    number: u64,
    seconds: f64,
    rate: f64,
    labels: [f64; 2],
    in_coda: bool,
}

/// One wave at one sensor, as a fit explains it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Arrival {
    pub sensor: u32,
    pub wave: usize,
    /// The chance of a pick, before the sensor's gain, and the chance that it is due by now.
    pub chance: f64,
    pub due: f64,
    /// The chance that its best pick is this arrival, and that pick's number in the history.
    pub probability: f64,
    pub pick: u64,
    pub error: f64,
    pub travel: f64,
}

/// A fitted source with the evidence for it.
#[derive(Clone, Debug)]
pub(crate) struct Solution {
    pub score: f64,
    pub front: Front,
    pub posterior: PerSize,
    pub arrivals: Vec<Arrival>,
}

impl Solution {
    /// The numbers of the picks that are more likely its own than not.
    pub fn picks(&self) -> impl Iterator<Item = u64> + Clone {
        self.arrivals.iter().filter(|arrival| arrival.probability > 0.5).map(|arrival| arrival.pick)
    }
}

pub(crate) struct Locator<'a> {
    pub view: StreamView<'a>,
    trial: TrialHypocentre,
    /// Those that have picked come first.
    stations: Vec<Station>,
    picked: usize,
    candidates: Vec<CandidatePick>,
    now: f64,
    prior: Unknowns,
    prior_precision: Unknowns,
    unknowns: Unknowns,
    precision: Matrix6<f64>,
    size: DetectionCurve,
}

/// The current source at one station, with the best pick and its residual for each wave.
struct StationFit {
    ray: Ray,
    terms: StationTerms,
    travels: [f64; 2],
    variances: [f64; 2],
    best: [(usize, f64); 2],
}

impl StationFit {
    /// The chance that the best pick for each wave is that wave.
    fn probabilities(&self, size: DetectionCurve) -> [f64; 2] {
        let [none, p, s, both] = self.terms.at(size.chance(self.terms.squared_distance));
        [p + both, s + both].map(|with| with / (none + p + s + both))
    }
}

impl<'a> Locator<'a> {
    /// Gathers the sensors that the front has reached, and their picks.
    pub fn new(view: StreamView<'a>, trial: TrialHypocentre, assigned: Assigned) -> Self {
        let WaveTables { geometry, model, .. } = view.waves;
        let now = view.now.since(trial.origin);
        let reached = 1.4 * (now + 3.0 * trial.time_error + 1.0) / model.slowness[P].mean + trial.width;
        let within = |radius: f64| {
            geometry.index.within(trial.centre, radius).take(MOST_GATHERED).collect::<Vec<usize>>()
        };
        let mut radius = reached.min(DISTANCE_RATIO * trial.max_distance);
        let mut sensors = within(radius);
        while sensors.len() == MOST_GATHERED && radius > trial.width {
            radius *= 0.5;
            sensors = within(radius);
        }
        let kept = (MOST_SENSORS as f64 / sensors.len() as f64 * f64::from(u32::MAX)) as u32;
        sensors.retain(|&sensor| {
            (sensor as u32).wrapping_mul(0x9e37_79b9) <= kept && view.noise.is_online(sensor)
        });

        let (map, since) =
            (Tangent::at(geometry.frame, trial.centre), trial.origin.plus(-2.0 * trial.time_error));
        let (mut stations, mut silent, mut candidates) =
            (Vec::with_capacity(sensors.len()), Vec::new(), Vec::new());
        for sensor in sensors {
            let first = candidates.len();
            candidates.extend(view.history.of_sensor(sensor as u32, since).map(|(number, entry)| {
                let is_taken = entry.assigned_to != 0
                    && ![Assigned::All, Assigned::Of(entry.assigned_to)].contains(&assigned);
                let rate = if assigned == Assigned::Of(0) { entry.background_rate() } else { entry.rate };
                CandidatePick {
                    number,
                    seconds: entry.pick.time.since(trial.origin),
                    rate: if is_taken { ASSIGNED_RATE } else { rate.into() },
                    labels: [P, S].map(|wave| model.label(wave, entry.pick.phase().unwrap_or_default())),
                    in_coda: entry.in_coda,
                }
            }));
            let correction = model.correction(sensor);
            let gain = [P, S].map(|wave| model.shares[wave] * f64::from(correction.gain[wave]));
            let (offsets, delay) = (map.offsets(geometry.points[sensor]), correction.delay.map(f64::from));
            let station =
                Station { sensor: sensor as u32, offsets, gain, delay, picks: first..candidates.len() };
            if candidates.len() > first { stations.push(station) } else { silent.push(station) }
        }
        let picked = stations.len();
        stations.append(&mut silent);

        let [p, s] = model.slowness;
        let prior = Unknowns::new(0.0, 0.0, model.depth.mean, 0.0, p.mean, s.mean);
        let place = 0.6 * trial.width;
        let origin = (place * p.mean).hypot(model.depth.deviation * p.mean).hypot(trial.time_error) * 2.0;
        let deviations = Unknowns::new(place, place, model.depth.deviation, origin, p.deviation, s.deviation);
        let prior_precision = deviations.map(|deviation| deviation.powi(-2));
        let precision = Matrix6::from_diagonal(&prior_precision);
        Self {
            view,
            trial,
            stations,
            picked,
            candidates,
            now,
            prior,
            prior_precision,
            unknowns: prior,
            precision,
            size: trial.size,
        }
    }

    /// The number of sensors in the fit.
    pub fn sensors(&self) -> usize {
        self.stations.len()
    }

    #[inline(always)]
    fn predict(&self, station: &Station, extra_variance: f64) -> StationFit {
        let (model, ray) = (&self.view.waves.model, Ray::new(&self.unknowns, station.offsets));
        let travels = [P, S].map(|wave| ray.travel(model, &self.unknowns, wave));
        let variances = [
            model.variance(P, travels[P]) + extra_variance,
            model.variance(S, travels[S]) + 3.0 * extra_variance,
        ];
        let mut terms = StationTerms {
            squared_distance: ray.squared_distance,
            gain: station.gain,
            ..StationTerms::default()
        };
        let mut best = [(0, 0.0); 2];
        for wave in [P, S] {
            let expected = self.unknowns[ORIGIN] + travels[wave] + station.delay[wave];
            terms.due[wave] = due(self.now - expected, variances[wave]);
            for pick in station.picks.clone() {
                let CandidatePick { seconds, rate, labels, .. } = self.candidates[pick];
                let error = seconds - expected;
                if error * error < 100.0 * variances[wave] {
                    let odds = timing_density(error, variances[wave]) * labels[wave] / rate;
                    if odds > terms.odds[wave] {
                        (terms.odds[wave], best[wave]) = (odds, (pick, error));
                    }
                }
            }
        }
        let both = terms.odds[P] > 0.0 && terms.odds[S] > 0.0;
        terms.distinct =
            both && self.candidates[best[S].0].seconds - self.candidates[best[P].0].seconds >= REPEAT_S;
        StationFit { ray, terms, travels, variances, best }
    }

    /// One round of weighing the picks and moving the source towards them.
    fn step(&mut self, extra_variance: f64) {
        let mut precision = Matrix6::from_diagonal(&self.prior_precision);
        let mut right_side = (self.prior - self.unknowns).component_mul(&self.prior_precision);
        for station in &self.stations[..self.picked] {
            let fitted = self.predict(station, extra_variance);
            let shares = fitted.probabilities(self.size);
            for wave in [P, S].into_iter().filter(|&wave| shares[wave] > 0.02) {
                let (probability, error) = (shares[wave], fitted.best[wave].1);
                let gradient = fitted.ray.gradient(&self.view.waves.model, &self.unknowns, wave);
                let weighted = gradient * (probability * timing_weight(error, fitted.variances[wave]));
                precision += weighted * gradient.transpose();
                right_side += weighted * error;
            }
        }
        if let Some(factor) = precision.cholesky() {
            self.unknowns += factor.solve(&right_side);
            self.unknowns[DEPTH] = self.unknowns[DEPTH].max(SHALLOWEST);
            for slowness in [SLOWNESS + P, SLOWNESS + S] {
                self.unknowns[slowness] = self.unknowns[slowness].max(0.5 * self.prior[slowness]);
            }
            self.precision = precision;
        }
    }

    /// Finds the best source near the trial hypocentre.
    pub fn converge(&mut self) {
        let least = 0.5 * self.view.waves.model.pick_error[P].powi(2);
        let mut extra_variance = self.trial.time_error.powi(2);
        while extra_variance > least {
            self.step(extra_variance);
            extra_variance *= 0.25;
        }
        self.step(0.0);
        self.step(0.0);
    }

    /// Counts picks as if their sensors picked at least as often as they do by now and as the unassociated
    /// picks `nearby` or `in_coda` show. Those that are `spent` count as assigned.
    pub fn allow_for(&mut self, nearby: f64, in_coda: f64, spent: impl Fn(u64) -> bool) {
        for station in &self.stations {
            let by_now = f64::from(self.view.noise.rate(station.sensor)).max(nearby);
            for candidate in &mut self.candidates[station.picks.clone()] {
                let least = if spent(candidate.number) { ASSIGNED_RATE } else { by_now };
                candidate.rate = candidate.rate.max(least).max(if candidate.in_coda { in_coda } else { 0.0 });
            }
        }
    }

    /// The evidence for the current source. `None` unless two sensors support it.
    pub fn solution(&mut self) -> Option<Solution> {
        let (waves, trial) = (self.view.waves, self.trial);
        let fitted: Vec<StationFit> =
            self.stations.iter().map(|station| self.predict(station, 0.0)).collect();
        let (log_ratio, posterior) =
            waves.model.sizes.weigh(&fitted.iter().map(|fitted| fitted.terms).collect::<Vec<_>>());
        self.size = waves.model.sizes.mean(&posterior);

        let (mut arrivals, mut supporters) = (Vec::with_capacity(2 * fitted.len()), 0);
        for (fitted, station) in fitted.iter().zip(&self.stations) {
            let (probabilities, chance) =
                (fitted.probabilities(self.size), self.size.chance(fitted.terms.squared_distance));
            supporters += usize::from(probabilities[P] + probabilities[S] > 0.5);
            arrivals.extend([P, S].map(|wave| Arrival {
                sensor: station.sensor,
                wave,
                chance,
                due: fitted.terms.due[wave],
                probability: probabilities[wave],
                pick: self.candidates.get(fitted.best[wave].0).map_or(0, |candidate| candidate.number),
                error: fitted.best[wave].1,
                travel: fitted.travels[wave],
            }));
        }
        let factor = self.precision.cholesky().filter(|_| supporters >= 2)?;
        let longest_reach = waves.model.sizes.longest(&posterior);
        let front = Front {
            trial,
            unknowns: self.unknowns.into(),
            covariance: factor.inverse().into(),
            size: self.size,
            longest_reach,
        };

        // Place and origin time have flat priors; their normal ones here only hold the fit near its start.
        let prior_misfit =
            (self.unknowns - self.prior).map(|offset| offset * offset).dot(&self.prior_precision);
        let held = self.prior_precision[DEPTH]
            * self.prior_precision[SLOWNESS + P]
            * self.prior_precision[SLOWNESS + S];
        let volume = (TAU.powi(3) * held / factor.determinant()).sqrt();
        let density =
            waves.model.epicentres.density(front.epicentre(waves), 0.7 * front.place_error(), trial.floor);
        let score = log_ratio - 0.5 * prior_misfit + (volume * density).ln();
        score.is_finite().then_some(Solution { score, front, posterior, arrivals })
    }
}
