use std::f64::consts::SQRT_2;

use ndarray::ArrayView1;
use serde::Serialize;
use sparsense_core::{
    Detector, Projection, Result, Sensors, deserialize_checked,
    order::{descending, first_best, sorted},
};
use sparsense_models::noise::Noise;
use statrs::function::erf::erfc;

/// The smallest tail probability used, which keeps the score finite. It is reached at 37 deviations.
const TAIL_FLOOR: f64 = 1e-300;
/// Readings between these deviations are counted in even bins, and the rest in one at each end.
const BINNED: [f64; 2] = [-1.0, 5.0];
/// With so many bins for the square root of the sensors, a bin bounds its scores to about a half.
const BINS_PER_ROOT: f64 = 10.0;

/// Higher criticism (Donoho and Jin, 2004): are there more high readings, at any level, than noise gives?
///
/// With one-sided normal p-values sorted ascending, the score is the largest
/// `sqrt(n) (i/n - p_i) / sqrt(p_i (1 - p_i))` over `i ≤ n/2`. It uses no graph. Only the readings that
/// could give the score are sorted, so it usually costs O(n).
#[derive(Clone, Debug, Serialize)]
pub struct HigherCriticism {
    sensors: usize,
    noise: Noise,
    #[serde(skip)]
    identity: Projection,
    /// The tail at each edge of a bin, from the highest deviation down.
    #[serde(skip)]
    edges: Vec<NormalTail>,
}

deserialize_checked!(HigherCriticism, |sensors: usize, noise: Noise| Self::new(sensors, &noise));

impl HigherCriticism {
    /// A detector that standardises readings by the mean and deviation of `noise`.
    pub fn new(sensors: usize, noise: &Noise) -> Result<Self> {
        Sensors::check_count(sensors)?;
        noise.check_sensors(sensors)?;
        let bins = (BINS_PER_ROOT * (sensors as f64).sqrt()) as usize;
        let inner = (0..=bins).map(|edge| BINNED[1] - (BINNED[1] - BINNED[0]) * edge as f64 / bins as f64);
        let edges = [f64::INFINITY]
            .into_iter()
            .chain(inner)
            .chain([f64::NEG_INFINITY])
            .map(NormalTail::new)
            .collect();
        Ok(Self { sensors, noise: noise.clone(), identity: Projection::Identity { sensors }, edges })
    }

    /// The number of highest readings that gives the score, and the score.
    fn maximise(&self, deviations: &[f64]) -> (usize, f64) {
        let (total, half, bins) =
            (deviations.len() as f64, (deviations.len() / 2).max(1), self.edges.len() - 1);
        let density = (bins - 2) as f64 / (BINNED[1] - BINNED[0]);
        let bin = |deviation: f64| (((BINNED[1] - deviation) * density + 1.0) as u32 as usize).min(bins - 1);
        let mut counts = vec![0; bins];
        deviations.iter().for_each(|&deviation| counts[bin(deviation)] += 1);
        // For each bin that holds a rank that counts: its index, the readings above it, and its last such rank.
        let (mut occupied, mut above) = (Vec::new(), 0);
        for (index, &count) in counts.iter().enumerate().filter(|&(_, &count)| count > 0) {
            occupied.push((index, above, half.min(above + count)));
            above += count;
            if above >= half {
                break;
            }
        }
        let excess = |edge: usize, rank: usize| self.edges[edge].excess(rank as f64 / total);
        let attained =
            occupied.iter().map(|&(index, _, last)| excess(index + 1, last)).fold(f64::MIN, f64::max);
        occupied.retain(|&(index, _, last)| excess(index, last) >= attained);
        let mut contends = vec![false; bins];
        occupied.iter().for_each(|&(index, ..)| contends[index] = true);
        let mut contenders: Vec<f64> =
            deviations.iter().copied().filter(|&deviation| contends[bin(deviation)]).collect();
        contenders.sort_unstable_by(|a, b| b.total_cmp(a));
        let ranks = occupied.iter().flat_map(|&(_, above, last)| above + 1..=last);
        let score =
            |(rank, deviation)| (rank, total.sqrt() * NormalTail::new(deviation).excess(rank as f64 / total));
        first_best(ranks.zip(contenders).map(score)).expect("the bin that attains the bound contends")
    }
}

/// The chance that noise is above some deviation.
#[derive(Clone, Copy, Debug)]
struct NormalTail {
    above: f64,
    /// The standard deviation of whether it is.
    spread: f64,
}

impl NormalTail {
    fn new(deviation: f64) -> Self {
        let tail = (erfc(deviation.abs() / SQRT_2) / 2.0).max(TAIL_FLOOR);
        Self { above: if deviation >= 0.0 { tail } else { 1.0 - tail }, spread: (tail * (1.0 - tail)).sqrt() }
    }

    /// By how much a share of the readings exceeds it. This rises with the share and with the deviation.
    fn excess(self, share: f64) -> f64 {
        (share - self.above) / self.spread
    }
}

/// Readings in deviations from the mean of the noise.
pub(super) fn standardised(noise: &Noise, readings: &[f64]) -> Vec<f64> {
    if noise.levels().len() == 1 {
        let (mean, deviation) = (noise.mean(0), noise.deviation(0));
        return readings.iter().map(|reading| (reading - mean) / deviation).collect();
    }
    let standardise = |(sensor, reading)| (reading - noise.mean(sensor)) / noise.deviation(sensor);
    readings.iter().enumerate().map(standardise).collect()
}

impl crate::Calibrate for HigherCriticism {}

impl Detector for HigherCriticism {
    fn projection(&self) -> &Projection {
        &self.identity
    }

    fn reduce(&self, responses: &[f64]) -> Result<f64> {
        Ok(self.maximise(&standardised(&self.noise, responses)).1)
    }

    /// The `i` highest readings.
    fn sensors_behind(&self, readings: ArrayView1<'_, f64>) -> Result<Vec<usize>> {
        let deviations = standardised(&self.noise, &self.responses_to(readings)?);
        Ok(sorted(&descending(&deviations)[..self.maximise(&deviations).0]))
    }
}
