//! The largest likelihood ratio among circles, which grow from each centre a sensor at a time (Kulldorff 1997).
//!
//! Each window is the one before plus a sensor, so it costs one vector addition and one
//! comparison for all lanes, and four bytes.

use std::{
    borrow::Cow,
    sync::atomic::{AtomicUsize, Ordering},
};

use rayon::prelude::*;
use sparsense_core::{Metric, memory, simd::Simd, vectorised};

use super::{
    batch::NullBatch,
    maxima::RunningMaxima,
    packed::Packed,
    statistic::{Peak, Statistic},
    sums::{PackedSums, Sums},
};
use crate::{
    error::{Error, Result},
    geometry::{Geometry, shape_of},
    settings::Cap,
};

/// Two gigabytes of windows.
const WINDOW_LIMIT: u64 = 500_000_000;
/// Windows times intervals: some ten hours of one processor, at 999 replicates.
const CYLINDER_LIMIT: u64 = 1_000_000_000_000;
/// Far from the centre, windows differ so little that they are screened this many at a time.
const BLOCK: usize = 16;

pub(crate) struct Circles {
    shape: &'static str,
    /// The sensors around each centre, nearest first.
    orders: Vec<Vec<u32>>,
}

impl Circles {
    /// Every window within the cap on `sizes`, to be searched in so many intervals.
    pub fn new(
        geometry: &Geometry<'_>,
        metric: &Metric<'_>,
        sizes: &[f64],
        cap: Cap,
        intervals: usize,
    ) -> Result<Self> {
        let limit = WINDOW_LIMIT.min(CYLINDER_LIMIT / intervals.max(1) as u64) as usize;
        let too_many = || Error::TooManyWindows { limit };
        let (count, room) = (sizes.len(), cap.room(sizes));
        // A little over the mean, so that one round of sorting is usually enough.
        let wanted = cap.sensors.min((1.1 * cap.share * count as f64) as usize + 8);
        let around = |centre| {
            let mut room = room;
            let fits = |&sensor: &usize| {
                room -= sizes[sensor];
                room >= 0.0
            };
            let inside = geometry.outward(metric, centre, wanted).take(cap.sensors).take_while(fits);
            let mut order: Vec<_> = inside.map(|sensor| sensor as u32).collect();
            order.shrink_to_fit();
            order
        };
        // A sample refuses a hopeless request at once; the running count refuses the rest.
        let stride = count.div_ceil(16);
        let likely: usize = (0..count).step_by(stride).map(|centre| around(centre).len() * stride).sum();
        if likely > limit {
            return Err(too_many());
        }
        memory::check((likely + likely / 4) * size_of::<u32>())?;
        let windows = AtomicUsize::new(0);
        let counted =
            |order: Vec<u32>| (windows.fetch_add(order.len(), Ordering::Relaxed) <= limit).then_some(order);
        let orders: Option<_> = metric.tour().into_par_iter().map(around).map(counted).collect();
        Ok(Self { shape: shape_of(metric), orders: orders.ok_or_else(too_many)? })
    }

    /// Shows every window to the maxima. `LOW` says whether low ones count.
    #[inline(always)]
    fn visit<S: Simd, const LOW: bool>(&self, simd: S, sums: &PackedSums<'_>, maxima: &mut RunningMaxima) {
        let (excesses, weights) = (sums.excess, &sums.weights[..sums.excess.len()]);
        for order in &self.orders {
            let (mut excess, mut weight) = (Packed::ZERO, 0.0);
            // From here on a block spans about two bands of weights.
            let (mut singly, far) = order.split_at(order.len().min(5 * BLOCK));
            let mut blocks = far.chunks(BLOCK);
            'centre: loop {
                for &sensor in singly {
                    excess = excess.plus(simd, &excesses[sensor as usize]);
                    weight += weights[sensor as usize];
                    maxima.consider::<S, LOW>(simd, &excess, weight);
                }
                singly = loop {
                    let Some(block) = blocks.next() else { break 'centre };
                    let (mut after, mut heavier) = (excess, weight);
                    let (mut lowest, mut highest) = (Packed::ZERO, Packed::ZERO);
                    for &sensor in block {
                        after = after.plus(simd, &excesses[sensor as usize]);
                        heavier += weights[sensor as usize];
                        (lowest, highest) = (lowest.min(simd, &after), highest.max(simd, &after));
                    }
                    if !maxima.dismisses::<S, LOW>(simd, [&lowest, &highest], [weight, heavier]) {
                        break block;
                    }
                    (excess, weight) = (after, heavier);
                };
            }
        }
    }
}

impl Statistic for Circles {
    fn peaks<'a>(&'a self, sums: &Sums<'_>, floor: f64, found: &mut Vec<Peak<'a>>) -> Result<f64> {
        for order in &self.orders {
            if let Some((last, score)) = sums.best_of(sums.running(order), floor) {
                found.push(Peak::new(self.shape, score, Cow::Borrowed(&order[..=last]), sums));
            }
        }
        Ok(0.0)
    }

    fn null_scores(&self, batch: &NullBatch<'_>) -> Result<Vec<f64>> {
        let mut maxima = RunningMaxima::new(batch.plan.likelihood, batch.plan.direction, batch.tables);
        batch.each(&batch.plan.intervals, |sums| match maxima.seeks_low() {
            true => vectorised!(|simd| self.visit::<_, true>(simd, sums, &mut maxima)),
            false => vectorised!(|simd| self.visit::<_, false>(simd, sums, &mut maxima)),
        });
        Ok(maxima.best().0[..batch.tables].iter().map(|&best| best.into()).collect())
    }
}
