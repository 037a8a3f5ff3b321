//! What training stores, and the scorer that is built from it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use sparsense_core::{Error as CoreError, Metric, Network, Phase, Pick, Point, Time, distance};

use super::{
    PickScorer, Shapes,
    baseline::Baseline,
    noise::{ECHO_S, Noise},
};
use crate::{
    Observation, Result, Scorer, StreamDetector,
    groups::{Detail, Groups},
    scorer::all_at_once,
    wavefront::{
        Waves,
        law::{Law, P, S},
        screen::Screen,
        terrain::Terrain,
    },
};

/// A burst has this log prior against a wave before training, and down to this once waves are common.
const BURST_LOG_PRIOR: (f64, f64) = (-3.0, -5.5);

/// The trained default detector for picks.
///
/// With positions it looks for wavefronts and for bursts of any size. With a graph, or with
/// neither, it looks for bursts alone.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WavefrontModel {
    pub(super) baseline: Baseline,
    pub(super) law: Option<Law>,
    pub(super) gate: f32,
    /// The number of events that the law was learned from.
    pub(super) lessons: usize,
}

/// The parts of a scorer that do not depend on the law.
pub(super) struct Ground {
    pub terrain: Option<Arc<Terrain>>,
    groups: Arc<Groups>,
}

impl Ground {
    pub fn new(network: &Network) -> Result<Self> {
        network.check()?;
        let terrain = network.sensors.positions().map(|positions| Arc::new(Terrain::new(positions)));
        let metric = network.metric();
        let detail = if matches!(metric, Metric::Distance(..)) { Detail::Coarse } else { Detail::Fine };
        Ok(Self { groups: Arc::new(Groups::new(&metric, detail)), terrain })
    }
}

impl StreamDetector for WavefrontModel {
    fn scorer(&self, network: &Network) -> Result<Box<dyn Scorer>> {
        let (sensors, positions) = (network.sensors.count(), network.sensors.positions());
        let is_valid = (1..=sensors).contains(&self.baseline.picks.len())
            && (1.0..1e12).contains(&self.baseline.live_seconds)
            && !self.gate.is_nan()
            && self.law.as_ref().is_none_or(|law| law.is_valid(sensors) && positions.is_some());
        CoreError::check_consistent("wavefront model", is_valid)?;
        let mut model = self.clone();
        model.baseline.picks.resize(sensors, 0);
        Ok(Box::new(model.scorer_on(&Ground::new(network)?)))
    }

    fn takes_new_sensors(&self) -> bool {
        true
    }

    fn plainest_events(&self, network: &Network) -> Vec<Vec<Observation>> {
        let burst = all_at_once(network);
        let wave = network.sensors.positions().map(|all| self.perfect_wave(&all.points()[..burst.len()]));
        [burst].into_iter().chain(wave).collect()
    }
}

impl WavefrontModel {
    pub(super) fn scorer_on(&self, ground: &Ground) -> PickScorer {
        let waves = self.law.clone().zip(ground.terrain.clone()).map(|(law, terrain)| Waves {
            screen: Screen::new(&terrain, &law, &self.baseline.online()),
            law,
            terrain,
        });
        let crossing = waves.as_ref().map_or(0.0, |waves| waves.screen.crossing_seconds);
        let (untrained, least) = BURST_LOG_PRIOR;
        let shapes = Shapes {
            burst_log_prior: if waves.is_some() {
                (untrained - (self.lessons as f64 / 10.0).ln_1p()).max(least)
            } else {
                0.0
            },
            waves,
            groups: ground.groups.clone(),
            gate: self.gate,
            learning_delay: crossing.clamp(8.0, 60.0),
            horizon: (4.0 * crossing).clamp(120.0, 900.0),
            sensors: self.baseline.picks.len(),
        };
        PickScorer::new(shapes, Noise::new(&self.baseline, &ground.groups))
    }

    /// The number of events that it learned from.
    pub fn events_learned_from(&self) -> usize {
        self.lessons
    }

    /// The P and S speeds that it expects, if it looks for waves.
    pub fn speeds(&self) -> Option<[f64; 2]> {
        self.law.as_ref().map(|law| law.slowness.map(|slowness| slowness.mean.recip()))
    }

    /// The picks of a wave from under the first of `points` that every one of them picks on time.
    fn perfect_wave(&self, points: &[Point]) -> Vec<Observation> {
        let Some(law) = &self.law else { return Vec::new() };
        let has_s = law.labels[S][Phase::S as usize] > 1.0 || (self.lessons > 0 && law.shares[S] > 0.3);
        let pick = |wave: usize, sensor: usize| {
            let travel = law.travel(wave, distance(points[0], points[sensor])) + ECHO_S * wave as f64;
            Observation::from(Pick::new(Time(0).plus(travel), sensor as u32))
        };
        let waves = if has_s { P..=S } else { P..=P };
        let mut picks: Vec<_> =
            waves.flat_map(|wave| (0..points.len()).map(move |sensor| pick(wave, sensor))).collect();
        picks.sort_by_key(Observation::key);
        picks
    }
}
