use std::{num::NonZeroUsize, ops::Range};

use ndarray::{Array2, Axis, s};
use rand::{Rng, RngExt};
use rand_distr::StandardNormal;
use sparsense_core::{Error as CoreError, Positive, Sensors};

use super::{
    Meter,
    halving::{halving_energies, halvings, highest},
};
use crate::Result;

/// The adaptive search's shares of the energy. The first two are spent on four tilings and the others on two
/// axes, which makes 1. The split is ours, not the paper's, and was checked on simulated blocks.
const HALVING_SHARE: f64 = 1.0 / 8.0;
const SURVIVOR_SHARE: f64 = 1.0 / 40.0;
const LINE_SHARE: f64 = 1.0 / 15.0;
const EDGE_SHARE: f64 = 2.0 / 15.0;

/// Ranges of rows and of columns.
type Rectangle = [Range<usize>; 2];

/// Finds a raised block of known size in a lattice (Balakrishnan, Kolar, Rinaldo and Singh, 2012).
///
/// Sensor `row * columns + column` is a cell. Sizes and corners are `[rows, columns]`. Below, `n` counts the
/// cells, the block is `k1` by `k2` with shorter side `k`, and `m` is the energy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BlockSearch {
    lattice: [usize; 2],
    block: [usize; 2],
}

impl BlockSearch {
    /// Checks that the block has cells and fits in the lattice.
    pub fn new(lattice: [usize; 2], block: [usize; 2]) -> Result<Self> {
        CoreError::check_any("cells of a block", block[0].min(block[1]))?;
        CoreError::check_size("a block height", block[0] as u64, lattice[0] as u64)?;
        CoreError::check_size("a block width", block[1] as u64, lattice[1] as u64)?;
        CoreError::check_size(
            "a lattice",
            lattice[0].saturating_mul(lattice[1]) as u64,
            Sensors::LIMIT as u64,
        )?;
        Ok(Self { lattice, block })
    }

    /// The sensors of the block with this top left corner.
    pub fn cells(&self, corner: [usize; 2]) -> impl Iterator<Item = usize> + use<> {
        self.inside([0, 1].map(|axis| corner[axis]..corner[axis] + self.block[axis]))
    }

    fn inside(&self, [rows, columns]: Rectangle) -> impl Iterator<Item = usize> + use<> {
        let width = self.lattice[1];
        rows.flat_map(move |row| columns.clone().map(move |column| row * width + column))
    }

    /// The corner that best fits `count` measurements with random Gaussian weights, by least squares.
    ///
    /// It needs a level over the noise's deviation of about `4 sqrt(n / (m k))`, and O(n count) time.
    pub fn passive(
        &self,
        meter: &mut Meter<'_>,
        count: NonZeroUsize,
        rng: &mut impl Rng,
    ) -> Result<[usize; 2]> {
        let ([rows, columns], [height, width]) = (self.lattice, self.block);
        let energy = meter.allowance(rows * columns)? / count.get() as f64;
        let corners = [rows - height + 1, columns - width + 1];
        let (mut matches, mut squares) = (Array2::<f64>::zeros(corners), Array2::<f64>::zeros(corners));
        let mut table = Array2::zeros([rows + 1, columns + 1]);
        for _ in 0..count.get() {
            let mut weights =
                Array2::from_shape_simple_fn(self.lattice, || rng.sample::<f64, _>(StandardNormal));
            weights *= (energy / weights.pow2().sum()).sqrt();
            let reading = meter.measure(&weights.iter().copied().enumerate().collect::<Vec<_>>())?;
            table.slice_mut(s![1.., 1..]).assign(&weights);
            (0..2).for_each(|axis| table.accumulate_axis_inplace(Axis(axis), |&before, sum| *sum += before));
            let at = |down: usize, right: usize| {
                table.slice(s![down..down + corners[0], right..right + corners[1]])
            };
            let sums = &at(height, width) - &at(0, width) - at(height, 0) + at(0, 0);
            matches.scaled_add(reading, &sums);
            squares += &sums.pow2();
        }
        let best = highest(matches / squares.sqrt());
        Ok([best / corners[1], best % corners[1]])
    }

    /// The corner of a block at `level`, from O(log n) measurements that each depend on the last.
    ///
    /// A halving search in four shifted tilings finds a window that holds the block, and bisection finds its
    /// sides. It needs a level over the noise's deviation of about the larger of `5 sqrt(n / m) / (k1 k2)` and
    /// `60 / sqrt(m k)`.
    pub fn adaptive(&self, meter: &mut Meter<'_>, level: Positive) -> Result<[usize; 2]> {
        let energy = meter.allowance(self.lattice[0] * self.lattice[1])?;
        let (mut survivors, mut readings) = (Vec::new(), Vec::new());
        for shifts in [[0, 0], [0, 1], [1, 0], [1, 1]] {
            let tile = self.halve(meter, &self.tiling(shifts), HALVING_SHARE * energy)?;
            readings
                .push(meter.sum(&self.inside(tile.clone()).collect::<Vec<_>>(), SURVIVOR_SHARE * energy)?);
            survivors.push(tile);
        }
        let tile = &survivors[highest(readings)];
        let window = [0, 1].map(|axis| {
            tile[axis].start.saturating_sub(self.block[axis])
                ..self.lattice[axis].min(tile[axis].end + self.block[axis])
        });
        let mut start = |axis| self.first_line(meter, &window, axis, level.get(), energy);
        Ok([start(0)?, start(1)?])
    }

    /// Tiles twice the block's size, shifted by 0 or 1 blocks along each axis and clipped at the border.
    fn tiling(&self, shifts: [usize; 2]) -> Vec<Rectangle> {
        let [rows, columns] = [0, 1].map(|axis| {
            let (length, side) = (self.lattice[axis], 2 * self.block[axis]);
            let shift = shifts[axis] * self.block[axis];
            let span = move |start: usize| start.saturating_sub(shift)..length.min(start + side - shift);
            (0..length + shift).step_by(side).map(span)
        });
        rows.flat_map(|rows| columns.clone().map(move |columns| [rows.clone(), columns])).collect()
    }

    /// The tile that is left by keeping, again and again, the half that reads higher.
    fn halve(&self, meter: &mut Meter<'_>, mut tiles: &[Rectangle], energy: f64) -> Result<Rectangle> {
        let cells =
            |tiles: &[Rectangle]| tiles.iter().flat_map(|tile| self.inside(tile.clone())).collect::<Vec<_>>();
        for energy in halving_energies(energy, halvings(tiles.len())) {
            if tiles.len() > 1 {
                let (first, second) = tiles.split_at(tiles.len() / 2);
                tiles =
                    if meter.contrast(&cells(first), &cells(second), energy)? > 0.0 { first } else { second };
            }
        }
        Ok(tiles[0].clone())
    }

    /// The block's first row or column within a window.
    fn first_line(
        &self,
        meter: &mut Meter<'_>,
        window: &Rectangle,
        axis: usize,
        level: f64,
        energy: f64,
    ) -> Result<usize> {
        let (lines, side) = (window[axis].clone(), self.block[axis]);
        let mut read = |line: usize, energy: f64| {
            let mut strip = window.clone();
            strip[axis] = line..line + 1;
            meter.sum(&self.inside(strip).collect::<Vec<_>>(), energy)
        };
        let probes = lines.clone().step_by(side);
        let each = LINE_SHARE * energy / probes.len() as f64;
        let hit =
            lines.start + side * highest(probes.map(|line| read(line, each)).collect::<Result<Vec<_>>>()?);
        let (mut active, mut quiet) = (hit.max(lines.start + side - 1), lines.end.min(hit + side));
        let each = EDGE_SHARE * energy / f64::from(halvings(side));
        let full = level * self.block[1 - axis] as f64 * (each / window[1 - axis].len() as f64).sqrt();
        while quiet - active > 1 {
            let middle = active.midpoint(quiet);
            if read(middle, each)? > full / 2.0 { active = middle } else { quiet = middle }
        }
        Ok(active + 1 - side)
    }
}
