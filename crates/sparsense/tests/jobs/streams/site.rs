//! Networks of any size in three dimensions, with quakes whose sources are known.

use rand::RngExt;
use rand_distr::StandardNormal;
use sparsense::{
    Attenuation, Frame, Marks, Motion, Phase, Point, Positions, Seed, Sensors, Signal, Silent, TrialRng,
    distance,
    io::parse_time,
    picks::{self, EventRecord, Record, StreamModel, Training},
    stream::Observation,
};

use super::scene::{HOUR, at, records};

#[derive(Clone)]
pub struct Site {
    pub rng: TrialRng,
    /// East, north and depth.
    pub places: Vec<Point>,
    pub width: f64,
    pub seconds: f64,
    pub speeds: [f64; 2],
    pub jitter: f64,
    /// The chance of picking P and S.
    pub chances: [f64; 2],
    pub picks: Vec<Observation>,
    /// Each quake's origin time, source and magnitude.
    pub quakes: Vec<(f64, Point, f64)>,
}

impl Site {
    /// Sensors scattered over a square at sea level, for two hours.
    pub fn new(sensors: usize, width: f64, jitter: f64) -> Self {
        let mut rng = Seed(sensors as u64).trial(0);
        let places = (0..sensors)
            .map(|_| [width, width, 0.0].map(|side| side * rng.random_range(-0.5..0.5)))
            .collect();
        let (picks, quakes) = Default::default();
        Self {
            rng,
            places,
            width,
            seconds: 2.0 * HOUR,
            speeds: [6.0, 3.45],
            jitter,
            chances: [0.85, 0.6],
            picks,
            quakes,
        }
    }

    /// Adds a pick with a timing error of `error`, and a random label unless it is given one.
    pub fn pick(
        &mut self,
        sensor: usize,
        seconds: f64,
        error: f64,
        phase: Option<Phase>,
    ) -> &mut Observation {
        let phase = phase.unwrap_or([Phase::P, Phase::S][self.rng.random_range(0..2)]);
        let time = at(seconds + error * self.rng.sample::<f64, _>(StandardNormal));
        self.picks.push_mut(Observation::new(time, sensor as u32, Signal::Pick(phase)))
    }

    pub fn noise(mut self, per_hour: f64) -> Self {
        for _ in 0..(per_hour * self.seconds / HOUR) as usize * self.places.len() {
            let (sensor, seconds) =
                (self.rng.random_range(0..self.places.len()), self.rng.random_range(0.0..self.seconds));
            self.pick(sensor, seconds, 0.0, None);
        }
        self
    }

    pub fn quake(&mut self, seconds: f64, source: Point) {
        self.quakes.push((seconds, source, self.rng.random_range(1.0..3.0)));
        for (sensor, wave) in (0..self.places.len()).flat_map(|sensor| [(sensor, 0), (sensor, 1)]) {
            if self.rng.random::<f64>() < self.chances[wave] {
                let time = seconds + distance(self.places[sensor], source) / self.speeds[wave];
                self.pick(sensor, time, self.jitter * [1.0, 1.5][wave], Some([Phase::P, Phase::S][wave]));
            }
        }
    }

    /// Quakes spread evenly in time, under the network, between these depths.
    pub fn quakes(mut self, count: u32, depths: std::ops::Range<f64>) -> Self {
        for number in 0..count {
            let seconds =
                (f64::from(number) + self.rng.random_range(0.3..0.7)) * self.seconds / f64::from(count);
            let [east, north] = [(); 2].map(|()| self.width * self.rng.random_range(-0.35..0.35));
            let depth = self.rng.random_range(depths.clone());
            self.quake(seconds, [east, north, depth]);
        }
        self
    }

    /// Gives the quakes' picks the published peak velocities times `gain`, with a scatter of 0.2 in the logarithm.
    pub fn with_amplitudes(mut self, gain: f64, motion: Motion) -> Self {
        for pick in &mut self.picks {
            let quake = self.quakes.iter().find(|quake| (0.0..30.0).contains(&pick.time.since(at(quake.0))));
            let log = quake.map_or(-7.5, |quake| {
                Attenuation::log_velocity(quake.2, distance(quake.1, self.places[pick.sensor as usize]))
            });
            let amplitude = gain * 10_f64.powf(log + 0.2 * self.rng.sample::<f64, _>(StandardNormal));
            pick.marks = Marks::default().with_amplitude(amplitude, motion);
        }
        self
    }

    pub fn train(&self, training: &Training) -> sparsense::Result<StreamModel> {
        let positions =
            Positions::new(Frame::Planar, self.places.iter().map(|place| [place[0], place[1]]).collect())?;
        let sensors =
            Sensors::at(positions.with_elevations(self.places.iter().map(|place| -place[2]).collect())?)?;
        let slides = Some((10.0 * 24.0 * HOUR / self.seconds).min(40.0) as u64);
        picks::train(sensors.into(), self.picks.clone(), &Training { slides, ..training.clone() }, &Silent)
    }

    /// Every event as known at its end.
    pub fn events(&self, training: &Training) -> Vec<EventRecord> {
        let ended = |record| if let Record::Update(event) = record { Some(event) } else { None };
        records(&self.train(training).unwrap(), &self.picks).into_iter().filter_map(ended).collect()
    }

    /// The one event of each quake, and then the other events. A quake with none or several fails the test.
    pub fn split(&self, mut events: Vec<EventRecord>) -> (Vec<EventRecord>, Vec<EventRecord>) {
        let of_quake = |&(seconds, source, _): &(f64, Point, f64)| {
            let slack = 0.2 * distance(source, [0.0; 3]).max(self.width) / self.speeds[0];
            let origin = |event: &EventRecord| {
                Some(parse_time(event.origin_time.as_ref()?).unwrap().since(at(seconds)))
            };
            let mut own: Vec<_> =
                events.extract_if(.., |event| origin(event).is_some_and(|lag| lag.abs() < slack)).collect();
            assert_eq!(own.len(), 1, "the quake at {seconds} s and {source:?}");
            own.remove(0)
        };
        (self.quakes.iter().map(of_quake).collect(), events)
    }

    /// Each quake's error in place and in depth.
    pub fn errors(&self, found: &[EventRecord]) -> Vec<[f64; 2]> {
        let errors = |(event, &(_, [east, north, depth], _)): (&EventRecord, &(f64, Point, f64))| {
            [
                (event.x.unwrap() - east).hypot(event.y.unwrap() - north),
                (event.depth_km.unwrap() - depth).abs(),
            ]
        };
        found.iter().zip(&self.quakes).map(errors).collect()
    }

    /// Every quake must be one event, with median errors within these, and few other events may be raised.
    pub fn assert_located(&self, allowed: [f64; 2]) {
        let (found, others) = self.split(self.events(&Training::default()));
        let errors = self.errors(&found);
        let medians =
            [0, 1].map(|axis| sparsense::robust::median(errors.iter().map(|error| error[axis])).unwrap());
        assert!(medians[0] <= allowed[0] && medians[1] <= allowed[1], "{medians:?}");
        assert!(others.len() <= 2 + (self.seconds / (4.0 * HOUR)) as usize, "{others:#?}");
    }
}
