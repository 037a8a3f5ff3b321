//! How far a pick's P or S label can be trusted.

use serde::{Deserialize, Serialize};

use crate::Observation;

/// The labels are unknown, P and S, and then five grades of the probability of P.
pub(crate) const LABELS: usize = 8;
/// What each says the probability of P is, before training.
const P_PROBABILITIES: [f64; LABELS] = [0.5, 0.85, 0.15, 0.15, 0.3, 0.5, 0.7, 0.85];

/// A pick's label, as an index. A soft label overrides a hard one.
#[inline]
pub(crate) fn label_of(pick: &Observation) -> u8 {
    let hard = pick.phase().unwrap_or_default() as u8;
    pick.marks.p_probability().map_or(hard, |probability| 3 + ((5.0 * probability) as u8).min(4))
}

/// For each wave and label, how much likelier that label is on it than on noise.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct LabelRatios([Vec<f64>; 2]);

impl LabelRatios {
    /// What to believe before training, given the share of all picks that carry each label.
    pub fn new(shares: &[f64; LABELS]) -> Self {
        Self([P_PROBABILITIES, P_PROBABILITIES.map(|p| 1.0 - p)].map(|chances| {
            let mean: f64 = chances.iter().zip(shares).map(|(chance, share)| chance * share).sum();
            chances.iter().map(|chance| chance / mean.max(0.5)).collect()
        }))
    }

    /// The ratios that these `counts` of labels on each wave show.
    pub fn learn(shares: &[f64; LABELS], counts: &[[f64; LABELS]; 2], prior_picks: f64) -> Self {
        let mut ratios = Self::new(shares);
        for (ratios, counts) in ratios.0.iter_mut().zip(counts) {
            let total = counts.iter().sum::<f64>() + prior_picks;
            for ((ratio, count), share) in
                ratios.iter_mut().zip(counts).zip(shares).filter(|label| *label.1 > 0.0)
            {
                *ratio = ((count / share + prior_picks * *ratio) / total).clamp(0.02, 20.0);
            }
        }
        ratios
    }

    pub fn is_valid(&self) -> bool {
        self.0.iter().flatten().all(|ratio| (1e-9..1e4).contains(ratio))
    }

    #[inline]
    pub fn get(&self, wave: usize, label: u8) -> f64 {
        self.0[wave].get(usize::from(label)).copied().unwrap_or(1.0)
    }
}
