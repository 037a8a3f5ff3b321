//! What training stores, and the scorer that is built from it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use sparsense_core::{Error as CoreError, Graph, Phase, Pick, Point, Positions, Time, distance};

use super::{
    PickScorer, Shapes,
    baseline::Baseline,
    noise::{ECHO_S, Noise},
};
use crate::{
    Layout, Observation, Result, Scorer,
    groups::{Detail, Groups},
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
    pub fn new(sensors: usize, positions: Option<&Positions>, graph: Option<&Graph>) -> Result<Self> {
        let terrain = positions.map(|positions| Arc::new(Terrain::new(positions)));
        let (layout, detail, described) = match (graph, &terrain) {
            (Some(graph), _) => (Layout::Graph(graph), Detail::Fine, graph.vertices()),
            (None, Some(terrain)) => (Layout::Points(&terrain.points), Detail::Coarse, sensors),
            (None, None) => (Layout::Unknown, Detail::Fine, sensors),
        };
        CoreError::check_count("vertices", sensors, described)?;
        CoreError::check_count(
            "positions",
            sensors,
            terrain.as_ref().map_or(sensors, |terrain| terrain.points.len()),
        )?;
        Ok(Self { groups: Arc::new(Groups::new(layout, sensors, detail)), terrain })
    }
}

impl WavefrontModel {
    /// A scorer at the start of a stream, on the network that the model was trained on.
    ///
    /// Sensors that have joined since follow the others in `sensors`, `positions` and `graph`.
    pub fn scorer(
        &self,
        sensors: usize,
        positions: Option<&Positions>,
        graph: Option<&Graph>,
    ) -> Result<Box<dyn Scorer>> {
        let is_valid = (1..=sensors).contains(&self.baseline.picks.len())
            && (1.0..1e12).contains(&self.baseline.live_seconds)
            && !self.gate.is_nan()
            && self.law.as_ref().is_none_or(|law| law.is_valid(sensors) && positions.is_some());
        CoreError::check_consistent("wavefront model", is_valid)?;
        let mut model = self.clone();
        model.baseline.picks.resize(sensors, 0);
        Ok(Box::new(model.scorer_on(&Ground::new(sensors, positions, graph)?)))
    }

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
    pub fn perfect_wave(&self, points: &[Point]) -> Vec<Observation> {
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
