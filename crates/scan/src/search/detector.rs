//! Any [`Detector`] as a search: its score is the statistic, and the sensors behind it the cluster.

use ndarray::Array1;
use sparsense_core::Detector;

use super::{
    statistic::{Peak, Statistic},
    sums::Sums,
};
use crate::error::Result;

/// Secondary clusters come from silencing those found and asking again, this many times in all.
const ROUNDS: usize = 5;

pub(crate) struct DetectorScore<'a>(pub &'a dyn Detector);

/// Each sensor's excess in standard deviations, once for each direction searched.
fn standardised(sums: &Sums<'_>) -> impl Iterator<Item = Array1<f64>> {
    sums.direction.signs().iter().map(move |sign| {
        let deviations = |(excess, weight): (&f64, &f64)| {
            let variance = weight * sums.likelihood.unit_variance();
            if variance > 0.0 { sign * excess / variance.sqrt() } else { 0.0 }
        };
        sums.excess.iter().zip(sums.weights).map(deviations).collect()
    })
}

impl Statistic for DetectorScore<'_> {
    fn peaks<'a>(&'a self, sums: &Sums<'_>, floor: f64, found: &mut Vec<Peak<'a>>) -> Result<f64> {
        for mut readings in standardised(sums) {
            let mut last_score = f64::INFINITY;
            for _ in 0..ROUNDS {
                let score = self.0.score(readings.view())?;
                let members = self.0.sensors_behind(readings.view())?;
                if members.is_empty() || score > last_score || score <= floor {
                    break;
                }
                found.push(Peak::new("detector", score, members.iter().map(|&at| at as u32).collect(), sums));
                members.iter().for_each(|&sensor| readings[sensor] = 0.0);
                last_score = score;
            }
        }
        Ok(f64::NEG_INFINITY)
    }

    fn score(&self, sums: &Sums<'_>) -> Result<f64> {
        standardised(sums).try_fold(f64::MIN, |best, readings| Ok(best.max(self.0.score(readings.view())?)))
    }
}
