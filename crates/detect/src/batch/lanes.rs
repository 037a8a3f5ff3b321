//! A sparse projection of several snapshots at once, one in each vector lane.

use ndarray::{Array1, ArrayView2};
use sparsense_core::{Detector, Result, SparseRows, simd::vectorised};

use super::{Reading, in_blocks, rows_of};

/// Snapshots projected at once.
pub(crate) const LANES: usize = 16;

/// Below this many nonzero readings per sensor in a block, visiting only those is quicker.
const FEWEST_READINGS: usize = 1;

/// The same for networks so large that a block's readings overflow the cache.
const FEWEST_UNCACHED_READINGS: usize = 6;
const CACHED_SENSORS: usize = 16_384;

/// Scores each row. `by_response` gives the detector's weights with one row per response, and is
/// called only if needed. Blocks with a reading that is not finite and `usable` go row by row.
pub(crate) fn in_lanes<'a, T: Reading>(
    detector: &dyn Detector,
    snapshots: ArrayView2<'_, T>,
    by_response: impl Fn() -> &'a SparseRows + Sync,
    usable: impl Fn(f64) -> bool + Sync,
) -> Result<Array1<f64>> {
    in_blocks(detector, snapshots, LANES, |block| {
        let (nonzero, all_usable) = vectorised(
            #[inline(always)]
            || {
                let mut survey = (0, true);
                for &stored in block.as_slice().unwrap_or_default() {
                    let reading: f64 = stored.into();
                    survey.0 += usize::from(reading != 0.0);
                    survey.1 &= reading.is_finite() & usable(reading);
                }
                survey
            },
        );
        let fewest = if block.ncols() > CACHED_SENSORS { FEWEST_UNCACHED_READINGS } else { FEWEST_READINGS };
        if !all_usable || nonzero <= fewest * block.ncols() {
            return None;
        }
        let weights = by_response();
        let responses = project_in_lanes(weights, block);
        responses
            .chunks_exact(weights.rows())
            .take(block.nrows())
            .map(|row| detector.reduce(row).ok())
            .collect()
    })
}

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Lanes([f64; LANES]);

fn interleave<T: Reading>(block: ArrayView2<'_, T>) -> Vec<Lanes> {
    let rows: Vec<_> = rows_of(block).collect();
    let sensor =
        |sensor: usize| Lanes(std::array::from_fn(|lane| rows[lane.min(rows.len() - 1)][sensor].into()));
    (0..block.ncols()).map(sensor).collect()
}

/// The responses of up to [`LANES`] rows in standard layout, one row after another.
pub(crate) fn project_in_lanes<T: Reading>(weights: &SparseRows, block: ArrayView2<'_, T>) -> Vec<f64> {
    project(weights, &interleave(block))
}

fn project(weights: &SparseRows, readings: &[Lanes]) -> Vec<f64> {
    let count = weights.rows();
    let mut responses = vec![0.0; LANES * count];
    vectorised(
        #[inline(always)]
        || {
            for response in 0..count {
                let (sensors, values) = weights.row(response);
                let mut sums = Lanes([0.0; LANES]);
                for (&sensor, weight) in sensors.iter().zip(values) {
                    let lanes = &readings[sensor as usize].0;
                    sums = Lanes(std::array::from_fn(|lane| sums.0[lane] + lanes[lane] * weight));
                }
                for (lane, &sum) in sums.0.iter().enumerate() {
                    responses[lane * count + response] = sum;
                }
            }
        },
    );
    responses
}
