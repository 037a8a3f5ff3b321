//! The full likelihood ratio near one trial source.
//!
//! Expectation-maximisation finds the best place, depth, origin time and speeds, with the timing
//! tolerance narrowing from the trial source's to the picks' own. Laplace's method then integrates
//! over those, and [`Sizes`](super::sizes::Sizes) sums over reach and strength. The score is the log
//! ratio per second of origin time.

use std::{f64::consts::TAU, ops::Range};

use nalgebra::Matrix6;
use serde::{Deserialize, Serialize};
use sparsense_core::{Point, Time};

use super::{
    Waves,
    front::{DEPTH, Front, ORIGIN, Ray, SLOWNESS, Unknowns},
    law::{P, S, due, timing_density, timing_weight},
    sizes::{PerSize, Size, Witness},
    terrain::Tangent,
};
use crate::picks::{
    history::{History, Serial},
    leftovers::Leftovers,
    noise::{ECHO_S, Noise},
};

/// A fit uses a random share of the sensors when there are more than this.
const MOST_SENSORS: usize = 3000;
/// It draws them from no more than this many, nearest the source.
const MOST_GATHERED: usize = 16_000;
/// It listens this many times farther than the screen.
const HEARING_RATIO: f64 = 1.6;
/// A pick that another event explains counts as if its sensor picked this often per second.
const CLAIMED_RATE: f64 = 2.0;
const SHALLOWEST: f64 = 0.3;

/// Where a fit starts, and how far it may go.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Seed {
    pub centre: Point,
    pub width: f64,
    pub origin: Time,
    /// How far off its arrival times may be, in seconds.
    pub blur: f64,
    /// The distance out to which its sensors lie.
    pub hearing: f64,
    pub size: Size,
    /// The prior per square kilometre here, before training.
    pub floor: f64,
}

/// The stream as a fit sees it.
#[derive(Clone, Copy)]
pub(crate) struct View<'a> {
    pub waves: &'a Waves,
    pub history: &'a History,
    pub noise: &'a Noise,
    pub now: Time,
}

/// Which claimed picks a fit may use.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Claims {
    /// Only those of this event, if any.
    Of(Serial),
    All,
}

#[derive(Clone, Debug)]
struct Listener {
    sensor: u32,
    offsets: [f64; 3],
    gain: [f64; 2],
    delay: [f64; 2],
    picks: Range<usize>,
}

#[derive(Clone, Copy, Debug)]
struct Heard {
    number: u64,
    seconds: f64,
    rate: f64,
    labels: [f64; 2],
    in_wake: bool,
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
    pub belief: f64,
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
        self.arrivals.iter().filter(|arrival| arrival.belief > 0.5).map(|arrival| arrival.pick)
    }
}

pub(crate) struct Fit<'a> {
    pub view: View<'a>,
    seed: Seed,
    /// Those that have picked come first.
    listeners: Vec<Listener>,
    picked: usize,
    heard: Vec<Heard>,
    now: f64,
    prior: Unknowns,
    prior_precision: Unknowns,
    unknowns: Unknowns,
    precision: Matrix6<f64>,
    size: Size,
}

/// A listener's view of the current source, with its best pick and timing error for each wave.
struct Seen {
    ray: Ray,
    witness: Witness,
    travels: [f64; 2],
    variances: [f64; 2],
    best: [(usize, f64); 2],
}

impl Seen {
    /// The chance that the best pick for each wave is that wave.
    fn beliefs(&self, size: Size) -> [f64; 2] {
        let [none, p, s, both] = self.witness.terms(size.chance(self.witness.squared_distance));
        [p + both, s + both].map(|with| with / (none + p + s + both))
    }
}

impl<'a> Fit<'a> {
    /// Gathers the sensors that the front has reached, and their picks.
    pub fn new(view: View<'a>, seed: Seed, claims: Claims) -> Self {
        let Waves { terrain, law, .. } = view.waves;
        let now = view.now.since(seed.origin);
        let reached = 1.4 * (now + 3.0 * seed.blur + 1.0) / law.slowness[P].mean + seed.width;
        let within = |radius: f64| {
            terrain.index.within(seed.centre, radius).take(MOST_GATHERED).collect::<Vec<usize>>()
        };
        let mut radius = reached.min(HEARING_RATIO * seed.hearing);
        let mut sensors = within(radius);
        while sensors.len() == MOST_GATHERED && radius > seed.width {
            radius *= 0.5;
            sensors = within(radius);
        }
        let kept = (MOST_SENSORS as f64 / sensors.len() as f64 * f64::from(u32::MAX)) as u32;
        sensors.retain(|&sensor| {
            (sensor as u32).wrapping_mul(0x9e37_79b9) <= kept && view.noise.is_online(sensor)
        });

        let (map, since) = (Tangent::at(terrain.frame, seed.centre), seed.origin.plus(-2.0 * seed.blur));
        let (mut listeners, mut silent, mut heard) =
            (Vec::with_capacity(sensors.len()), Vec::new(), Vec::new());
        for sensor in sensors {
            let first = heard.len();
            heard.extend(view.history.of_sensor(sensor as u32, since).map(|(number, entry)| {
                let is_taken = entry.claim != 0 && claims != Claims::All && claims != Claims::Of(entry.claim);
                let rate = if claims == Claims::Of(0) { entry.background_rate() } else { entry.rate };
                Heard {
                    number,
                    seconds: entry.pick.time.since(seed.origin),
                    rate: if is_taken { CLAIMED_RATE } else { rate.into() },
                    labels: [P, S].map(|wave| law.label(wave, entry.pick.phase().unwrap_or_default())),
                    in_wake: entry.in_wake,
                }
            }));
            let response = law.response(sensor);
            let gain = [P, S].map(|wave| law.shares[wave] * f64::from(response.gain[wave]));
            let (offsets, delay) = (map.offsets(terrain.points[sensor]), response.delay.map(f64::from));
            let listener =
                Listener { sensor: sensor as u32, offsets, gain, delay, picks: first..heard.len() };
            if heard.len() > first { listeners.push(listener) } else { silent.push(listener) }
        }
        let picked = listeners.len();
        listeners.append(&mut silent);

        let [p, s] = law.slowness;
        let prior = Unknowns::new(0.0, 0.0, law.depth.mean, 0.0, p.mean, s.mean);
        let place = 0.6 * seed.width;
        let origin = (place * p.mean).hypot(law.depth.deviation * p.mean).hypot(seed.blur) * 2.0;
        let deviations = Unknowns::new(place, place, law.depth.deviation, origin, p.deviation, s.deviation);
        let prior_precision = deviations.map(|deviation| deviation.powi(-2));
        let precision = Matrix6::from_diagonal(&prior_precision);
        Self {
            view,
            seed,
            listeners,
            picked,
            heard,
            now,
            prior,
            prior_precision,
            unknowns: prior,
            precision,
            size: seed.size,
        }
    }

    /// The number of sensors in the fit.
    pub fn sensors(&self) -> usize {
        self.listeners.len()
    }

    #[inline(always)]
    fn see(&self, listener: &Listener, extra_variance: f64) -> Seen {
        let (law, ray) = (&self.view.waves.law, Ray::new(&self.unknowns, listener.offsets));
        let travels = [P, S].map(|wave| ray.travel(law, &self.unknowns, wave));
        let variances = [
            law.variance(P, travels[P]) + extra_variance,
            law.variance(S, travels[S]) + 3.0 * extra_variance,
        ];
        let mut witness =
            Witness { squared_distance: ray.squared_distance, gain: listener.gain, ..Witness::default() };
        let mut best = [(0, 0.0); 2];
        for wave in [P, S] {
            let expected = self.unknowns[ORIGIN] + travels[wave] + listener.delay[wave];
            witness.due[wave] = due(self.now - expected, variances[wave]);
            for pick in listener.picks.clone() {
                let Heard { seconds, rate, labels, .. } = self.heard[pick];
                let error = seconds - expected;
                if error * error < 100.0 * variances[wave] {
                    let odds = timing_density(error, variances[wave]) * labels[wave] / rate;
                    if odds > witness.odds[wave] {
                        (witness.odds[wave], best[wave]) = (odds, (pick, error));
                    }
                }
            }
        }
        let both = witness.odds[P] > 0.0 && witness.odds[S] > 0.0;
        witness.distinct = both && self.heard[best[S].0].seconds - self.heard[best[P].0].seconds >= ECHO_S;
        Seen { ray, witness, travels, variances, best }
    }

    /// One round of weighing the picks and moving the source towards them.
    fn step(&mut self, extra_variance: f64) {
        let mut precision = Matrix6::from_diagonal(&self.prior_precision);
        let mut pull = (self.prior - self.unknowns).component_mul(&self.prior_precision);
        for listener in &self.listeners[..self.picked] {
            let seen = self.see(listener, extra_variance);
            for (wave, belief) in
                seen.beliefs(self.size).into_iter().enumerate().filter(|(_, belief)| *belief > 0.02)
            {
                let (error, gradient) =
                    (seen.best[wave].1, seen.ray.gradient(&self.view.waves.law, &self.unknowns, wave));
                let weighted = gradient * (belief * timing_weight(error, seen.variances[wave]));
                precision += weighted * gradient.transpose();
                pull += weighted * error;
            }
        }
        if let Some(factor) = precision.cholesky() {
            self.unknowns += factor.solve(&pull);
            self.unknowns[DEPTH] = self.unknowns[DEPTH].max(SHALLOWEST);
            for slowness in [SLOWNESS + P, SLOWNESS + S] {
                self.unknowns[slowness] = self.unknowns[slowness].max(0.5 * self.prior[slowness]);
            }
            self.precision = precision;
        }
    }

    /// Finds the best source near the seed.
    pub fn converge(&mut self) {
        let least = 0.5 * self.view.waves.law.jitter[P].powi(2);
        let mut extra_variance = self.seed.blur.powi(2);
        while extra_variance > least {
            self.step(extra_variance);
            extra_variance *= 0.25;
        }
        self.step(0.0);
        self.step(0.0);
    }

    /// Counts picks as if their sensors picked at least as often as they do by now and as the leftovers
    /// around them show. Those that are `spent` count as claimed.
    pub fn allow_for(&mut self, Leftovers { nearby, in_wake }: Leftovers, spent: impl Fn(u64) -> bool) {
        for listener in &self.listeners {
            let by_now = f64::from(self.view.noise.rate(listener.sensor)).max(nearby);
            for heard in &mut self.heard[listener.picks.clone()] {
                let least = if spent(heard.number) { CLAIMED_RATE } else { by_now };
                heard.rate = heard.rate.max(least).max(if heard.in_wake { in_wake } else { 0.0 });
            }
        }
    }

    /// The evidence for the current source. `None` unless two sensors support it.
    pub fn solution(&mut self) -> Option<Solution> {
        let (waves, seed) = (self.view.waves, self.seed);
        let seen: Vec<Seen> = self.listeners.iter().map(|listener| self.see(listener, 0.0)).collect();
        let (log_ratio, posterior) =
            waves.law.sizes.weigh(&seen.iter().map(|seen| seen.witness).collect::<Vec<_>>());
        self.size = waves.law.sizes.mean(&posterior);

        let (mut arrivals, mut supporters) = (Vec::with_capacity(2 * seen.len()), 0);
        for (seen, listener) in seen.iter().zip(&self.listeners) {
            let (beliefs, chance) =
                (seen.beliefs(self.size), self.size.chance(seen.witness.squared_distance));
            supporters += usize::from(beliefs[P] + beliefs[S] > 0.5);
            arrivals.extend([P, S].map(|wave| Arrival {
                sensor: listener.sensor,
                wave,
                chance,
                due: seen.witness.due[wave],
                belief: beliefs[wave],
                pick: self.heard.get(seen.best[wave].0).map_or(0, |heard| heard.number),
                error: seen.best[wave].1,
                travel: seen.travels[wave],
            }));
        }
        let factor = self.precision.cholesky().filter(|_| supporters >= 2)?;
        let longest_reach = waves.law.sizes.longest(&posterior);
        let front = Front {
            seed,
            unknowns: self.unknowns.into(),
            covariance: factor.inverse().into(),
            size: self.size,
            longest_reach,
        };

        // Place and origin time have flat priors; their normal ones here only hold the fit near its seed.
        let strain = (self.unknowns - self.prior).map(|offset| offset * offset).dot(&self.prior_precision);
        let held = self.prior_precision[DEPTH]
            * self.prior_precision[SLOWNESS + P]
            * self.prior_precision[SLOWNESS + S];
        let volume = (TAU.powi(3) * held / factor.determinant()).sqrt();
        let density = waves.law.places.density(front.epicentre(waves), 0.7 * front.place_error(), seed.floor);
        let score = log_ratio - 0.5 * strain + (volume * density).ln();
        score.is_finite().then_some(Solution { score, front, posterior, arrivals })
    }
}
