//! A user's own detector and scorer, written against the public interface alone.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use sparsense::{
    CoreError, Detector, Observation, Pick, Projection, Seed, Silent, Time,
    catalogue::Spec,
    detect::Calibrate,
    io::model,
    models::noise::Noise,
    snapshots::SnapshotModel,
    stream::{self, Checkpoint, Event, Finding, Monitor, Scorer, ScorerProperties, ScorerState},
};

/// The sum of the squared readings.
#[derive(Debug, Serialize, Deserialize)]
struct Energy(Projection);

impl Detector for Energy {
    fn projection(&self) -> &Projection {
        &self.0
    }

    fn reduce(&self, responses: &[f64]) -> Result<f64, CoreError> {
        Ok(responses.iter().map(|response| response * response).sum())
    }
}

impl Calibrate for Energy {}

#[test]
fn a_detector_is_put_in_a_model_calibrated_and_stored() -> sparsense::Result<()> {
    let energy = Box::new(Energy(Projection::Identity { sensors: 2 }));
    let model = SnapshotModel::of_detector(Spec::named("energy"), energy, Some(Noise::gaussian(1.0)?))?
        .calibrated("0.01".parse()?, Seed(1), &Silent)?;
    let folder = tempfile::tempdir().unwrap();
    model.save(folder.path().join("model"))?;
    let model = SnapshotModel::<Box<Energy>>::load_own(folder.path().join("model"))?;

    // The energy of two normal readings exceeds t with probability exp(-t / 2).
    let false_alarms = (-model.threshold().unwrap().level / 2.0).exp();
    assert!((0.0075..=0.01).contains(&false_alarms), "{false_alarms}");
    assert_eq!(model.detector().score_rows(ndarray::array![[3_u8, 4]].view())?[0], 25.0);
    Ok(())
}

/// Alarms at a pick once its sensor has made more picks than the threshold, and then counts afresh.
#[derive(Clone, Default, Serialize, Deserialize)]
struct PickCounts([u32; 2]);

impl Scorer for PickCounts {
    fn observe(
        &mut self,
        pick: &Observation,
        threshold: f64,
        findings: &mut Vec<Finding>,
    ) -> stream::Result<f64> {
        let count = &mut self.0[pick.sensor as usize];
        *count += 1;
        let score = f64::from(*count);
        if score > threshold {
            findings.push(Finding::Raised(Event::raised_by(pick, score, vec![*pick])));
            *count = 0;
        }
        Ok(score)
    }

    fn finish(&mut self, _: &mut Vec<Finding>) {}

    fn properties(&self) -> ScorerProperties {
        ScorerProperties { alarm_seconds: 1.0, is_likelihood_ratio: false, cost: 0.01 }
    }

    fn for_slides(&self) -> Box<dyn Scorer> {
        Box::new(self.clone())
    }

    fn save(&self) -> ScorerState {
        ScorerState::new("pick counts", self.clone())
    }

    fn restore(&mut self, state: ScorerState) -> stream::Result<()> {
        state.into_value("pick counts").map(|saved| *self = saved)
    }
}

#[test]
fn a_scorer_saves_its_state_and_carries_on() -> sparsense::Result<()> {
    let start = |scorer, checkpoint| Monitor::new(scorer, 2, 4.0, "0s".parse()?, checkpoint);
    let feed = |monitor: &mut Monitor, seconds: [f64; 3]| -> stream::Result<Vec<f64>> {
        let mut findings = Vec::new();
        for second in seconds {
            monitor.push(Pick::new(Time(0).plus(second), 1).into(), Duration::ZERO, &mut findings)?;
        }
        monitor.drain(&mut findings)?;
        Ok(findings.iter().filter_map(Finding::alarm).map(|event| event.raised.seconds()).collect())
    };
    let mut first = start(Box::<PickCounts>::default(), None)?;
    assert!(feed(&mut first, [1.0, 2.0, 3.0])?.is_empty());

    let bytes = model::to_bytes("state", &first.checkpoint())?;
    let checkpoint: Checkpoint = model::from_bytes(&bytes, "state")?;
    assert_eq!(model::to_bytes("state", &checkpoint)?, bytes);
    let mut second = start(Box::<PickCounts>::default(), Some(checkpoint.clone()))?;
    assert_eq!(feed(&mut second, [4.0, 5.0, 6.0])?, [5.0]);

    let another = start(Box::new(stream::WindowScorer::counting(2, 2)), Some(checkpoint));
    assert!(matches!(another, Err(stream::Error::ForeignState)));
    Ok(())
}
