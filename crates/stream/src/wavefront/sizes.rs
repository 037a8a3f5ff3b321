//! How far and how strongly events are felt: a mixture that every fit sums over.

use serde::{Deserialize, Serialize};
use sparsense_core::vectorised;

const REACHES: usize = 12;
/// The chance that a sensor beside the source picks.
const STRENGTHS: [f64; 4] = [0.95, 0.7, 0.42, 0.15];
/// No sensor is sure to pick, so silence is never proof.
pub(crate) const MOST_LIKELY: f64 = 0.97;

/// A number for each strength and reach.
pub(crate) type PerSize = [[f64; REACHES]; STRENGTHS.len()];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct DetectionCurves {
    /// In units of the range from the source to its nearest sensors.
    reaches: [f64; REACHES],
    weights: PerSize,
}

/// A sensor at `d` from the hypocentre picks with probability `strength / (1 + (d / reach)^4)`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct DetectionCurve {
    pub strength: f64,
    pub reach: f64,
}

impl DetectionCurve {
    #[inline]
    pub fn chance(self, squared_range: f64) -> f64 {
        self.strength / (1.0 + (squared_range / (self.reach * self.reach)).powi(2))
    }
}

/// One station's part in the likelihood ratio of a source.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct StationTerms {
    pub squared_range: f64,
    /// Multiplies the chance of picking each wave.
    pub gain: [f64; 2],
    /// The chance that each wave has arrived.
    pub due: [f64; 2],
    /// The timing density over the chance rate, for its best pick of each wave.
    pub odds: [f64; 2],
    /// Whether those are two separate picks.
    pub distinct: bool,
}

impl StationTerms {
    /// The chance that the best pick for each wave is that wave.
    #[inline]
    pub fn probabilities(&self, size: DetectionCurve) -> [f64; 2] {
        let [none, p, s, both] = self.at(size.chance(self.squared_range));
        [p + both, s + both].map(|with| with / (none + p + s + both))
    }

    /// The likelihood ratio's terms: no pick is the event's; only P; only S; both.
    #[inline(always)]
    pub fn at(&self, chance: f64) -> [f64; 4] {
        let capped = |chance: f64| if chance < MOST_LIKELY { chance } else { MOST_LIKELY };
        let (p, s) = (capped(self.gain[0] * chance), capped(self.gain[1] * chance));
        let (no_p, no_s) = (1.0 - p * self.due[0], 1.0 - s * self.due[1]);
        let (with_p, with_s) = (p * self.odds[0], s * self.odds[1]);
        [no_p * no_s, with_p * no_s, with_s * no_p, f64::from(self.distinct) * with_p * with_s]
    }
}

impl DetectionCurves {
    /// Reaches in equal ratios, all equally likely, from the nearest sensors alone to at least `longest`.
    pub fn up_to(longest: f64) -> Self {
        let (shortest, longest) = (0.8, longest.max(8.0));
        let reaches = std::array::from_fn(|step| {
            shortest * (longest / shortest).powf(step as f64 / (REACHES - 1) as f64)
        });
        Self { reaches, weights: [[1.0 / (REACHES * STRENGTHS.len()) as f64; REACHES]; STRENGTHS.len()] }
    }

    /// The same curves, if their reaches were stated in units `near` times too small.
    pub fn in_units_of(self, near: f64) -> Self {
        Self { reaches: self.reaches.map(|reach| reach / near), ..self }
    }

    pub fn is_valid(&self) -> bool {
        self.reaches.iter().chain(self.weights.as_flattened()).all(|value| (1e-12..1e20).contains(value))
    }

    /// The log likelihood ratio summed over sizes, and the posterior of each. `near` is the unit of reach.
    pub fn weigh<'a>(&self, stations: impl Iterator<Item = &'a StationTerms>, near: f64) -> (f64, PerSize) {
        const SIZES: usize = REACHES * STRENGTHS.len();
        let inverses: [f64; SIZES] =
            std::array::from_fn(|size| (near * self.reaches[size % REACHES]).powi(-2));
        let strengths: [f64; SIZES] = std::array::from_fn(|size| STRENGTHS[size / REACHES]);
        let (mut logs, mut products) = (self.weights.map(|row| row.map(|_| 0.0)), self.weights);
        let mut take_logs = |products: &mut PerSize| {
            for (log, product) in logs.as_flattened_mut().iter_mut().zip(products.as_flattened_mut()) {
                *log += std::mem::replace(product, 1.0).ln();
            }
        };
        vectorised!(|| {
            // Products are far cheaper than logarithms, so take one only when a product could leave the range.
            let mut bound = 1.0;
            for &station in stations {
                if bound > 1e200 {
                    take_logs(&mut products);
                    bound = 1.0;
                }
                bound *= (1.0 - MOST_LIKELY).powi(-2).max((1.0 + station.odds[0]) * (1.0 + station.odds[1]));
                let products = &mut products.as_flattened_mut()[..SIZES];
                for size in 0..SIZES {
                    let relative = station.squared_range * inverses[size];
                    let [none, p, s, both] = station.at(strengths[size] / (1.0 + relative * relative));
                    products[size] *= none + p + s + both;
                }
            }
        });
        take_logs(&mut products);
        let highest = logs.as_flattened().iter().copied().fold(f64::MIN, f64::max);
        let scaled = logs.map(|row| row.map(|log| (log - highest).exp()));
        let total: f64 = scaled.as_flattened().iter().sum();
        (highest + total.ln(), scaled.map(|row| row.map(|weight| weight / total)))
    }

    /// The mean strength and geometric mean reach under some weights.
    pub fn mean(&self, weights: &PerSize, near: f64) -> DetectionCurve {
        let strength =
            weights.iter().zip(STRENGTHS).map(|(row, strength)| strength * row.iter().sum::<f64>()).sum();
        let step: f64 = weights
            .iter()
            .flat_map(|row| row.iter().zip(0..).map(|(weight, step)| weight * f64::from(step)))
            .sum();
        DetectionCurve {
            strength,
            reach: near * self.reaches[0] * (self.reaches[1] / self.reaches[0]).powf(step),
        }
    }

    pub fn typical(&self, near: f64) -> DetectionCurve {
        self.mean(&self.weights, near)
    }

    /// The reach that an event with this posterior is unlikely to exceed.
    pub fn longest(&self, posterior: &PerSize, near: f64) -> f64 {
        let mut above = 0.0;
        let is_plausible = |&step: &usize| {
            above += posterior.iter().map(|row| row[step]).sum::<f64>();
            above > 0.02
        };
        near * self.reaches[(0..REACHES).rev().find(is_plausible).unwrap_or(0)]
    }

    /// Sets the weights to the weighted mean posterior of some events, keeping a share for every size.
    pub fn learn<'a>(&mut self, posteriors: impl Iterator<Item = (f64, &'a PerSize)> + Clone) {
        let events: f64 = posteriors.clone().map(|(count, _)| count).sum();
        let unseen = 0.1 + 0.9 * 4.0 / (4.0 + events);
        let weights = self.weights.as_flattened_mut();
        weights.fill(unseen / weights.len() as f64);
        for (count, posterior) in posteriors {
            weights
                .iter_mut()
                .zip(posterior.as_flattened())
                .for_each(|(weight, share)| *weight += (1.0 - unseen) * count * share / events);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::quick;

    proptest! {
        #![proptest_config(quick())]

        #[test]
        fn products_match_a_sum_of_logarithms(seen in prop::collection::vec((0.0..1e4, 0.0..1.0, -9.0..20.0_f64, any::<bool>()), 0..300)) {
            let station = |&(squared_range, due, log_odds, distinct): &(f64, f64, f64, bool)| {
                StationTerms { squared_range, gain: [1.2, 0.5], due: [due; 2], odds: [log_odds.exp(); 2], distinct }
            };
            let (stations, sizes): (Vec<_>, _) = (seen.iter().map(station).collect(), DetectionCurves::up_to(200.0));
            let log_ratio = |size: DetectionCurve| stations.iter().map(|seen| seen.at(size.chance(seen.squared_range)).iter().sum::<f64>().ln()).sum::<f64>();
            let each: Vec<f64> = STRENGTHS.iter().flat_map(|&strength| sizes.reaches.map(|reach| log_ratio(DetectionCurve { strength, reach }))).collect();
            let highest = each.iter().copied().fold(f64::MIN, f64::max);
            let expected = highest + (each.iter().map(|log| (log - highest).exp()).sum::<f64>() / 48.0).ln();
            prop_assert!((sizes.weigh(stations.iter(), 1.0).0 - expected).abs() < 1e-8);
        }
    }
}
