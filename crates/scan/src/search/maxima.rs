//! The best score that each of many null tables has reached.

use sparsense_core::simd::Simd;

use super::{
    bounds::{ScoreBound, WindowBound},
    packed::{Packed, any},
};
use crate::{likelihood::Likelihood, settings::Direction};

/// Weights share a band if they agree but for this many bits, which makes eight bands an octave.
pub(super) const BAND_BITS: u32 = 49;
/// Weights 128 octaves apart share a band. No case ever falls in the lighter.
const BANDS: usize = 1024;
/// A band is worked out afresh once the score to beat has grown by this factor, the width of a band.
const STALE: f32 = 1.08;

/// The number of a weight's band, before it wraps around.
#[inline(always)]
fn band_of(weight: f64) -> usize {
    (weight.to_bits() >> BAND_BITS) as usize
}

/// The excesses with which a window of about one weight cannot raise the maximum of any lane.
#[derive(Clone, Copy, Default)]
struct Band {
    low: f32,
    high: f32,
}

/// The best score in each lane, among the windows considered so far.
///
/// Nearly every window is dismissed by looking up the band of its weight, with no arithmetic
/// on scores. Maxima only rise, so a stale band is merely too narrow.
pub(crate) struct RunningMaxima {
    best: Packed,
    likelihood: Likelihood,
    direction: Direction,
    bound: ScoreBound,
    bands: Box<[Band; BANDS]>,
    /// The score at which each band is next worked out.
    due: Box<[f32; BANDS]>,
    /// The least of `best`.
    least: f32,
}

impl RunningMaxima {
    /// Maxima for the first `tables` lanes.
    pub fn new(likelihood: Likelihood, direction: Direction, tables: usize) -> Self {
        Self {
            best: Packed(std::array::from_fn(|lane| if lane < tables { 0.0 } else { f32::INFINITY })),
            likelihood,
            direction,
            bound: ScoreBound::new(likelihood, direction),
            bands: Box::new([Band::default(); BANDS]),
            due: Box::new([0.0; BANDS]),
            least: 0.0,
        }
    }

    pub fn best(&self) -> &Packed {
        &self.best
    }

    /// Whether low windows count, which the `LOW` of the methods below must say.
    pub fn seeks_low(&self) -> bool {
        self.direction != Direction::High
    }

    /// Raises the maximum of each lane that a window with these sums beats.
    #[inline(always)]
    pub fn consider<S: Simd, const LOW: bool>(&mut self, simd: S, excess: &Packed, weight: f64) {
        let Band { low, high } = self.bands[band_of(weight) % BANDS];
        if excess.any_above(simd, high) || LOW && excess.any_below(simd, low) {
            self.look_closer(simd, *excess, weight);
        }
    }

    /// True only if no window can raise a maximum whose excess and weight are between these.
    #[inline(always)]
    pub fn dismisses<S: Simd, const LOW: bool>(
        &self,
        simd: S,
        excess: [&Packed; 2],
        weight: [f64; 2],
    ) -> bool {
        (band_of(weight[0])..band_of(weight[1]) + 1).all(
            #[inline(always)]
            |band| {
                let Band { low, high } = self.bands[band % BANDS];
                !(excess[1].any_above(simd, high) || LOW && excess[0].any_below(simd, low))
            },
        )
    }

    #[cold]
    #[inline(never)]
    fn look_closer<S: Simd>(&mut self, simd: S, excess: Packed, weight: f64) {
        let window = self.bound.at(weight);
        let may_beat = simd.vectorize(
            #[inline(always)]
            || {
                let lanes = S::as_simd_f32s(&excess.0).0.iter().zip(S::as_simd_f32s(&self.best.0).0);
                lanes.fold(
                    false,
                    #[inline(always)]
                    |found, (&excess, &best)| found | any::<S>(window.may_beat_in(simd, excess, best)),
                )
            },
        );
        let band = band_of(weight);
        if may_beat {
            self.score(&excess, weight, window);
        }
        if self.least >= self.due[band % BANDS] {
            self.widen(band);
        }
    }

    fn score(&mut self, excess: &Packed, weight: f64, window: WindowBound) {
        let Band { low, high } = self.bands[band_of(weight) % BANDS];
        let mut outside = 0_u32;
        for (lane, &excess) in excess.0.iter().enumerate() {
            outside |= u32::from((excess < low) | (excess > high)) << lane;
        }
        let mut has_risen = false;
        while outside != 0 {
            let lane = outside.trailing_zeros() as usize;
            outside &= outside - 1;
            let (excess, best) = (excess.0[lane], &mut self.best.0[lane]);
            if window.may_beat(excess, *best) {
                let score = self.likelihood.score(self.direction, excess.into(), weight) as f32;
                has_risen |= score > *best && *best <= self.least;
                *best = best.max(score);
            }
        }
        if has_risen {
            self.least = self.best.0.into_iter().fold(f32::INFINITY, f32::min);
        }
    }

    fn widen(&mut self, band: usize) {
        let weights = [band, band + 1].map(|edge| f64::from_bits((edge as u64) << BAND_BITS));
        let reach = |sign: f64| match self.direction.signs().contains(&sign) {
            true => self.likelihood.safe_excess(sign, weights, self.least.into()) as f32,
            false => f32::INFINITY,
        };
        self.bands[band % BANDS] = Band { low: -reach(-1.0), high: reach(1.0) };
        self.due[band % BANDS] = STALE * self.least + f32::EPSILON;
    }
}
