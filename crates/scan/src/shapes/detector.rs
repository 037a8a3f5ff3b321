//! Any [`Detector`] as a search: its score is the statistic, and the sensors behind it the cluster.

use ndarray::Array1;
use sparsense_core::Detector;

use super::{Shapes, Sink, Snapshot};
use crate::Result;

/// Secondary clusters come from silencing those found and asking again, this many times in all.
const ROUNDS: usize = 5;

pub(super) struct Borrowed<'a>(pub &'a dyn Detector);

/// Each sensor's excess in standard deviations, once for each direction searched.
fn standardised(snapshot: Snapshot<'_>) -> impl Iterator<Item = Array1<f64>> {
    snapshot.direction.signs().iter().map(move |sign| {
        let deviations = |(excess, weight): (&f64, &f64)| {
            let variance = weight * snapshot.likelihood.unit_variance();
            if variance > 0.0 { sign * excess / variance.sqrt() } else { 0.0 }
        };
        snapshot.excess.iter().zip(snapshot.weights).map(deviations).collect()
    })
}

impl Shapes for Borrowed<'_> {
    fn name(&self) -> &'static str {
        "detector"
    }

    fn find<'a>(&'a self, snapshot: Snapshot<'_>, sink: &mut Sink<'_, 'a>) -> Result<()> {
        for mut readings in standardised(snapshot) {
            let mut last_score = f64::INFINITY;
            for _ in 0..ROUNDS {
                let score = self.0.score(readings.view())?;
                let members = self.0.sensors_behind(readings.view())?;
                if members.is_empty() || score > last_score {
                    break;
                }
                sink(0, score, &|| members.iter().map(|&sensor| sensor as u32).collect());
                members.iter().for_each(|&sensor| readings[sensor] = 0.0);
                last_score = score;
            }
        }
        Ok(())
    }

    fn best(&self, snapshot: Snapshot<'_>) -> Result<f64> {
        standardised(snapshot)
            .try_fold(f64::MIN, |best, readings| Ok(best.max(self.0.score(readings.view())?)))
    }
}
