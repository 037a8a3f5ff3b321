//! The evidence for each kind of change in each window, and the one score that it comes to.
//!
//! Each is a log likelihood ratio, less the logarithm of the number of alternatives that were tried. So if
//! the baseline is right, none exceeds `x` with a probability above about `exp(-x)`.

use serde::{Deserialize, Serialize};
use sparsense_core::{SparseRows, vectorised};

use super::{
    shapes::{Signatures, StepPatterns},
    windows::{LONGEST_WINDOW, Lanes, StepSums, WINDOWS, WindowSums},
};

/// Windows are calibrated together if their lengths have the same highest bit.
pub(super) const OCTAVES: usize = LONGEST_WINDOW.ilog2() as usize + 1;
/// A window twice as long has half as many independent chances to raise a false alarm. Repaying all of
/// that would share the budget evenly between lengths, and none would spend it all on the shortest.
const OCTAVE_BONUS: f32 = 0.5 * std::f32::consts::LN_2;
/// A sparse change is taken to move a channel by about three standard errors, which is where it starts to show.
const SPARSE_VARIANCE: f32 = 9.0;

/// A kind of change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ChangeKind {
    /// One sensor steps, by the generalised likelihood ratio `score² / 2 information`.
    Sensor,
    /// One shape steps, likewise.
    Shape,
    /// One channel is noisier.
    NoisySensor,
    /// About `√p` of the `p` channels step, by the mixture of Xie and Siegmund (2013).
    Sparse,
    /// All the channels step, each in its own way.
    Dense,
    /// The whitened readings are longer than they should be.
    NoisyNetwork,
}

impl ChangeKind {
    pub const ALL: [Self; 6] =
        [Self::Sensor, Self::Shape, Self::NoisySensor, Self::Sparse, Self::Dense, Self::NoisyNetwork];

    pub fn is_noise(self) -> bool {
        matches!(self, Self::NoisySensor | Self::NoisyNetwork)
    }

    pub fn is_local(self) -> bool {
        matches!(self, Self::Sensor | Self::Shape | Self::NoisySensor)
    }
}

/// A number for each alternative and each octave of lengths.
pub(super) type ByOctave = [[f32; OCTAVES]; ChangeKind::ALL.len()];

/// The evidence for each alternative in each window.
pub(super) struct Evidence {
    values: [Lanes; ChangeKind::ALL.len()],
    lengths: [u32; WINDOWS],
}

/// The log likelihood ratio for `count` normal values having the variance that their squares suggest, if it is above 1.
fn excess(squares: f64, count: f64) -> f32 {
    if squares > count && count > 0.0 {
        (0.5 * (squares - count - count * (squares / count).ln())) as f32
    } else {
        0.0
    }
}

/// `ln(1 + exp(x))` to 1%, in arithmetic that vectorises and is the same on every processor.
#[inline(always)]
fn softplus(x: f32) -> f32 {
    let step = x.abs() / 32.0;
    let mut small = (1.0 + step * (1.0 + 0.5 * step)).recip();
    for _ in 0..5 {
        small *= small;
    }
    larger(x, 0.0) + small * (6.0 + small) / (6.0 + 4.0 * small)
}

/// Unlike `f32::max`, this is one instruction.
#[inline(always)]
fn larger(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

/// The log likelihood ratio of one signature's step in each window.
#[inline(always)]
pub(super) fn step_evidence(signatures: &SparseRows, row: usize, steps: &[StepSums]) -> Lanes {
    let (mut score, mut information) = ([0.0; WINDOWS], [f32::MIN_POSITIVE; WINDOWS]);
    let (channels, weights) = signatures.row(row);
    for (&channel, &weight) in channels.iter().zip(weights) {
        let (sums, weight) = (&steps[channel as usize], weight as f32);
        for window in 0..WINDOWS {
            score[window] += weight * sums.score[window];
            information[window] += weight * weight * sums.information[window];
        }
    }
    for window in 0..WINDOWS {
        score[window] *= 0.5 * score[window] / information[window];
    }
    score
}

fn best_step(signatures: &SparseRows, steps: &[StepSums], penalty: impl Fn(usize) -> f32) -> Lanes {
    let mut best = [f32::MIN; WINDOWS];
    vectorised!(|| for row in 0..signatures.rows() {
        // A step may go either way.
        let (evidence, penalty) =
            (step_evidence(signatures, row, steps), penalty(row) + std::f32::consts::LN_2);
        for window in 0..WINDOWS {
            best[window] = larger(evidence[window] - penalty, best[window]);
        }
    });
    best
}

impl Evidence {
    pub fn new(windows: &WindowSums, shapes: &StepPatterns, signatures: &Signatures) -> Self {
        let channels = windows.steps.len() as f32;
        let (choice, share) = (channels.ln(), channels.sqrt().recip().min(0.5));
        let log_odds = (share / (1.0 - share)).ln() - 0.5 * SPARSE_VARIANCE.ln_1p();
        let [mut squares, mut count, mut sparse] = [[0.0_f32; WINDOWS]; 3];
        let mut noisiest = [f32::MIN; WINDOWS];
        vectorised!(|| for (steps, others) in windows.steps.iter().zip(&windows.others) {
            for window in 0..WINDOWS {
                let (score, information) = (steps.score[window], steps.information[window]);
                let square = score * score / (information + f32::MIN_POSITIVE);
                let seen = if information > 0.0 { 1.0 } else { 0.0 };
                squares[window] += square;
                count[window] += seen;
                sparse[window] +=
                    seen * softplus(0.5 * SPARSE_VARIANCE / (1.0 + SPARSE_VARIANCE) * square + log_odds);
                noisiest[window] = larger(others.noisier[window] - choice, noisiest[window]);
            }
        });
        let untouched = (-share).ln_1p();
        let values = ChangeKind::ALL.map(|alternative| match alternative {
            ChangeKind::Sensor => best_step(&signatures.of_sensors, &windows.steps, |_| choice),
            ChangeKind::Shape => {
                best_step(&signatures.of_shapes, &windows.steps, |row| shapes.penalties[row])
            }
            ChangeKind::NoisySensor => noisiest,
            ChangeKind::Sparse => std::array::from_fn(|window| sparse[window] + count[window] * untouched),
            ChangeKind::Dense => {
                std::array::from_fn(|window| excess(squares[window].into(), count[window].into()))
            }
            ChangeKind::NoisyNetwork => windows.energy.map(|[squares, count]| excess(squares, count)),
        });
        Self { values, lengths: windows.lengths }
    }

    /// The windows in use, with their octaves.
    fn octaves(&self) -> impl Iterator<Item = (usize, usize)> {
        self.lengths
            .iter()
            .enumerate()
            .filter_map(|(window, length)| Some((window, length.checked_ilog2()? as usize)))
    }

    /// The most in each octave, or minus infinity.
    pub fn by_octave(&self) -> ByOctave {
        self.values.each_ref().map(|values| {
            let mut most = [f32::NEG_INFINITY; OCTAVES];
            self.octaves().for_each(|(window, octave)| most[octave] = larger(values[window], most[octave]));
            most
        })
    }

    /// The highest score among these alternatives.
    pub fn best(&self, inflation: &Inflation, alternatives: impl Iterator<Item = ChangeKind>) -> Candidate {
        let mut best = Candidate { alternative: ChangeKind::Sensor, window: 0, score: f64::NEG_INFINITY };
        for alternative in alternatives {
            for (window, octave) in self.octaves() {
                let score =
                    inflation.score(alternative, octave, self.values[alternative as usize][window]).into();
                if score > best.score {
                    best = Candidate { alternative, window, score };
                }
            }
        }
        best
    }
}

/// A change that may have happened.
#[derive(Clone, Copy, Debug)]
pub(super) struct Candidate {
    pub alternative: ChangeKind,
    pub window: usize,
    pub score: f64,
}

/// How many times higher each kind of evidence runs on held-out readings than the baseline says it should.
///
/// Evidence is divided by it, as in the genomic control of Devlin and Roeder (1999), so that whatever the
/// baseline fits worst does not set the threshold for all the rest.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Inflation(pub ByOctave);

impl Inflation {
    pub fn is_valid(&self) -> bool {
        self.0.as_flattened().iter().all(|factor| (1.0..f32::INFINITY).contains(factor))
    }

    #[inline]
    pub fn score(&self, alternative: ChangeKind, octave: usize, evidence: f32) -> f32 {
        (evidence + OCTAVE_BONUS * octave as f32) / self.0[alternative as usize][octave]
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_quick_softplus_is_close_to_the_exact_one() {
        for x in (-120..400).map(|tenths| tenths as f32 / 10.0) {
            let exact = x.exp().ln_1p();
            assert!((super::softplus(x) - exact).abs() < 0.011 * exact + 1e-4, "{x}");
        }
    }
}
