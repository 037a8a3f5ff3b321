//! Windows that grow outward from a centre one sensor at a time (Kulldorff 1997).
//!
//! Each window is the one before plus a sensor, so it costs one vector addition and one
//! comparison for all lanes, and four bytes.

use std::{
    borrow::Cow,
    ops::Range,
    sync::atomic::{AtomicUsize, Ordering},
};

use rayon::prelude::*;
use sparsense_core::{Metric, memory, simd::Simd};

use super::{Batch, Role, Shapes, Sink, Snapshot, Vectorised, Windows};
use crate::{
    Cap, Error, Result,
    lanes::{Lanes, Records},
};

/// Two gigabytes of windows.
const WINDOW_LIMIT: u64 = 500_000_000;
/// Windows times intervals: some ten hours of one processor, at 999 replicates.
const CYLINDER_LIMIT: u64 = 1_000_000_000_000;
/// The largest window of each size class. There are far more distinct small windows than large
/// ones, so under one threshold the small would use up the whole false-alarm level.
const SIZE_CLASSES: [usize; 4] = [3, 15, 63, usize::MAX];
/// Each grade of centre is this many times rarer than the last, and reaches this many times as far.
const THINNING: usize = 4;

/// From this rank on, windows differ so little that they are screened a block at a time.
const FIRST_BLOCK: usize = 80;
const BLOCK: usize = 16;

pub(super) struct Circles {
    name: &'static str,
    /// The sensors around each centre, nearest first.
    orders: Vec<Vec<u32>>,
    class_ends: &'static [usize],
}

fn name(metric: &Metric<'_>) -> &'static str {
    match metric {
        Metric::Distance(..) => "circle",
        Metric::Hops(_) => "neighbourhood",
        Metric::Apart(_) => "sensor",
    }
}

fn grow(metric: &Metric<'_>, sizes: &[f64], total: f64, centre: usize, cap: Cap) -> Vec<u32> {
    // A little over the mean, so that one round of sorting is usually enough.
    let likely = cap.sensors.min((1.1 * cap.share * sizes.len() as f64) as usize + 8);
    let mut room = cap.share * total * (1.0 + 1e-12);
    let fits = |&sensor: &usize| {
        room -= sizes[sensor];
        room >= 0.0
    };
    let inside = metric.outward(centre, likely).take(cap.sensors).take_while(fits);
    let mut order: Vec<_> = inside.map(|sensor| sensor as u32).collect();
    order.shrink_to_fit();
    order
}

impl Circles {
    /// Every window within the cap, in one class, to be searched in so many intervals.
    pub fn capped(metric: &Metric<'_>, sizes: &[f64], cap: Cap, intervals: usize) -> Result<Self> {
        let limit = WINDOW_LIMIT.min(CYLINDER_LIMIT / intervals.max(1) as u64) as usize;
        let too_many = || Error::TooManyWindows { limit };
        let (count, total) = (sizes.len(), sizes.iter().sum());
        let around = |centre| grow(metric, sizes, total, centre, cap);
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
        Ok(Self { name: name(metric), orders: orders.ok_or_else(too_many)?, class_ends: &[usize::MAX] })
    }

    /// Windows of up to `reach` sensors around every centre, and larger ones, up to half the
    /// population, around ever fewer: large windows with nearby centres are nearly the same.
    pub fn graded(metrics: &[&Metric<'_>], sizes: &[f64], reach: usize) -> Self {
        let total = sizes.iter().sum();
        let around = |metric: &Metric<'_>, centre: usize| {
            // Fibonacci hashing spreads the rarer grades evenly, however the sensors are numbered.
            let rarity = (centre as u32).wrapping_mul(0x9E37_79B9).leading_zeros();
            let sensors = reach.saturating_mul(THINNING.saturating_pow(rarity / THINNING.ilog2()));
            let order = grow(metric, sizes, total, centre, Cap { sensors, ..Cap::default() });
            if order.is_empty() { vec![centre as u32] } else { order }
        };
        let centres = metrics[0].tour().into_par_iter();
        let orders: Vec<_> = centres
            .flat_map_iter(|centre| metrics.iter().map(move |metric| around(metric, centre)))
            .collect();
        let largest = orders.iter().map(Vec::len).max().unwrap_or(0);
        let classes = SIZE_CLASSES.partition_point(|&end| end < largest) + 1;
        let name = if metrics.len() > 1 { "neighbourhood" } else { name(metrics[0]) };
        Self { name, orders, class_ends: &SIZE_CLASSES[..classes] }
    }

    /// The ranks that each class adds to a window of at most `length` sensors.
    #[inline(always)]
    fn ranks(&self, length: usize) -> impl Iterator<Item = Range<usize>> {
        let ends = self.class_ends.iter().map(move |&end| end.min(length));
        ends.scan(0, |start, end| Some(std::mem::replace(start, end)..end))
    }
}

impl Shapes for Circles {
    fn name(&self) -> &'static str {
        self.name
    }

    fn classes(&self) -> usize {
        self.class_ends.len()
    }

    fn role(&self) -> Role {
        Role::Everywhere
    }

    fn find<'a>(&'a self, snapshot: Snapshot<'_>, sink: &mut Sink<'_, 'a>) -> Result<()> {
        for order in &self.orders {
            let mut windows = snapshot.running(order);
            for (class, ranks) in self.ranks(order.len()).enumerate() {
                if let Some((index, score)) = snapshot.best_of(windows.by_ref().take(ranks.len())) {
                    sink(class, score, &|| Cow::Borrowed(&order[..=ranks.start + index]));
                }
            }
        }
        Ok(())
    }

    fn vectorised(&self) -> Option<&dyn Vectorised> {
        Some(self)
    }
}

impl Windows for Circles {
    #[inline(always)]
    fn visit<S: Simd, const LOW: bool>(&self, simd: S, batch: Batch<'_>, records: &mut [Records]) {
        let weights = &batch.weights[..batch.excess.len()];
        for order in &self.orders {
            let (mut excess, mut weight) = (Lanes::ZERO, 0.0);
            for (ranks, records) in self.ranks(order.len()).zip(&mut *records) {
                let (near, far) =
                    order[ranks.clone()].split_at(FIRST_BLOCK.clamp(ranks.start, ranks.end) - ranks.start);
                let (mut singly, mut blocks) = (near, far.chunks(BLOCK));
                'class: loop {
                    for &sensor in singly {
                        excess = excess.plus(simd, &batch.excess[sensor as usize]);
                        weight += weights[sensor as usize];
                        records.consider::<S, LOW>(simd, &excess, weight);
                    }
                    singly = loop {
                        let Some(block) = blocks.next() else { break 'class };
                        let (mut after, mut heavier) = (excess, weight);
                        let (mut lowest, mut highest) = (Lanes::ZERO, Lanes::ZERO);
                        for &sensor in block {
                            after = after.plus(simd, &batch.excess[sensor as usize]);
                            heavier += weights[sensor as usize];
                            (lowest, highest) = (lowest.min(simd, &after), highest.max(simd, &after));
                        }
                        if !records.dismisses::<S, LOW>(simd, [&lowest, &highest], [weight, heavier]) {
                            break block;
                        }
                        (excess, weight) = (after, heavier);
                    };
                }
            }
        }
    }
}
