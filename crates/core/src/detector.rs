use std::fmt::Debug;

use ndarray::{Array1, ArrayView1, ArrayView2, Axis, parallel::prelude::*};

use crate::{Error, Projection, Result};

/// A fitted detector: a linear projection followed by a reduction. Higher scores mean more evidence.
///
/// Only [`projection`](Self::projection) and [`reduce`](Self::reduce) are required. Batch scoring,
/// calibration, streaming and evaluation are each written once against them.
pub trait Detector: Debug + Send + Sync {
    /// Maps readings to responses.
    fn projection(&self) -> &Projection;

    /// Turns responses into evidence of an event. Must not depend on earlier calls.
    fn reduce(&self, responses: &[f64]) -> Result<f64>;

    /// Overwrites `responses` with those of one snapshot of the right length.
    ///
    /// Readings must be finite. A detector that can do without some overrides this, and takes NaN as missing.
    fn respond(&self, readings: &[f64], responses: &mut [f64]) -> Result<()> {
        if let Some(sensor) = readings.iter().position(|reading| !reading.is_finite()) {
            return Err(Error::Reading { sensor, value: readings[sensor] });
        }
        self.projection().project(readings, responses);
        Ok(())
    }

    /// The sensors behind a snapshot's score, ascending. By default, all that read above zero.
    fn sensors_behind(&self, readings: ArrayView1<'_, f64>) -> Result<Vec<usize>> {
        Ok((0..readings.len()).filter(|&sensor| readings[sensor] > 0.0).collect())
    }

    /// The score of one snapshot.
    fn score(&self, readings: ArrayView1<'_, f64>) -> Result<f64> {
        Error::check_count("sensors", self.projection().sensors(), readings.len())?;
        score_into(self, readings, &mut vec![0.0; self.projection().responses()])
    }

    /// The score of each row, computed in parallel.
    fn score_all(&self, snapshots: ArrayView2<'_, f64>) -> Result<Array1<f64>> {
        Error::check_count("sensors", self.projection().sensors(), snapshots.ncols())?;
        let workspace = || vec![0.0; self.projection().responses()];
        let rows = snapshots.axis_iter(Axis(0)).into_par_iter();
        let scores: Vec<_> =
            rows.map_init(workspace, |responses, row| score_into(self, row, responses)).collect();
        let located = |(row, score): (usize, Result<f64>)| {
            score.map_err(|cause| Error::InSnapshot { row, cause: Box::new(cause) })
        };
        scores.into_iter().enumerate().map(located).collect()
    }
}

fn score_into<D: Detector + ?Sized>(
    detector: &D,
    readings: ArrayView1<'_, f64>,
    responses: &mut [f64],
) -> Result<f64> {
    let readings = readings.as_standard_layout();
    detector.respond(readings.as_slice().expect("standard layout is contiguous"), responses)?;
    detector.reduce(responses)
}
