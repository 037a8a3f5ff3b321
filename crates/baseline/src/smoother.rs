//! The score of a shift in any cells of a whole table, `Σ⁻¹ (readings - expected)`.
//!
//! It is the transpose of the filter applied to the filter's own output, which one backward pass gives
//! (de Jong 1989).

use ndarray::Array2;
use rand::RngExt;
use rand_distr::StandardNormal;
use sparsense_core::TrialRng;

use crate::{Baseline, Innovation, Result, Series, factors::CommonFactor};

/// Draws [`Baseline::shift_scores`] of null tables, without drawing the tables.
#[derive(Clone, Debug)]
pub struct NullScores<'a> {
    baseline: &'a Baseline,
    /// A row for each period and a column for each channel.
    innovations: Array2<Innovation>,
    factor_weights: Vec<Vec<f64>>,
}

impl Baseline {
    /// The derivative of the log likelihood with respect to a shift in each cell, per unit of its reading,
    /// and 0 at holes. Its sum over some sensors and periods is the score of a shift in them.
    pub fn shift_scores(&self, series: Series<'_>) -> Result<Array2<f64>> {
        Ok(self.null_scores(series)?.smooth(|innovation| innovation.score))
    }

    /// Prepares to draw scores for the periods and holes of `like`.
    pub fn null_scores(&self, like: Series<'_>) -> Result<NullScores<'_>> {
        let mut innovations = Array2::default((like.periods.len(), self.channels()));
        self.run(like, |row, new| innovations.row_mut(row).assign(&ndarray::aview1(new)))?;
        let factor_weights = self.factors.iter().map(CommonFactor::weights).collect();
        Ok(NullScores { baseline: self, innovations, factor_weights })
    }
}

impl NullScores<'_> {
    /// The scores of one null table.
    pub fn draw(&self, rng: &mut TrialRng) -> Array2<f64> {
        self.smooth(|_| rng.sample(StandardNormal))
    }

    fn smooth(&self, mut score_of: impl FnMut(&Innovation) -> f64) -> Array2<f64> {
        let Self { baseline, innovations, factor_weights } = self;
        let mut scores = Array2::zeros((innovations.nrows(), baseline.sensors()));
        let (mut later, mut sums) = (vec![[0.0; 2]; baseline.channels()], vec![0.0; baseline.channels()]);
        for (mut scores, innovations) in scores.outer_iter_mut().zip(innovations.outer_iter()).rev() {
            sums.fill(0.0);
            for (index, innovation) in innovations.iter().enumerate() {
                let (Innovation { weight, gains, decay, .. }, [level, swing]) = (innovation, later[index]);
                let own = weight * score_of(innovation) - gains[0] * level - gains[1] * swing;
                later[index] = [level + own, decay * (swing + own)];
                sums[index] += own;
                for &(other, coefficient) in &baseline.channels[index].predictors {
                    sums[other as usize] -= coefficient * own;
                }
            }
            let (sensors, factors) = sums.split_at_mut(baseline.sensors());
            for (weights, &mut factor) in factor_weights.iter().zip(factors) {
                sparsense_core::simd::add_scaled(sensors, factor, weights);
            }
            for (sensor, score) in scores.iter_mut().enumerate() {
                *score = if innovations[sensor].is_hole() {
                    0.0
                } else {
                    sensors[sensor] / baseline.scales[sensor]
                };
            }
        }
        scores
    }
}
