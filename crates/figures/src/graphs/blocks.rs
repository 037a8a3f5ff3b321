//! Figure 3: finding a square block from compressive measurements.

use std::num::NonZeroUsize;

use rand::RngExt;
use sparsense::{TrialRng, recover::compressive::BlockSearch};
use sparsense_eval::Result;

use super::trials::{Bench, mean_over};
use crate::{
    FigureRun,
    plot::{Axis, Figure, Subplot},
};

const PASSIVE_MEASUREMENTS: NonZeroUsize = NonZeroUsize::new(100).unwrap();
const ADAPTIVE_ENERGY: f64 = 500.0;

/// A search for a square block in a square lattice, by the rate that it should need.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Regime {
    Passive,
    SmallBlock,
    LargeBlock,
}

impl Regime {
    fn energy(self) -> f64 {
        if self == Self::Passive { PASSIVE_MEASUREMENTS.get() as f64 } else { ADAPTIVE_ENERGY }
    }

    /// The entry of Table 2.
    pub fn rate(self, side: usize, block: usize) -> f64 {
        let (side, block) = (side as f64, block as f64);
        let at_unit_energy = match self {
            Self::Passive => side / block.sqrt(),
            Self::SmallBlock => side / (block * block),
            Self::LargeBlock => block.sqrt().recip(),
        };
        at_unit_energy / self.energy().sqrt()
    }

    /// 1 if a block placed at random is found exactly, and otherwise 0.
    pub fn succeeds(self, side: usize, block: usize, level: f64, rng: &mut TrialRng) -> Result<f64> {
        let search = BlockSearch::new([side; 2], [block; 2])?;
        let corner = [(); 2].map(|()| rng.random_range(0..=side - block));
        let bench = Bench { sensors: side * side, level, energy: self.energy() };
        let found =
            bench.run(&search.cells(corner).collect::<Vec<_>>(), rng, |meter, level, rng| match self {
                Self::Passive => search.passive(meter, PASSIVE_MEASUREMENTS, rng),
                Self::SmallBlock | Self::LargeBlock => search.adaptive(meter, level),
            })?;
        Ok((found == corner).into())
    }
}

pub(crate) fn draw(context: &FigureRun<'_>) -> Result<Figure> {
    const POINTS: u32 = 8;
    let trials = context.size(200, 6);
    let regimes = [
        (Regime::Passive, "Passive", "level x sqrt(m k / n)", 0.75, [(16, 2), (16, 4), (32, 4), (32, 8)]),
        (
            Regime::SmallBlock,
            "Adaptive, small blocks",
            "level x k² sqrt(m / n)",
            1.0,
            [(64, 2), (128, 2), (256, 2), (256, 4)],
        ),
        (
            Regime::LargeBlock,
            "Adaptive, large blocks",
            "level x sqrt(m k)",
            10.0,
            [(64, 16), (128, 16), (128, 32), (256, 64)],
        ),
    ];
    context.progress.begin("Finding blocks", regimes.iter().map(|regime| regime.4.len() as u64).sum());
    let mut panels = Vec::new();
    for (regime, title, rescaled, spacing, shapes) in regimes {
        let mut panel = Subplot::new(title, Axis::linear(rescaled), Axis::share("block exactly right"));
        for (side, block) in shapes {
            let point = |step: u32| {
                let multiple = spacing * f64::from(step);
                let level = multiple * regime.rate(side, block);
                Ok([
                    multiple,
                    mean_over(trials, context.seed, |rng| regime.succeeds(side, block, level, rng))?,
                ])
            };
            panel = panel.line(
                format!("k = {block} in {side}²"),
                (1..=POINTS).map(point).collect::<Result<Vec<_>>>()?,
            );
            context.progress.advance(1)?;
        }
        panels.push(panel);
    }
    Ok(Figure::new("Rescaled by its rate, each search has one curve (Singh, Figure 3)", panels).note(format!(
        "A k x k block among n cells, noise of deviation 1. The energy m is 100 measurements of length 1 for the \
         passive search, and 500 for the adaptive one. {trials} trials a point."
    )))
}
