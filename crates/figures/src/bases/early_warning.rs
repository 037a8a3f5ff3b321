//! Figures 11 and 12: detection time at one false alarm a year, with bases learned from simulated quakes.

use ndarray::{Array2, s};
use rand::RngExt;
use rand_distr::StandardNormal;
use sparsense::{
    FalseAlarmRate, Frame, Positions, Probability, Quake, TrialRng,
    basis::{Slsa, theory::hoeffding_threshold},
    catalogue::Fitted,
    detect::{self, Calibration},
    distance,
    models::{
        noise::Noise,
        quake::{Prior, Simulator, Waves},
    },
};
use sparsense_eval::{Bootstrap, DetectionTimes, Experiment, Result};

use super::california::{catalogue, map, moved, on_map};
use crate::{
    FigureRun,
    plot::{Axis, Figure, Subplot},
    run::LearnedBases,
};

/// The earlier part of the catalogue is the prior for training, and the rest is the source of test quakes.
const TRAINING_SHARE: f64 = 0.7;
/// Tests from a quake's first pick to the horizon.
const TESTS: usize = 40;
/// Training snapshots are taken up to this share of the horizon after the first pick.
const TRAINING_SPAN: f64 = 0.4;

/// SS-k tries groups of the network's size over each of these.
const GROUP_DIVISORS: [usize; 4] = [16, 8, 4, 2];
/// The map shows test quakes this near the first sensor.
const MAP_KM: f64 = 50.0;

struct Deployment {
    title: &'static str,
    sensors: usize,
    /// Draws a sensor's latitude and longitude.
    place: fn(&mut TrialRng) -> [f64; 2],
    waves: Waves,
    flip: f64,
    examples: usize,
    seconds_per_test: f64,
}

pub(crate) fn community(context: &FigureRun<'_>) -> Result<Figure> {
    const PASADENA: [f64; 2] = [34.14, -118.13];
    let place = |rng: &mut TrialRng| {
        let spread = if rng.random_bool(0.5) { 5.0 } else { 20.0 };
        moved(PASADENA, [(); 2].map(|()| spread * rng.sample::<f64, _>(StandardNormal)))
    };
    let deployment = Deployment {
        title: "Figure 11: detection time on a community network",
        sensors: 128,
        place,
        waves: Waves::default(),
        flip: 0.05,
        examples: 1000,
        seconds_per_test: 0.5,
    };
    deployment.figure(context)
}

pub(crate) fn dense_array(context: &FigureRun<'_>) -> Result<Figure> {
    const LONG_BEACH: [f64; 2] = [33.8, -118.17];
    let deployment = Deployment {
        title: "Figure 12: detection time on a dense 5 x 7 km array",
        sensors: context.size(1000, 200),
        place: |rng| moved(LONG_BEACH, [rng.random_range(-3.5..3.5), rng.random_range(-2.5..2.5)]),
        waves: Waves { timing_error: 0.02, ..Waves::default() },
        flip: 0.15,
        examples: context.size(2000, 400),
        seconds_per_test: 0.025,
    };
    deployment.figure(context)
}

impl Deployment {
    fn horizon(&self) -> f64 {
        TESTS as f64 * self.seconds_per_test
    }

    fn figure(&self, context: &FigureRun<'_>) -> Result<Figure> {
        let (quakes, source) = catalogue(context)?;
        let (earlier, later) = quakes.split_at((TRAINING_SHARE * quakes.len() as f64) as usize);
        let mut rng = context.seed.derive("layout").trial(0);
        let positions =
            Positions::new(Frame::Geographic, (0..self.sensors).map(|_| (self.place)(&mut rng)).collect())?;
        let simulator = |quakes| Simulator::new(&positions, self.waves, Prior::catalogue(quakes));
        let (trainer, tester) = (simulator(earlier)?, simulator(later)?);

        let latest = TRAINING_SPAN * self.horizon();
        let snapshot = |rng: &mut TrialRng| trainer.pattern(rng.random_range(0.0..latest), rng);
        let examples = Experiment::new(self.sensors, snapshot, context.seed).examples(self.examples)?;
        let noise = Noise::binary(self.flip)?;
        let scans = GROUP_DIVISORS.map(|divisor| format!("ss-k:k={}", self.sensors / divisor));
        let baselines: Vec<_> = ["avg"].into_iter().chain(scans.iter().map(String::as_str)).collect();
        let field = LearnedBases::learn(examples.view(), Slsa::default(), context)?.field(
            &baselines,
            (examples.view(), Some(&positions)),
            &noise,
            context,
        )?;

        let (tested, readings) = self.test_quakes(&tester, &noise, context)?;
        let (results, silent) = self.time(&field, &readings, &noise, context)?;
        let point = |place| Frame::Geographic.point(place);
        let is_near =
            |place: &&[f64; 2]| distance(point(**place), point(positions.coordinates()[0])) < MAP_KM;
        let epicentres =
            tested.iter().filter_map(|quake| quake.epicentre.as_ref()).filter(is_near).take(20).map(on_map);
        let layout = map("(a) Layout").dots("", positions.coordinates().iter().map(on_map)).picture_only();
        let mut found = Subplot::new(
            "(b) Quakes found",
            Axis::linear("seconds after the first pick"),
            Axis::share("share found"),
        );
        let mut means =
            Subplot::new("(c) Mean detection time", Axis::categories("", [""]), Axis::linear("seconds"));
        for (name, times) in &results {
            let moments = (1..=TESTS).map(|test| test as f64 * self.seconds_per_test);
            found = found.line(name, moments.map(|moment| [moment, times.found_within(moment)]));
            means = means.bars(name, [times.mean()]);
        }
        Ok(Figure::new(self.title, [layout.dots("some test quakes", epicentres).picture_only(), found, means])
            .note(format!(
                "Simulated: {} sensors with binary noise {}, a test every {} s and one false alarm a year. {} training \
                 snapshots come from the earlier {:.0}% of the catalogue, and {} test quakes from the rest. A miss counts as {} s, \
                 and ss-k is the best of four sizes in hindsight. {source}",
                self.sensors,
                self.flip,
                self.seconds_per_test,
                self.examples,
                100.0 * TRAINING_SHARE,
                tested.len(),
                self.horizon()
            ))
            .note(silent)
            .note(leads(&results, context)?))
    }

    /// Quakes that some sensor picks, and `TESTS` rows of readings of each. A sensor stays active once it picks.
    fn test_quakes(
        &self,
        simulator: &Simulator,
        noise: &Noise,
        context: &FigureRun<'_>,
    ) -> Result<(Vec<Quake>, Array2<f64>)> {
        let seed = context.seed.derive("test quakes");
        let draws = (0..context.size(1000, 50)).map(|trial| {
            let mut rng = seed.trial(trial);
            let quake = simulator.source(&mut rng);
            (quake, simulator.arrivals(&quake, &mut rng))
        });
        let (quakes, arrivals): (Vec<_>, Vec<_>) = draws.filter(|(_, picks)| !picks.is_empty()).unzip();
        let mut signals = Array2::zeros((quakes.len() * TESTS, self.sensors));
        for (mut signals, picks) in signals.axis_chunks_iter_mut(ndarray::Axis(0), TESTS).zip(arrivals) {
            for pick in &picks {
                let test = (pick.time.since(picks[0].time) / self.seconds_per_test) as usize;
                signals.slice_mut(s![test.min(TESTS).., pick.sensor as usize]).fill(1.0);
            }
        }
        Ok((quakes, noise.corrupt_all(signals.view(), seed.derive("noise"))?))
    }

    /// Times every detector at its calibrated threshold, and ICA at the paper's threshold too. The note
    /// names any that could never alarm.
    fn time(
        &self,
        field: &[(String, Fitted)],
        readings: &Array2<f64>,
        noise: &Noise,
        context: &FigureRun<'_>,
    ) -> Result<(Vec<(String, DetectionTimes)>, String)> {
        let budget =
            Probability::try_from(self.seconds_per_test / "1/year".parse::<FalseAlarmRate>()?.interval())?;
        let (mut results, mut silent) = (Vec::<(String, DetectionTimes)>::new(), Vec::new());
        for (name, detector) in field {
            let scores = detector.score_rows(readings.view())?.to_vec();
            let times = |threshold: f64| {
                let first_alarm = |scores: &[f64]| scores.iter().position(|&score| score > threshold);
                let delays = scores
                    .chunks(TESTS)
                    .map(|scores| Some((first_alarm(scores)? + 1) as f64 * self.seconds_per_test));
                DetectionTimes::new(delays, self.horizon().try_into()?)
            };
            let calibration = Calibration { noise, budget, seed: context.seed, progress: context.progress };
            let threshold = match detector.threshold(&calibration) {
                // Silence is then the only way to keep the budget, and that is the detector's result.
                Err(detect::Error::NeverAlarms { .. }) => {
                    silent.push(name.as_str());
                    f64::INFINITY
                }
                threshold => threshold?.level,
            };
            results.push((name.clone(), times(threshold)?));
            if name == "ica" {
                // Scores are in standard deviations.
                let threshold =
                    hoeffding_threshold(detector.projection().responses(), budget) / noise.deviation(0);
                results.push(("ica, Hoeffding".into(), times(threshold)?));
            }
        }
        // Of several settings of one detector, the quickest stays.
        results.dedup_by(|later, kept| {
            if later.0 == kept.0 && later.1.mean() < kept.1.mean() {
                std::mem::swap(later, kept);
            }
            later.0 == kept.0
        });
        let note = |name| format!("One setting of {name} cannot keep the budget, so it misses every quake. ");
        Ok((results, silent.into_iter().map(note).collect()))
    }
}

/// How far the learned detectors lead the baselines, in words.
fn leads(results: &[(String, DetectionTimes)], context: &FigureRun<'_>) -> Result<String> {
    let bootstrap = Bootstrap { seed: context.seed, ..Bootstrap::default() };
    let times = |wanted| &results.iter().find(|(name, _)| name == wanted).expect("a contender").1;
    let describe = |[first, second]: [_; 2]| {
        let lead = bootstrap.delay_difference(times(second), times(first))?;
        Ok(format!("{first} on {second} {:.3} ({:.3} to {:.3})", lead.estimate, lead.low, lead.high))
    };
    let pairs = [["ica", "avg"], ["ica", "ss-k"], ["ica", "slsa"], ["mixture", "ica"]];
    let leads = pairs.into_iter().map(describe).collect::<Result<Vec<_>>>()?;
    Ok(format!("Seconds gained, with 95% paired intervals: {}.", leads.join("; ")))
}
