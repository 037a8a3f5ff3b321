//! Many null tables side by side, one in each vector lane, and the best score that each has reached.
//!
//! The loops over lanes are written in explicit vectors, so they do not depend on the optimiser.

use sparsense_core::simd::{
    Simd,
    bytemuck::{Zeroable, bytes_of},
};

use crate::{
    Direction,
    likelihood::{Hurdle, Likelihood, Screen},
};

/// Null tables are searched this many at a time.
pub(crate) const LANES: usize = 32;
/// Weights share a [`Band`] if they agree but for this many bits, which makes eight bands an octave.
const BAND_BITS: u32 = 49;
/// Weights 128 octaves apart share a band. No case ever falls in the lighter.
const BANDS: usize = 1024;
/// A band is worked out afresh once the score to beat has grown by this factor.
const STALE: f32 = 1.08;

/// One number for each of [`LANES`] tables.
#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
pub(crate) struct Lanes(pub [f32; LANES]);

impl Lanes {
    pub const ZERO: Self = Self([0.0; LANES]);

    #[inline(always)]
    fn zip<S: Simd>(mut self, other: &Self, join: impl Fn(S::f32s, S::f32s) -> S::f32s) -> Self {
        for (own, &other) in S::as_mut_simd_f32s(&mut self.0).0.iter_mut().zip(S::as_simd_f32s(&other.0).0) {
            *own = join(*own, other);
        }
        self
    }

    #[inline(always)]
    pub fn plus<S: Simd>(self, simd: S, other: &Self) -> Self {
        self.zip::<S>(
            other,
            #[inline(always)]
            |a, b| simd.add_f32s(a, b),
        )
    }

    #[inline(always)]
    pub fn max<S: Simd>(self, simd: S, other: &Self) -> Self {
        self.zip::<S>(
            other,
            #[inline(always)]
            |a, b| simd.max_f32s(a, b),
        )
    }

    #[inline(always)]
    pub fn min<S: Simd>(self, simd: S, other: &Self) -> Self {
        self.zip::<S>(
            other,
            #[inline(always)]
            |a, b| simd.min_f32s(a, b),
        )
    }

    /// `scale * (self - other)`.
    #[inline(always)]
    pub fn scaled_gain<S: Simd>(self, simd: S, other: &Self, scale: f32) -> Self {
        self.zip::<S>(
            other,
            #[inline(always)]
            |a, b| simd.mul_f32s(simd.sub_f32s(a, b), simd.splat_f32s(scale)),
        )
    }

    #[inline(always)]
    fn any_above<S: Simd>(&self, simd: S, limit: f32) -> bool {
        let vectors = S::as_simd_f32s(&self.0).0;
        let highest = vectors[1..].iter().fold(
            vectors[0],
            #[inline(always)]
            |a, &b| simd.max_f32s(a, b),
        );
        any::<S>(simd.greater_than_f32s(highest, simd.splat_f32s(limit)))
    }

    #[inline(always)]
    fn any_below<S: Simd>(&self, simd: S, limit: f32) -> bool {
        let vectors = S::as_simd_f32s(&self.0).0;
        let lowest = vectors[1..].iter().fold(
            vectors[0],
            #[inline(always)]
            |a, &b| simd.min_f32s(a, b),
        );
        any::<S>(simd.less_than_f32s(lowest, simd.splat_f32s(limit)))
    }
}

#[inline(always)]
fn any<S: Simd>(mask: S::m32s) -> bool {
    bytes_of(&mask) != bytes_of(&S::m32s::zeroed())
}

/// The number of a weight's band, before it wraps around.
#[inline(always)]
fn band_of(weight: f64) -> usize {
    (weight.to_bits() >> BAND_BITS) as usize
}

/// The excesses with which a window of about one weight cannot set a record in any lane.
#[derive(Clone, Copy, Default)]
struct Band {
    low: f32,
    high: f32,
}

/// The best score in each lane, among the windows considered so far.
///
/// Nearly every window is dismissed by looking up the [`Band`] of its weight, with no arithmetic
/// on scores. Records only rise, so a stale band is merely too narrow.
pub(crate) struct Records {
    best: Lanes,
    likelihood: Likelihood,
    direction: Direction,
    screen: Screen,
    bands: Box<[Band; BANDS]>,
    /// The score at which each band is next worked out.
    due: Box<[f32; BANDS]>,
    /// The least of `best`, but no more than `ceiling`.
    least: f32,
    ceiling: f32,
}

impl Records {
    /// Records for the first `tables` lanes, which may be set back to `ceiling` at any time.
    pub fn new(likelihood: Likelihood, direction: Direction, tables: usize, ceiling: f32) -> Self {
        Self {
            best: Lanes(std::array::from_fn(|lane| if lane < tables { 0.0 } else { f32::INFINITY })),
            likelihood,
            direction,
            screen: Screen::new(likelihood, direction),
            bands: Box::new([Band::default(); BANDS]),
            due: Box::new([0.0; BANDS]),
            least: 0.0,
            ceiling,
        }
    }

    /// The best scores. Those above the ceiling fall back to it, so that the next to pass it shows.
    pub fn collect(&mut self) -> Lanes {
        let lowered = Lanes(self.best.0.map(|best| best.min(self.ceiling)));
        std::mem::replace(&mut self.best, lowered)
    }

    /// Whether low windows count, which the `LOW` of the methods below must say.
    pub fn seeks_low(&self) -> bool {
        self.direction != Direction::High
    }

    /// Raises the record of each lane that a window with these sums beats.
    #[inline(always)]
    pub fn consider<S: Simd, const LOW: bool>(&mut self, simd: S, excess: &Lanes, weight: f64) {
        let Band { low, high } = self.bands[band_of(weight) % BANDS];
        if excess.any_above(simd, high) || LOW && excess.any_below(simd, low) {
            self.look_closer(simd, *excess, weight);
        }
    }

    /// True only if no window can set a record whose excess and weight are between these.
    #[inline(always)]
    pub fn dismisses<S: Simd, const LOW: bool>(
        &self,
        simd: S,
        excess: [&Lanes; 2],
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
    fn look_closer<S: Simd>(&mut self, simd: S, excess: Lanes, weight: f64) {
        let hurdle = self.screen.at(weight);
        let may_beat = simd.vectorize(
            #[inline(always)]
            || {
                let lanes = S::as_simd_f32s(&excess.0).0.iter().zip(S::as_simd_f32s(&self.best.0).0);
                lanes.fold(
                    false,
                    #[inline(always)]
                    |found, (&excess, &best)| found | any::<S>(hurdle.may_beat_in(simd, excess, best)),
                )
            },
        );
        let band = band_of(weight);
        if may_beat {
            self.score(&excess, weight, hurdle);
        }
        if self.least >= self.due[band % BANDS] {
            self.widen(band);
        }
    }

    fn score(&mut self, excess: &Lanes, weight: f64, hurdle: Hurdle) {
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
            if hurdle.may_beat(excess, *best) {
                let score = self.likelihood.score(self.direction, excess.into(), weight) as f32;
                has_risen |= score > *best && *best <= self.least;
                *best = best.max(score);
            }
        }
        if has_risen {
            self.least = self.best.0.into_iter().fold(self.ceiling, f32::min);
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
