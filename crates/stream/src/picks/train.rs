//! Trains the default detector on an unlabelled recording.

use std::sync::Arc;

use sparsense_core::{FalseAlarmRate, Network, Positive, Progress, Seed};

use super::{
    PickScorer,
    baseline::TrainingCounts,
    history::RecentPick,
    model::{SpatialTables, WavefrontModel},
};
use crate::{
    Background, Finding, Observation, Recording, Result, replay,
    wavefront::{
        WaveTables,
        learn::{TrainingEvent, learn},
        propagation::{CRUSTAL_SPEED, P, Propagation},
    },
};

/// Training looks at this many picks at most; calibration sees them all.
const MOST_PICKS: usize = 2_000_000;
/// The screen passes about this many chance sources a day, and 20 more for each false alarm allowed.
const FITS_PER_DAY: f64 = 2500.0;
const FEWEST_FITS: f64 = 200.0;
const LOWEST_GATE: f32 = -100.0;
/// Learning takes events above a threshold that lets this many false alarms into the recording, if
/// there are then at least this many events. Failing both, they could all be false, and nothing is learned.
const TRAINING_CUTS: [(f64, usize); 2] = [(8.0, 30), (1.0, 6)];
/// P speeds to try, in km/s, besides the crust's.
const OTHER_SPEEDS: [f64; 3] = [7.6, 4.2, 2.9];

/// Settings of the default detector. The defaults need no tuning.
#[derive(Clone, Copy, Debug)]
pub struct WavefrontSettings {
    /// The P speed to start from, in coordinate units per second. By default several are tried.
    pub speed: Option<Positive>,
    /// Rounds of learning from the detector's own alarms.
    pub rounds: usize,
}

impl Default for WavefrontSettings {
    fn default() -> Self {
        Self { speed: None, rounds: 4 }
    }
}

impl WavefrontSettings {
    /// Learns the noise, and from the events that stand out of it, how waves show on this network.
    pub fn train(
        &self,
        recording: &Recording,
        network: &Network,
        budget: FalseAlarmRate,
        seed: Seed,
        progress: &dyn Progress,
    ) -> Result<WavefrontModel> {
        sparsense_core::Error::check_count("sensors", network.sensors.count(), recording.sensors())?;
        let spatial = SpatialTables::new(network)?;
        let model = WavefrontModel {
            baseline: TrainingCounts::of(recording),
            propagation: None,
            gate: 0.0,
            training_events: 0,
        };
        let Some(geometry) = &spatial.geometry else { return Ok(model) };
        let sample = recording.sample(MOST_PICKS)?;
        let trainer = Trainer {
            spatial: &spatial,
            sample: &sample,
            model,
            budget,
            seed: seed.derive("training"),
            progress,
        };

        let labels = label_shares(&sample);
        let first = Propagation::new(geometry, self.speed.map_or(CRUSTAL_SPEED, Positive::get), labels);
        let mut starts = vec![first.clone()];
        if self.rounds > 0 {
            if first.second_path(P, geometry.radius).is_some() {
                starts.push(Propagation { head_wave: false, ..first });
            }
            if self.speed.is_none() {
                starts.extend(OTHER_SPEEDS.map(|speed| Propagation {
                    head_wave: false,
                    ..Propagation::new(geometry, speed, labels)
                }));
            }
        }
        progress.begin("learning from the strongest events", (starts.len() + self.rounds) as u64);
        let (mut round, cuts) = trainer.first_round(starts)?;
        let default = round.waves().model.clone();
        for _ in 0..self.rounds {
            if !round.training_events.is_empty() {
                let propagation = learn(round.waves(), &default, labels, &round.training_events);
                round = trainer.round(trainer.gated(propagation, round.training_events.len(), None), cuts)?;
            }
        }
        Ok(round.model)
    }
}

struct Trainer<'a> {
    spatial: &'a SpatialTables,
    sample: &'a Recording,
    model: WavefrontModel,
    budget: FalseAlarmRate,
    seed: Seed,
    progress: &'a dyn Progress,
}

/// A model, and the events that it finds.
struct TrainingRound {
    model: WavefrontModel,
    scorer: PickScorer,
    training_events: Vec<TrainingEvent>,
    /// The evidence for its propagation model, in which no one event can decide.
    merit: f64,
    /// Events of any shape that cleared the strict cut.
    alarms: usize,
}

impl TrainingRound {
    fn waves(&self) -> &WaveTables {
        self.scorer.tables.waves.as_ref().expect("a round has a propagation model")
    }
}

impl Trainer<'_> {
    /// The round of the start that explains the recording best, and the scores of [`TRAINING_CUTS`].
    fn first_round(&self, mut starts: Vec<Propagation>) -> Result<(TrainingRound, [f64; 2])> {
        const SLIDES: u64 = 4;
        /// The first start is the usual one, and another must beat it by this much.
        const CLEAR_LEAD: f64 = 1.03;
        let first = self.gated(starts.remove(0), 0, None);
        let background =
            Background::measure(&first.1, self.sample, self.seed, 0..SLIDES, &sparsense_core::Silent)?;
        let cut = |(false_alarms, _): (f64, usize)| {
            background.threshold((false_alarms / self.sample.live_seconds()).min(1.0).try_into()?)
        };
        let (cuts, gate) = ([cut(TRAINING_CUTS[0])?, cut(TRAINING_CUTS[1])?], first.0.gate);
        let mut best = self.round(first, cuts)?;
        // With the wrong speed, events still show as bursts. If there are none, no speed can be told.
        starts.retain(|_| best.alarms >= TRAINING_CUTS[1].1);
        for propagation in starts {
            let round = self.round(self.gated(propagation, 0, Some(gate)), cuts)?;
            if round.merit > CLEAR_LEAD * best.merit {
                best = round;
            }
        }
        Ok((best, cuts))
    }

    fn round(
        &self,
        (model, mut scorer): (WavefrontModel, PickScorer),
        cuts: [f64; 2],
    ) -> Result<TrainingRound> {
        scorer.training_events = Some(Vec::new());
        let findings = replay(&mut scorer, self.sample.observations().iter().copied(), cuts[0])?;
        let alarms = findings
            .iter()
            .filter(|finding| matches!(finding, Finding::Ended(event) if event.score > cuts[1]))
            .count();
        let mut training_events = scorer.training_events.take().unwrap_or_default();
        let above = |cut: f64| training_events.iter().filter(move |event| event.solution.score > cut);
        let cut =
            cuts.into_iter().zip(TRAINING_CUTS).find(|&(cut, (_, fewest))| above(cut).count() >= fewest);
        training_events.retain(|event| cut.is_some_and(|(cut, _)| event.solution.score > cut));
        let merit =
            training_events.iter().map(|event| (event.solution.score - cuts[0]).max(0.0).sqrt()).sum();
        self.progress.advance(1)?;
        Ok(TrainingRound { model, scorer, training_events, merit, alarms })
    }

    /// The model with this propagation model, and a gate that passes as many chance sources as can be afforded.
    fn gated(
        &self,
        propagation: Propagation,
        training_events: usize,
        gate: Option<f32>,
    ) -> (WavefrontModel, PickScorer) {
        let mut model =
            WavefrontModel { propagation: Some(propagation), training_events, ..self.model.clone() };
        let mut scorer = model.scorer_on(self.spatial);
        model.gate = gate.unwrap_or_else(|| {
            let (mut probe, slide) = (scorer.clone(), self.sample.slide(self.seed, 0));
            let mut scores: Vec<f32> =
                slide.filter(|pick| pick.phase().is_some()).map(|pick| probe.screen_only(&pick)).collect();
            let per_second = FITS_PER_DAY / 86_400.0 + 20.0 / self.budget.interval();
            let fits = (self.sample.live_seconds() * per_second).max(FEWEST_FITS) as usize;
            scores.sort_unstable_by(|a, b| b.total_cmp(a));
            scores.get(fits).map_or(LOWEST_GATE, |score| score.max(LOWEST_GATE))
        });
        Arc::get_mut(&mut scorer.tables).expect("the probe is gone").gate = model.gate;
        (model, scorer)
    }
}

impl PickScorer {
    /// The screen's score for a pick, with nothing fitted or raised.
    fn screen_only(&mut self, pick: &Observation) -> f32 {
        self.advance(pick.time, &mut Vec::new());
        self.state.noise.set_online(pick.sensor as usize, true);
        let entry: RecentPick = self.weigh(pick, self.state.history.silence(pick.sensor, pick.time));
        self.state.history.push(entry);
        let candidate = if entry.is_repeat { None } else { self.screen(&entry, f32::MIN) };
        candidate.map_or(f32::NEG_INFINITY, |candidate| candidate.score)
    }
}

fn label_shares(recording: &Recording) -> [f64; 3] {
    let mut counts = [0.0; 3];
    recording
        .observations()
        .iter()
        .filter_map(Observation::phase)
        .for_each(|phase| counts[phase as usize] += 1.0);
    counts.map(|count| count / counts.iter().sum::<f64>().max(1.0))
}
