//! Tables with no event in them, of many kinds, on randomly placed sensors.

use std::f64::consts::TAU;

use ndarray::{Array2, Axis};
use rand::RngExt;
use rand_distr::{Binomial, StudentT};
use sparsense_core::{Frame, Positions, Positive, Seed, Sensors, TrialRng};
use sparsense_scan::{Exposure, Table};

use crate::support::{clumped, normal, poisson};

/// A name, the sensors and periods, and the recipe.
pub type Kind = (&'static str, (usize, usize), fn(&mut Maker) -> Table);

const HOUR: f64 = 3600.0;

pub const ONE_PERIOD: &[Kind] = &[
    ("gaussian", (120, 1), |m| m.each(|rng, _, _| normal(rng))),
    ("student", (120, 1), |m| m.each(|rng, _, _| student(rng, 3.0))),
    ("cauchy", (120, 1), |m| m.each(|rng, _, _| student(rng, 1.0))),
    ("lognormal", (120, 1), |m| m.each(|rng, _, _| normal(rng).exp())),
    ("few sensors", (8, 1), |m| m.each(|rng, _, _| normal(rng))),
    ("smooth field", (120, 1), |m| m.over(Maker::smooth, |_, base| base)),
    ("wide field", (120, 1), |m| m.over(|m| m.field(0.3), |rng, base| base + 0.3 * normal(rng))),
    ("noisy field", (120, 1), |m| m.over(Maker::smooth, |rng, base| base + 0.7 * normal(rng))),
    ("rough field", (120, 1), |m| m.over(|m| (m.field(0.3) + m.smooth() + m.fine()) / 1.7, |_, base| base)),
    ("faint field", (120, 1), |m| m.over(Maker::smooth, |rng, base| 0.5 * base + normal(rng))),
    ("faint field, large", (600, 1), |m| m.over(Maker::fine, |rng, base| 0.5 * base + normal(rng))),
    ("lognormal field", (120, 1), |m| m.over(Maker::smooth, |_, base| base.exp())),
    ("slope", (120, 1), |m| m.over(Maker::slope, |rng, base| base + normal(rng))),
    ("poisson", (120, 1), |m| m.peopled(|rng, people, _| poisson(rng, 5.0 * people))),
    ("sparse poisson", (120, 1), |m| m.each(|rng, _, _| poisson(rng, 0.5))),
    ("overdispersed", (120, 1), |m| m.peopled(|rng, people, _| clumped(rng, 5.0 * people, 3.0))),
    ("barely overdispersed", (120, 1), |m| m.peopled(|rng, people, _| clumped(rng, 5.0 * people, 30.0))),
    ("sparse overdispersed", (120, 1), |m| m.each(|rng, _, _| clumped(rng, 0.5, 1.0))),
    ("sparse, unequal", (120, 1), |m| m.peopled(|rng, people, _| clumped(rng, 0.4 * people, 2.0))),
    ("counts on a field", (120, 1), |m| {
        m.over(Maker::smooth, |rng, base| poisson(rng, (2.0 + 0.4 * base).exp()))
    }),
    ("binary", (120, 1), |m| m.each(|rng, _, _| flip(rng, 0.2))),
    ("overdispersed trials", (120, 1), |m| m.trials(0.3)),
];

pub const SERIES: &[Kind] = &[
    ("gaussian series", (30, 24), |m| m.each(|rng, _, _| normal(rng))),
    ("student series", (30, 24), |m| m.each(|rng, _, _| student(rng, 3.0))),
    ("cauchy series", (30, 24), |m| m.each(|rng, _, _| student(rng, 1.0))),
    ("lognormal series", (30, 24), |m| m.each(|rng, _, _| normal(rng).exp())),
    ("lognormal, unequal", (30, 24), |m| {
        m.each(|rng, _, sensor| (1 + sensor % 5) as f64 * normal(rng).exp())
    }),
    ("unequal scales", (30, 24), |m| m.each(|rng, _, sensor| (1.0 + 0.1 * sensor as f64) * normal(rng))),
    ("rain", (30, 24), |m| m.each(|rng, _, _| (normal(rng) - 0.5).max(0.0).powi(2))),
    ("autocorrelated", (30, 24), |m| m.over(|m| m.lasting(0.8), |_, base| base)),
    ("faintly autocorrelated", (30, 24), |m| m.over(|m| m.lasting(0.2), |_, base| base)),
    ("lognormal, autocorrelated", (30, 24), |m| m.over(|m| m.lasting(0.6), |_, base| base.exp())),
    ("random walks", (30, 24), |m| m.over(|m| m.lasting(0.999), |_, base| base)),
    ("shared trend", (30, 24), |m| m.each(|rng, period, _| 0.03 * period as f64 + normal(rng))),
    ("own trends", (30, 24), |m| m.over(Maker::trends, |rng, base| base + normal(rng))),
    ("field series", (30, 24), |m| m.over(Maker::smooth, |rng, base| base + 0.5 * normal(rng))),
    ("faint field series", (30, 24), |m| m.over(Maker::smooth, |rng, base| 0.4 * base + normal(rng))),
    ("drifting field", (30, 24), |m| m.over(Maker::drifting, |rng, base| base + 0.2 * normal(rng))),
    ("restless spells", (30, 24), |m| {
        m.over(|m| m.lasting(0.9), |rng, base| (0.5 * base).exp() * normal(rng))
    }),
    ("two cycles", (30, 24), |m| m.cyclic(12.0, 2.0)),
    ("faint cycles", (30, 24), |m| m.cyclic(8.0, 0.3)),
    ("one cycle", (30, 24), |m| m.cyclic(24.0, 2.0)),
    ("holes", (30, 24), |m| {
        m.over(|m| m.lasting(0.6), |rng, base| if rng.random_bool(0.3) { f64::NAN } else { base })
    }),
    ("three sensors", (3, 100), |m| m.over(|m| m.lasting(0.5), |_, base| base)),
    ("one sensor", (1, 100), |m| m.over(|m| m.lasting(0.5), |_, base| base)),
    ("three periods", (60, 3), |m| {
        m.each(|rng, _, sensor| sensor as f64 + (1 + sensor % 3) as f64 * normal(rng))
    }),
    ("six periods", (60, 6), |m| m.each(|rng, _, _| normal(rng).exp())),
    ("poisson series", (30, 24), |m| m.peopled(|rng, people, _| poisson(rng, 2.0 * people))),
    ("overdispersed series", (30, 24), |m| m.peopled(|rng, people, _| clumped(rng, 3.0 * people, 2.0))),
    ("barely overdispersed series", (30, 24), |m| m.each(|rng, _, _| clumped(rng, 3.0, 15.0))),
    ("sparse overdispersed series", (30, 24), |m| m.each(|rng, _, _| clumped(rng, 0.15, 0.5))),
    ("seasonal counts", (30, 24), |m| {
        m.peopled(|rng, people, period| clumped(rng, people * (1.5 * (period as f64 / 2.0).sin()).exp(), 4.0))
    }),
    ("lasting counts", (30, 24), |m| {
        m.over(|m| m.lasting(0.8), |rng, base| poisson(rng, (1.0 + 0.3 * base).exp()))
    }),
    ("binary series", (30, 24), |m| m.each(|rng, _, sensor| flip(rng, 0.05 * (1 + sensor % 4) as f64))),
    ("sticky binary", (30, 24), |m| m.over(|m| m.lasting(0.6), |_, base| f64::from(base > 1.0))),
    ("binary on a field", (30, 24), |m| {
        m.over(Maker::smooth, |rng, base| f64::from(base + normal(rng) > 1.5))
    }),
];

fn student(rng: &mut TrialRng, freedom: f64) -> f64 {
    rng.sample(StudentT::new(freedom).unwrap())
}

fn flip(rng: &mut TrialRng, chance: f64) -> f64 {
    f64::from(rng.random_bool(chance))
}

/// Sensors scattered over the unit square, and the randomness of one table.
pub struct Maker {
    rng: TrialRng,
    places: Vec<[f64; 2]>,
    shape: (usize, usize),
}

impl Maker {
    pub fn new((sensors, periods): (usize, usize), seed: u64) -> Self {
        let mut rng = Seed(seed).derive("noise").trial(0);
        let places = (0..sensors).map(|_| rng.random()).collect();
        Self { rng, places, shape: (periods, sensors) }
    }

    fn cells(&mut self, mut value: impl FnMut(&mut TrialRng, usize, usize) -> f64) -> Array2<f64> {
        Array2::from_shape_fn(self.shape, |(period, sensor)| value(&mut self.rng, period, sensor))
    }

    fn each(&mut self, value: impl FnMut(&mut TrialRng, usize, usize) -> f64) -> Table {
        let positions = Positions::new(Frame::Planar, self.places.clone()).unwrap();
        Table::new(Sensors::at(positions).unwrap(), self.cells(value)).unwrap()
    }

    fn over(&mut self, base: fn(&mut Self) -> Array2<f64>, value: fn(&mut TrialRng, f64) -> f64) -> Table {
        let base = base(self);
        self.each(|rng, period, sensor| value(rng, base[(period, sensor)]))
    }

    /// One standard normal for each sensor.
    fn traits(&mut self) -> Array2<f64> {
        Array2::from_shape_fn((1, self.shape.1), |_| normal(&mut self.rng))
    }

    /// Counts from `(rng, population, period)`, with lognormal populations.
    fn peopled(&mut self, count: fn(&mut TrialRng, f64, usize) -> f64) -> Table {
        let people = self.traits().exp();
        let table = self.each(|rng, period, sensor| count(rng, people[(0, sensor)], period));
        table.with_exposure(Exposure::Population, people.view()).unwrap()
    }

    /// Cases among trials, whose log odds scatter by `spread`.
    fn trials(&mut self, spread: f64) -> Table {
        let trials = self.traits().mapv(|size| (3.5 + size).exp().ceil());
        let table = self.each(|rng, _, sensor| {
            let chance = (1.0 + (spread * normal(rng) - 1.0).exp()).recip();
            rng.sample(Binomial::new(trials[(0, sensor)] as u64, chance).unwrap()) as f64
        });
        table.with_exposure(Exposure::Trials, trials.view()).unwrap()
    }

    /// A daily wave of `length` periods, whose size and phase differ a little between sensors.
    fn cyclic(&mut self, length: f64, size: f64) -> Table {
        let (sizes, phases) = (self.traits(), self.traits());
        let table = self.each(|rng, period, sensor| {
            let phase = TAU * period as f64 / length + 0.2 * phases[(0, sensor)];
            size * (1.0 + 0.2 * sizes[(0, sensor)]) * phase.sin() + normal(rng)
        });
        table.with_period(Positive::try_from(24.0 * HOUR / length).unwrap())
    }

    /// A fresh field of unit variance in each period, with correlation `exp(-d² / 2 range²)`.
    fn field(&mut self, range: f64) -> Array2<f64> {
        const WAVES: usize = 60;
        let mut field = Array2::zeros(self.shape);
        for mut row in field.rows_mut() {
            for _ in 0..WAVES {
                let [east, north] = [(); 2].map(|()| normal(&mut self.rng) / range);
                let phase = self.rng.random_range(0.0..TAU);
                for (value, [x, y]) in row.iter_mut().zip(&self.places) {
                    *value += (2.0 / WAVES as f64).sqrt() * (east * x + north * y + phase).cos();
                }
            }
        }
        field
    }

    fn smooth(&mut self) -> Array2<f64> {
        self.field(0.12)
    }

    fn fine(&mut self) -> Array2<f64> {
        self.field(0.05)
    }

    /// A wide field that changes slowly, as weather does.
    fn drifting(&mut self) -> Array2<f64> {
        let mut field = self.field(0.3);
        field.accumulate_axis_inplace(Axis(0), |before, now| *now = 0.8 * before + 0.6 * *now);
        field
    }

    fn slope(&mut self) -> Array2<f64> {
        Array2::from_shape_fn(self.shape, |(_, sensor)| 3.0 * self.places[sensor][0])
    }

    fn trends(&mut self) -> Array2<f64> {
        let (slopes, periods) = (self.traits(), self.shape.0 as f64);
        self.cells(|_, period, sensor| 2.0 * slopes[(0, sensor)] * period as f64 / periods)
    }

    /// First-order autoregressions of unit variance.
    fn lasting(&mut self, correlation: f64) -> Array2<f64> {
        let (mut state, fresh) = (self.traits(), (1.0 - correlation * correlation).sqrt());
        self.cells(|rng, _, sensor| {
            state[(0, sensor)] = correlation * state[(0, sensor)] + fresh * normal(rng);
            state[(0, sensor)]
        })
    }
}
