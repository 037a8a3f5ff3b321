//! What training stores, and the scorer that is built from it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use sparsense_core::{Error as CoreError, Metric, Network, Phase, Pick, Point, Time, distance};

use super::{
    FixedTables, PickScorer,
    baseline::{REPEAT_S, TrainingCounts},
    rates::RateTracker,
};
use crate::{
    Observation, Result, Scorer, StreamDetector,
    detector::all_at_once,
    groups::{Detail, Groups},
    wavefront::{
        WaveTables,
        geometry::ArrayGeometry,
        propagation::{P, Propagation, S},
        screen::SourceScreen,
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
    pub(super) baseline: TrainingCounts,
    #[serde(rename = "law")]
    pub(super) propagation: Option<Propagation>,
    pub(super) gate: f32,
    /// The number of events that the propagation model was learned from.
    #[serde(rename = "lessons")]
    pub(super) training_events: usize,
}

/// The parts of a scorer that do not depend on the propagation model.
pub(super) struct SpatialTables {
    pub geometry: Option<Arc<ArrayGeometry>>,
    groups: Arc<Groups>,
}

impl SpatialTables {
    pub fn new(network: &Network) -> Result<Self> {
        network.check()?;
        let geometry = network.sensors.positions().map(|positions| Arc::new(ArrayGeometry::new(positions)));
        let metric = network.metric();
        let detail = if matches!(metric, Metric::Distance(..)) { Detail::Coarse } else { Detail::Fine };
        Ok(Self { groups: Arc::new(Groups::new(&metric, detail)), geometry })
    }
}

impl StreamDetector for WavefrontModel {
    fn scorer(&self, network: &Network) -> Result<Box<dyn Scorer>> {
        let (sensors, positions) = (network.sensors.count(), network.sensors.positions());
        let is_valid = (1..=sensors).contains(&self.baseline.picks.len())
            && (1.0..1e12).contains(&self.baseline.live_seconds)
            && !self.gate.is_nan()
            && self.propagation.as_ref().is_none_or(|model| model.is_valid(sensors) && positions.is_some());
        CoreError::check_consistent("wavefront model", is_valid)?;
        let mut model = self.clone();
        model.baseline.picks.resize(sensors, 0);
        Ok(Box::new(model.scorer_on(&SpatialTables::new(network)?)))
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
    pub(super) fn scorer_on(&self, spatial: &SpatialTables) -> PickScorer {
        let waves =
            self.propagation.clone().zip(spatial.geometry.clone()).map(|(model, geometry)| WaveTables {
                screen: SourceScreen::new(&geometry, &model, &self.baseline.online()),
                model,
                geometry,
            });
        let crossing = waves.as_ref().map_or(0.0, |waves| waves.screen.crossing_seconds);
        let (untrained, least) = BURST_LOG_PRIOR;
        let tables = FixedTables {
            burst_log_prior: if waves.is_some() {
                (untrained - (self.training_events as f64 / 10.0).ln_1p()).max(least)
            } else {
                0.0
            },
            waves,
            groups: spatial.groups.clone(),
            gate: self.gate,
            learning_delay: crossing.clamp(8.0, 60.0),
            horizon: (4.0 * crossing).clamp(120.0, 900.0),
            sensors: self.baseline.picks.len(),
        };
        PickScorer::new(tables, RateTracker::new(&self.baseline, &spatial.groups))
    }

    /// The number of events that it learned from.
    pub fn events_learned_from(&self) -> usize {
        self.training_events
    }

    /// The P and S speeds that it expects, if it looks for waves.
    pub fn speeds(&self) -> Option<[f64; 2]> {
        self.propagation.as_ref().map(|model| model.slowness.map(|slowness| slowness.mean.recip()))
    }

    /// The picks of a wave from under the first of `points` that every one of them picks on time.
    fn perfect_wave(&self, points: &[Point]) -> Vec<Observation> {
        let Some(model) = &self.propagation else { return Vec::new() };
        let has_s =
            model.labels[S][Phase::S as usize] > 1.0 || (self.training_events > 0 && model.shares[S] > 0.3);
        let pick = |wave: usize, sensor: usize| {
            let travel = model.travel(wave, distance(points[0], points[sensor])) + REPEAT_S * wave as f64;
            Observation::from(Pick::new(Time(0).plus(travel), sensor as u32))
        };
        let waves = if has_s { P..=S } else { P..=P };
        let mut picks: Vec<_> =
            waves.flat_map(|wave| (0..points.len()).map(move |sensor| pick(wave, sensor))).collect();
        picks.sort_by_key(Observation::key);
        picks
    }
}
