//! A recording of false picks and quakes, made as it is read.

use std::{cmp::Reverse, collections::BinaryHeap, f64::consts::TAU};

use rand::RngExt;
use rand_distr::{Exp1, weighted::WeightedAliasIndex};
use sparsense_core::{Error, Phase, Pick, Quake, Result, Seed, Span, Time, TrialRng};

use super::Simulator;

const HOUR: f64 = 3600.0;
const DAY: f64 = 24.0 * HOUR;
const MOST_QUAKES: u64 = 10_000_000;
const MOST_PICKS: u64 = 1_000_000_000_000;
/// 2025-01-01T00:00:00Z.
const USUAL_START: Time = Time(1_735_689_600 * Time::PER_SECOND);

/// What a simulated recording holds.
#[derive(Clone, Debug, PartialEq)]
pub struct Scenario {
    /// When it starts.
    pub start: Time,
    /// How long it lasts, in seconds.
    pub duration: f64,
    /// The mean rate of quakes, which come at random times.
    pub quakes_per_day: f64,
    /// The mean rate of false picks: one for all sensors, or one each.
    pub false_picks_per_hour: Vec<f64>,
    /// How many times more false picks there are at noon UTC than at midnight; 1 for no cycle.
    pub daily_cycle: f64,
    /// Whether picks carry a phase. False picks are then P or S at random.
    pub labelled: bool,
}

impl Default for Scenario {
    fn default() -> Self {
        Self {
            start: USUAL_START,
            duration: DAY,
            quakes_per_day: 48.0,
            false_picks_per_hour: vec![30.0],
            daily_cycle: 1.0,
            labelled: true,
        }
    }
}

impl Simulator {
    /// A recording with quakes from the prior.
    pub fn stream(&self, scenario: &Scenario, seed: Seed) -> Result<PickStream<'_>> {
        let duration = Span::new("the duration in seconds", scenario.duration)?.get();
        let daily = scenario.quakes_per_day;
        let inside = (0.0..=f64::MAX).contains(&daily);
        Error::check_range(inside, "the number of quakes a day", "0 or more", daily)?;
        let rate = daily / DAY;
        Error::check_size("a quake count", (rate * duration) as u64, MOST_QUAKES)?;
        let mut rng = seed.derive("quakes").trial(0);
        let (mut quakes, mut elapsed) = (Vec::new(), 0.0);
        loop {
            elapsed += rng.sample::<f64, _>(Exp1) / rate.abs();
            if elapsed >= duration {
                return self.stream_of(quakes, scenario, seed);
            }
            quakes.push(Quake { time: scenario.start.plus(elapsed), ..self.source(&mut rng) });
        }
    }

    /// A recording with these quakes, in place of `quakes_per_day` from the prior.
    pub fn stream_of(
        &self,
        mut quakes: Vec<Quake>,
        scenario: &Scenario,
        seed: Seed,
    ) -> Result<PickStream<'_>> {
        quakes.sort_by_key(|quake| quake.time);
        let mut false_picks = FalsePicks::new(scenario, self.sensors(), seed)?;
        Ok(PickStream {
            simulator: self,
            quakes,
            quakes_begun: 0,
            seed: seed.derive("arrivals"),
            pending: BinaryHeap::new(),
            next_false: false_picks.next(),
            false_picks,
        })
    }
}

/// Picks in order of time. Memory holds the list of quakes and the picks of those under way, no more.
///
/// A false pick has tag 0, and a pick of `quakes()[i]` has tag `i + 1`.
#[derive(Debug)]
pub struct PickStream<'a> {
    simulator: &'a Simulator,
    quakes: Vec<Quake>,
    quakes_begun: usize,
    seed: Seed,
    pending: BinaryHeap<Reverse<Pick>>,
    false_picks: FalsePicks,
    next_false: Option<Pick>,
}

impl PickStream<'_> {
    /// The true catalogue, in order of time.
    pub fn quakes(&self) -> &[Quake] {
        &self.quakes
    }

    fn earliest(&self) -> Option<Pick> {
        self.next_false.into_iter().chain(self.pending.peek().map(|pending| pending.0)).min()
    }

    fn begin(&mut self, quake: &Quake) {
        self.quakes_begun += 1;
        let tag = self.quakes_begun as u64;
        let FalsePicks { start, duration, labelled, .. } = self.false_picks;
        let mut picks = self.simulator.arrivals(quake, &mut self.seed.trial(tag));
        picks.retain(|pick| (0.0..duration).contains(&pick.time.since(start)));
        let tagged =
            |pick: Pick| Pick { tag, phase: if labelled { pick.phase } else { Phase::Unknown }, ..pick };
        self.pending.extend(picks.into_iter().map(tagged).map(Reverse));
    }
}

impl Iterator for PickStream<'_> {
    type Item = Pick;

    fn next(&mut self) -> Option<Pick> {
        while let Some(&quake) = self.quakes.get(self.quakes_begun)
            && self.earliest().is_none_or(|pick| quake.time <= pick.time)
        {
            self.begin(&quake);
        }
        let pick = self.earliest()?;
        if pick.tag == 0 {
            self.next_false = self.false_picks.next();
        } else {
            self.pending.pop();
        }
        Some(pick)
    }
}

/// One Poisson process for the whole network, thinned to the daily cycle (Lewis and Shedler, 1979) and shared
/// among the sensors.
#[derive(Debug)]
struct FalsePicks {
    start: Time,
    duration: f64,
    labelled: bool,
    elapsed: f64,
    /// Picks per second at the top of the cycle.
    peak_rate: f64,
    /// The rate is the mean times `1 + amplitude * cos(phase)`.
    amplitude: f64,
    sensors: u32,
    shares: Option<WeightedAliasIndex<f64>>,
    rng: TrialRng,
}

impl FalsePicks {
    fn new(scenario: &Scenario, sensors: usize, seed: Seed) -> Result<Self> {
        let &Scenario { start, duration, false_picks_per_hour: ref rates, daily_cycle, labelled, .. } =
            scenario;
        Time::from_seconds(start.seconds() + Span::new("the duration in seconds", duration)?.get())?;
        let inside = (1.0..=1e6).contains(&daily_cycle);
        Error::check_range(inside, "the daily cycle", "from 1 to 1e6", daily_cycle)?;
        rates.iter().try_for_each(|&rate| {
            Error::check_range((0.0..=1e6).contains(&rate), "false picks an hour", "from 0 to 1e6", rate)
        })?;
        let (per_hour, shares) = match rates[..] {
            [each] => (each * sensors as f64, None),
            _ => {
                Error::check_count("false-pick rates", sensors, rates.len())?;
                // This fails only if every rate is 0, and then no sensor is ever drawn.
                (rates.iter().sum(), WeightedAliasIndex::new(rates.clone()).ok())
            }
        };
        Error::check_size("a pick count", (per_hour * duration / HOUR) as u64, MOST_PICKS)?;
        let amplitude = (daily_cycle - 1.0) / (daily_cycle + 1.0);
        let (peak_rate, rng) =
            (per_hour.abs() / HOUR * (1.0 + amplitude), seed.derive("false picks").trial(0));
        Ok(Self {
            start,
            duration,
            labelled,
            elapsed: 0.0,
            peak_rate,
            amplitude,
            sensors: sensors as u32,
            shares,
            rng,
        })
    }

    fn next(&mut self) -> Option<Pick> {
        let time = loop {
            self.elapsed += self.rng.sample::<f64, _>(Exp1) / self.peak_rate;
            if self.elapsed >= self.duration {
                return None;
            }
            let time = self.start.plus(self.elapsed);
            let level = || 1.0 - self.amplitude * (TAU * time.seconds().rem_euclid(DAY) / DAY).cos();
            if self.amplitude == 0.0 || self.rng.random::<f64>() * (1.0 + self.amplitude) < level() {
                break time;
            }
        };
        let sensor = match &self.shares {
            Some(shares) => self.rng.sample(shares) as u32,
            None => self.rng.random_range(0..self.sensors),
        };
        let label = if self.rng.random() { Phase::P } else { Phase::S };
        Some(Pick { phase: if self.labelled { label } else { Phase::Unknown }, ..Pick::new(time, sensor) })
    }
}
