//! A trained stream detector with its threshold.

use std::{hash::BuildHasher, ops::Range, path::Path};

use ndarray::Array2;
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};
use sparsense_core::{FalseAlarmRate, Network, Progress, Quake, Seed, Sensors, Silent, Span};
use sparsense_io::{Catalogue, Matcher, model};
use sparsense_stream::{
    Background, Error as StreamError, Observation, Recording, Scorer, Signal, VelocityModel, slides_for,
};

use super::newcomers::{self, Newcomer};
use crate::{
    Error, Result,
    catalogue::{self, FittedStream, InputKind, Spec, StreamInput},
};

/// What to train.
#[derive(Clone, Debug)]
pub struct Training {
    /// The detector; by default `wavefront` for picks and `shift` for readings.
    pub detector: Option<Spec>,
    /// Example events in readings: one row each of how far every sensor moves.
    pub examples: Option<Array2<f64>>,
    /// Seismic speeds by depth. Without them, `wavefront` learns its own.
    pub velocity: Option<VelocityModel>,
    /// Past quakes. They say where quakes occur, and those inside the recording calibrate magnitudes.
    pub catalogue: Option<Catalogue>,
    /// The false alarms allowed.
    pub budget: FalseAlarmRate,
    /// The window of a snapshot detector; by default the time that a wave takes over nearby sensors.
    pub window: Option<Span>,
    /// The number of time slides; by default enough for the budget, within some tens of seconds of work.
    pub slides: Option<u64>,
    /// The source of the slides' and the fit's randomness.
    pub seed: Seed,
}

impl Default for Training {
    /// The default detector at 4 false alarms a day.
    fn default() -> Self {
        let budget = FalseAlarmRate::per_day(4.0).expect("4 a day is a valid rate");
        Self {
            detector: None,
            examples: None,
            velocity: None,
            catalogue: None,
            budget,
            window: None,
            slides: None,
            seed: Seed(0),
        }
    }
}

/// A detector for one network's stream, with the threshold that keeps a budget.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StreamModel {
    pub(super) network: Network,
    detector: Spec,
    method: FittedStream,
    pub(super) background: Background,
    budget: FalseAlarmRate,
    threshold: f64,
    /// The sensors that it was trained with. Any others joined later.
    trained_sensors: usize,
    gap_seconds: f64,
    /// Ties saved states to this training.
    pub(super) fingerprint: u64,
    /// Whether its noise was simulated, so that a watch should train it again.
    #[serde(default)]
    pub(super) is_provisional: bool,
    /// What the user told it of quakes, for training again.
    #[serde(default)]
    velocity: Option<VelocityModel>,
    #[serde(default)]
    past_quakes: Vec<Quake>,
    #[serde(skip)]
    is_recalibrated: bool,
}

/// Trains a detector on a network's own unlabelled messages, and sets its threshold on time slides of picks
/// or on held-out readings.
pub fn train(
    network: Network,
    messages: Vec<Observation>,
    training: &Training,
    progress: &dyn Progress,
) -> Result<StreamModel> {
    network.check()?;
    let has_readings = messages.iter().any(|message| matches!(message.signal, Signal::Reading(_)));
    let kind = if has_readings { InputKind::Readings } else { InputKind::Picks };
    let detector = training.detector.clone().unwrap_or_else(|| catalogue::default_for(kind));
    if training.examples.is_some() && !has_readings {
        return Err(Error::Needs {
            what: "training a stream on example events",
            needs: "readings, not picks",
        });
    }
    let (recording, past_quakes) = (recording_of(messages, &network)?, training.past_quakes(&network)?);
    if detector.name() != catalogue::default_for(InputKind::Picks).name()
        && (training.velocity.is_some() || !past_quakes.is_empty())
    {
        progress.remark("only `wavefront` uses a velocity model or a catalogue, so these are ignored");
    }
    let Training { budget, window, seed, .. } = *training;
    let examples = training.examples.as_ref().map(|examples| examples.view());
    let velocity = training.velocity.as_ref();
    let input = StreamInput {
        network: &network,
        recording: &recording,
        examples,
        velocity,
        past_quakes: &past_quakes,
        budget,
        window,
        seed,
        progress,
    };
    let method = catalogue::fit_stream(&detector, kind, &input)?;
    let scorer = method.scorer(&network)?;
    let recording = method.noise_of(&*scorer, &recording)?.unwrap_or(recording);
    if let gaps @ 1.. = recording.gaps() {
        let live = Span::describe(recording.live_seconds());
        progress.remark(&format!(
            "the recording covers {live}, with {gaps} gap{} left out",
            if gaps == 1 { "" } else { "s" }
        ));
    }
    let background = if let Some(held_out) = method.held_out() {
        if training.slides.is_some() || window.is_some() {
            progress.remark("readings need neither time slides nor a window, so these settings are ignored");
        }
        held_out.clone()
    } else {
        let slides =
            training.slides.unwrap_or_else(|| slides_for(&recording, budget, scorer.properties().cost));
        Background::measure(&*scorer, &recording, seed.derive("slides"), 0..slides, progress)?
    };
    let (trained_sensors, gap_seconds) = (network.sensors.count(), recording.gap_seconds());
    let fingerprint =
        FxBuildHasher.hash_one(model::to_bytes(StreamModel::KIND, &(network.sensors.ids(), &method))?);
    let mut model = StreamModel {
        network,
        detector,
        method,
        background,
        budget,
        threshold: 0.0,
        trained_sensors,
        gap_seconds,
        fingerprint,
        is_provisional: false,
        velocity: training.velocity.clone(),
        past_quakes,
        is_recalibrated: false,
    };
    model.set_threshold(&*scorer, progress)?;
    Ok(model)
}

impl Training {
    fn past_quakes(&self, network: &Network) -> Result<Vec<Quake>> {
        let Some(catalogue) = &self.catalogue else { return Ok(Vec::new()) };
        match network.sensors.positions().map(|positions| positions.frame()) {
            Some(frame) if catalogue.frame.is_none_or(|own| own == frame) => Ok(catalogue.quakes.clone()),
            _ => Err(Error::Needs {
                what: "training with a catalogue",
                needs: "sensors with coordinates of the catalogue's kind",
            }),
        }
    }
}

/// Among readings, heartbeats are left out, so that a gap is a gap in the readings.
pub(super) fn recording_of(mut messages: Vec<Observation>, network: &Network) -> Result<Recording> {
    if messages.iter().any(|message| matches!(message.signal, Signal::Reading(_))) {
        messages.retain(|message| message.signal != Signal::Heartbeat);
    }
    Ok(Recording::new(messages, network.sensors.count())?)
}

impl StreamModel {
    /// The kind that its model files carry.
    pub const KIND: &str = "stream";

    /// Reads and checks a model file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        // Not generic, so that the decoder is compiled here and not again in each caller.
        fn load(path: &Path) -> Result<StreamModel> {
            model::load::<StreamModel>(path, StreamModel::KIND)?.checked()
        }
        load(path.as_ref())
    }

    /// Writes a model file atomically.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        Ok(model::save(path, Self::KIND, self)?)
    }

    /// Checks and decodes the bytes of a model file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        model::from_bytes::<Self>(bytes, Self::KIND)?.checked()
    }

    /// The bytes of its model file.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        Ok(model::to_bytes(Self::KIND, self)?)
    }

    fn checked(mut self) -> Result<Self> {
        self.network.check()?;
        sparsense_core::Error::check_consistent("threshold", self.threshold.is_finite())?;
        if let FittedStream::Readings(legacy) = &self.method {
            let model = legacy.migrated(&self.network, self.gap_seconds)?;
            // Both scores are log likelihood ratios. Only the old slides saw the real noise, and only the
            // simulation saw today's search, so the stricter holds.
            let threshold = model.background().threshold(self.budget)?;
            if threshold > self.threshold {
                (self.threshold, self.background) = (threshold, model.background().clone());
            }
            self.method = model.into();
        }
        if let FittedStream::Wavefront(outdated) = &self.method
            && outdated.is_outdated()
        {
            let (model, noise) = outdated.migrated(&self.network, self.budget, Seed(0))?;
            (self.method, self.is_recalibrated) = (model.into(), true);
            let slides = slides_for(&noise, self.budget, 4.0);
            self.background =
                Background::measure(&*self.scorer()?, &noise, Seed(0).derive("slides"), 0..slides, &Silent)?;
            self.threshold = self.background.threshold(self.budget)?;
        }
        Ok(self)
    }

    /// Says what loading it changed, if it was stored by a release with other scores.
    pub fn remark_on_migration(&self, progress: &dyn Progress) {
        if self.is_recalibrated {
            progress.remark(
                "the model is from an earlier release, so its threshold was set again, on noise simulated at its \
                 sensors' rates; train again to set it on the real noise",
            );
        }
    }

    /// What it was trained with, and what it learned, as names and phrases for people to read.
    pub fn learned(&self) -> Vec<(&'static str, String)> {
        let mut lines = vec![
            ("detector", self.detector.to_string()),
            ("sensors", self.network.sensors.count().to_string()),
            ("budget", format!("{}, kept by {}", self.budget, self.method.describe(self.threshold))),
        ];
        lines.extend(self.method.learned(&self.network));
        lines
    }

    /// The settings with which to train it again.
    pub fn training(&self) -> Training {
        let catalogue = Catalogue { quakes: self.past_quakes.clone(), ends: None, frame: None };
        Training {
            detector: Some(self.detector.clone()),
            velocity: self.velocity.clone(),
            catalogue: Some(catalogue).filter(|catalogue| !catalogue.quakes.is_empty()),
            budget: self.budget,
            ..Training::default()
        }
    }

    /// The network that it was trained on.
    pub fn network(&self) -> &Network {
        &self.network
    }

    /// The detector that was asked for.
    pub fn detector(&self) -> &Spec {
        &self.detector
    }

    /// The false alarms allowed.
    pub fn budget(&self) -> FalseAlarmRate {
        self.budget
    }

    /// The score that an alarm must exceed.
    pub fn threshold(&self) -> f64 {
        self.threshold
    }

    /// What its time slides or held-out readings showed.
    pub fn background(&self) -> &Background {
        &self.background
    }

    /// Whether it takes real-valued readings rather than picks.
    pub fn takes_readings(&self) -> bool {
        self.method.takes_readings()
    }

    /// A scorer at the start of a stream.
    pub fn scorer(&self) -> Result<Box<dyn Scorer>> {
        Ok(self.method.scorer(&self.network)?)
    }

    /// The longest silence of the whole network that is not a gap in the feed.
    pub fn gap_seconds(&self) -> f64 {
        self.gap_seconds
    }

    pub(super) fn takes_newcomers(&self) -> bool {
        self.method.takes_new_sensors()
    }

    /// The sensors that have joined since training.
    pub(super) fn joined(&self) -> Vec<Newcomer> {
        newcomers::sensors_from(&self.network.sensors, self.trained_sensors)
    }

    /// The same detector with these as the sensors that have joined.
    pub(super) fn with_joined(mut self, joined: Vec<Newcomer>) -> Result<Self> {
        if !joined.is_empty() {
            self.network = newcomers::extended(&self.network, self.trained_sensors, joined)?;
        }
        Ok(self)
    }

    /// The same detector with any of `sensors` that it does not know added. No retraining is needed.
    pub fn with_sensors(self, sensors: &Sensors) -> Result<Self> {
        let (matcher, mut newcomers) =
            (Matcher::new(&self.network.sensors), newcomers::sensors_from(sensors, 0));
        newcomers.retain(|(id, _)| matcher.find(id).is_none());
        let frames = [sensors, &self.network.sensors]
            .map(|sensors| sensors.positions().map(|positions| positions.frame()));
        match newcomers.first() {
            Some((id, _)) if !self.takes_newcomers() => {
                let obstacle = "only a `wavefront` model takes new sensors; train again";
                Err(Error::NewSensor { id: id.clone(), obstacle })
            }
            Some((id, _)) if frames[1].is_some() && frames[0] != frames[1] => {
                Err(Error::NewSensor { id: id.clone(), obstacle: "needs coordinates of the model's kind" })
            }
            _ => {
                let joined = [self.joined(), newcomers].concat();
                self.with_joined(joined)
            }
        }
    }

    /// The same detector with the threshold for another budget.
    pub fn with_budget(mut self, budget: FalseAlarmRate, progress: &dyn Progress) -> Result<Self> {
        self.budget = budget;
        self.set_threshold(&*self.scorer()?, progress)?;
        Ok(self)
    }

    /// Runs a range of time slides. Ranges run on many machines [`merge`](Background::merge) to the
    /// result of one, and [`with_background`](Self::with_background) puts that to use.
    pub fn slide(
        &self,
        messages: Vec<Observation>,
        seed: Seed,
        slides: Range<u64>,
        progress: &dyn Progress,
    ) -> Result<Background> {
        if self.takes_readings() {
            let needs = "picks, since it would destroy the covariance of readings";
            return Err(Error::Needs { what: "a time slide", needs });
        }
        let (recording, scorer) = (recording_of(messages, &self.network)?, self.scorer()?);
        let recording = self.method.noise_of(&*scorer, &recording)?.unwrap_or(recording);
        Ok(Background::measure(&*scorer, &recording, seed.derive("slides"), slides, progress)?)
    }

    /// The same detector with its threshold set on other slides.
    pub fn with_background(self, background: Background, progress: &dyn Progress) -> Result<Self> {
        let budget = self.budget;
        Self { background, ..self }.with_budget(budget, progress)
    }

    fn set_threshold(&mut self, scorer: &dyn Scorer, progress: &dyn Progress) -> Result<()> {
        let (background, budget) = (&self.background, self.budget);
        self.threshold = background.threshold(budget)?;
        if background.alarms_above(self.threshold) == 0 {
            let mut best = None;
            for event in self.method.plainest_events(&self.network) {
                let mut scorer = scorer.for_slides();
                for pick in &event {
                    best =
                        Some(scorer.observe(pick, f64::MAX, &mut Vec::new())?.max(best.unwrap_or(f64::MIN)));
                }
            }
            if let Some(best) = best.filter(|&best| best <= self.threshold) {
                let (sensors, best_interval) = (self.network.sensors.count(), background.interval(best));
                return Err(StreamError::BudgetOutOfReach { budget, sensors, best_interval }.into());
            }
        }
        let (slid, checked) = (Span::describe(background.seconds()), background.checked_interval());
        let rule = self.method.describe(self.threshold);
        let noise = if self.takes_readings() { "held-out readings" } else { "time slides" };
        progress.remark(&if budget.interval() <= checked {
            format!("{rule} keeps {budget} on {slid} of {noise}")
        } else {
            let checked = Span::describe(checked);
            let cause = if self.takes_readings() { "the recording is too short for the budget, so " } else { "" };
            format!("{cause}{rule} for {budget} is extrapolated from the model's tail: {slid} of {noise} support only one false alarm in {checked}")
        });
        Ok(())
    }
}
