//! The largest response to a dense matrix, for a block of snapshots.
//!
//! A large matrix does not fit the processor's cache, so it is cut into panels of a few columns that
//! do. Each panel serves the whole block before the next is loaded, with its sums held in registers.

use ndarray::ArrayView2;
use sparsense_core::{Reading, simd::Simd, vectorised};

use super::rows::{Strip, rows_of};

// These constants were set by hand, and affect only speed.
/// Columns in a panel: 330 kB at 1,296 sensors.
const WIDTH: usize = 32;

/// Rows that share each load of the weights when most readings are not zero.
const DENSE_ROWS: usize = 4;

/// Such rows are converted this many at a time, so that they stay in the cache too.
const DENSE_BLOCK_ROWS: usize = 64;

/// A block is sparse if at most one reading in this many is not zero.
const SPARSE_ONE_IN: usize = 4;

#[derive(Clone, Debug)]
struct WeightPanel {
    /// One strip per sensor.
    weights: Vec<Strip<WIDTH>>,
    centres: Strip<WIDTH>,
    scales: Strip<WIDTH>,
}

/// A dense linear detector, laid out for speed.
#[derive(Clone, Debug)]
pub(crate) struct Panels {
    panels: Vec<WeightPanel>,
    two_sided: bool,
}

/// The readings of a block that are not zero.
struct Nonzero {
    /// Where each row's entries end.
    ends: Vec<usize>,
    sensors: Vec<u32>,
    readings: Vec<f64>,
}

impl Panels {
    /// Fewer rows than this do not repay laying the matrix out.
    pub const FEWEST_ROWS: usize = 16;

    /// Blocks are as long as gives each thread one, within limits: a short block does not repay loading
    /// every panel, and a long one's readings crowd the panel out of the cache.
    pub fn block_rows(rows: usize) -> usize {
        const SHORTEST: usize = 128;
        const LONGEST: usize = 3500;
        let threads = rayon::current_num_threads();
        rows.div_ceil(rows.div_ceil(LONGEST).max(1).next_multiple_of(threads)).max(SHORTEST)
    }

    pub fn new(matrix: ArrayView2<'_, f64>, centres: &[f64], scales: &[f64], two_sided: bool) -> Self {
        let panel = |first: usize| {
            // The last panel is filled with copies of the last column, which leave the maximum alone.
            let columns: [usize; WIDTH] = std::array::from_fn(|lane| (first + lane).min(matrix.ncols() - 1));
            WeightPanel {
                weights: matrix.outer_iter().map(|row| Strip(columns.map(|column| row[column]))).collect(),
                centres: Strip(columns.map(|column| centres[column])),
                scales: Strip(columns.map(|column| scales[column])),
            }
        };
        Self { panels: (0..matrix.ncols()).step_by(WIDTH).map(panel).collect(), two_sided }
    }

    /// The score of each row, or `None` if a reading is not finite.
    pub fn score<T: Reading>(&self, block: ArrayView2<'_, T>) -> Option<Vec<f64>> {
        let finite = |readings: &[f64]| readings.iter().fold(true, |all, reading| all & reading.is_finite());
        if let Some(nonzero) = Nonzero::of(block) {
            if nonzero.readings.iter().fold(true, |all, &reading| all & (reading == 1.0)) {
                return Some(self.run(BlockReadings::Picks(&nonzero), block.nrows()));
            }
            return finite(&nonzero.readings)
                .then(|| self.run(BlockReadings::Sparse(&nonzero), block.nrows()));
        }
        let mut scores = Vec::with_capacity(block.nrows());
        for rows in block.as_slice()?.chunks(DENSE_BLOCK_ROWS * block.ncols()) {
            let mut readings: Vec<f64> = rows.iter().map(|&reading| reading.into()).collect();
            let count = rows.len() / block.ncols();
            readings.resize(count.next_multiple_of(DENSE_ROWS) * block.ncols(), 0.0);
            scores.extend(finite(&readings).then(|| self.run(BlockReadings::Dense(&readings), count))?);
        }
        Some(scores)
    }

    fn run(&self, rows: BlockReadings<'_>, count: usize) -> Vec<f64> {
        vectorised!(|simd| self.largest_responses(simd, &rows, count))
    }

    #[inline(always)]
    fn largest_responses<S: Simd>(&self, simd: S, rows: &BlockReadings<'_>, count: usize) -> Vec<f64> {
        let mut best = vec![simd.splat_f64s(f64::NEG_INFINITY); count.next_multiple_of(DENSE_ROWS)];
        for panel in &self.panels {
            panel.preload();
            match *rows {
                BlockReadings::Picks(nonzero) | BlockReadings::Sparse(nonzero) => {
                    let mut start = 0;
                    for (best, &end) in best.iter_mut().zip(&nonzero.ends) {
                        let (mut sums, sensors) = (Strip::ZERO, &nonzero.sensors[start..end]);
                        if matches!(rows, BlockReadings::Picks(_)) {
                            for &sensor in sensors {
                                sums.add(simd, &panel.weights[sensor as usize]);
                            }
                        } else {
                            for (&sensor, &reading) in sensors.iter().zip(&nonzero.readings[start..end]) {
                                sums.add_scaled(simd, reading, &panel.weights[sensor as usize]);
                            }
                        }
                        panel.raise(simd, best, &sums, self.two_sided);
                        start = end;
                    }
                }
                BlockReadings::Dense(readings) => {
                    let sensors = panel.weights.len();
                    for (best, rows) in best.chunks_mut(DENSE_ROWS).zip(readings.chunks(DENSE_ROWS * sensors))
                    {
                        let rows: [_; DENSE_ROWS] =
                            std::array::from_fn(|row| &rows[row * sensors..][..sensors]);
                        let mut sums = [Strip::ZERO; DENSE_ROWS];
                        for (sensor, weights) in panel.weights.iter().enumerate() {
                            for row in 0..DENSE_ROWS {
                                sums[row].add_scaled(simd, rows[row][sensor], weights);
                            }
                        }
                        for row in 0..DENSE_ROWS {
                            panel.raise(simd, &mut best[row], &sums[row], self.two_sided);
                        }
                    }
                }
            }
        }
        let mut scores = Vec::with_capacity(count);
        for &best in &best[..count] {
            scores.push(simd.reduce_max_f64s(best));
        }
        scores
    }
}

impl Nonzero {
    /// `None` unless the block is sparse.
    fn of<T: Reading>(block: ArrayView2<'_, T>) -> Option<Self> {
        const MASK_BITS: usize = u32::BITS as usize;
        let mut found = Self { ends: Vec::new(), sensors: Vec::new(), readings: Vec::new() };
        vectorised!(|| {
            for row in rows_of(block) {
                let (runs, rest) = row.as_chunks::<MASK_BITS>();
                for (index, run) in runs.iter().enumerate() {
                    found.push_run(index * MASK_BITS, run);
                }
                found.push_run(runs.len() * MASK_BITS, rest);
                found.ends.push(found.sensors.len());
                if found.sensors.len() * SPARSE_ONE_IN > block.len() {
                    return None;
                }
            }
            Some(found)
        })
    }

    #[inline(always)]
    fn push_run<T: Reading>(&mut self, first_sensor: usize, run: &[T]) {
        let mut mask = 0;
        for (bit, &reading) in run.iter().enumerate() {
            mask |= u32::from(reading != T::default()) << bit;
        }
        while mask != 0 {
            let bit = mask.trailing_zeros() as usize;
            self.sensors.push((first_sensor + bit) as u32);
            self.readings.push(run[bit].into());
            mask &= mask - 1;
        }
    }
}

enum BlockReadings<'a> {
    /// Every reading is 1.
    Picks(&'a Nonzero),
    Sparse(&'a Nonzero),
    /// Padded to a multiple of [`DENSE_ROWS`] rows.
    Dense(&'a [f64]),
}

impl WeightPanel {
    /// Reads each cache line in order, which memory serves far faster than the order of the picks.
    #[inline(always)]
    fn preload(&self) {
        const LINE: usize = 8;
        let firsts =
            self.weights.iter().flat_map(|strip| strip.0.as_chunks::<LINE>().0).map(|line| line[0].to_bits());
        std::hint::black_box(firsts.fold(0, |all, bits| all ^ bits));
    }

    /// Raises `best` to the evidence in this panel's responses.
    #[inline(always)]
    fn raise<S: Simd>(&self, simd: S, best: &mut S::f64s, responses: &Strip<WIDTH>, two_sided: bool) {
        let standards = self.centres.vectors::<S>().iter().zip(self.scales.vectors::<S>());
        for (&response, (&centre, &scale)) in responses.vectors::<S>().iter().zip(standards) {
            let deviation = simd.mul_f64s(simd.sub_f64s(response, centre), scale);
            *best = simd.max_f64s(*best, if two_sided { simd.abs_f64s(deviation) } else { deviation });
        }
    }
}
