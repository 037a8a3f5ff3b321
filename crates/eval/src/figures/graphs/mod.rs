//! The figures of Singh's report on weak distributed patterns.

mod blocks;
mod denoising;
mod detection;
mod hierarchy;
mod localisation;
mod scalings;

use rayon::prelude::*;
use sparsense::{
    Positive, Seed, TrialRng,
    models::patterns::indicator,
    recover::compressive::{Meter, Simulated},
};

use super::Entry;
use crate::Result;

pub(super) const FIGURES: &[Entry] = &[
    Entry {
        name: "graph-figure-1",
        about: "detecting a patch on a torus and a random graph",
        draw: detection::draw,
    },
    Entry {
        name: "graph-figure-2",
        about: "finding a boundary with the edge lasso",
        draw: localisation::draw,
    },
    Entry {
        name: "graph-figure-3",
        about: "finding a block from compressive measurements",
        draw: blocks::draw,
    },
    Entry {
        name: "graph-figure-4",
        about: "searching a hierarchy, against ignoring structure",
        draw: hierarchy::draw,
    },
    Entry { name: "graph-tables", about: "the scalings of Tables 1 and 2", draw: scalings::draw },
    Entry { name: "graph-theorem-4", about: "denoising error against its bound", draw: denoising::draw },
];

/// The mean of `outcome` over trials that run in parallel.
fn mean_over(trials: u64, seed: Seed, outcome: impl Fn(&mut TrialRng) -> Result<f64> + Sync) -> Result<f64> {
    let outcomes: Vec<f64> =
        (0..trials).into_par_iter().map(|trial| outcome(&mut seed.trial(trial))).collect::<Result<_>>()?;
    Ok(outcomes.iter().sum::<f64>() / trials as f64)
}

/// A network that is measured through noise of deviation 1.
#[derive(Clone, Copy)]
struct Bench {
    sensors: usize,
    /// The signal on an active sensor.
    level: f64,
    energy: f64,
}

impl Bench {
    /// Runs a search, which is told the level, on a network with these sensors active.
    fn run<T>(
        self,
        active: &[usize],
        rng: &mut TrialRng,
        search: impl FnOnce(&mut Meter<'_>, Positive, &mut TrialRng) -> sparsense::recover::Result<T>,
    ) -> Result<T> {
        let signal = indicator(self.sensors, active, self.level)?.to_vec();
        let mut instrument = Simulated::new(signal, 1.0, rand::SeedableRng::from_rng(rng));
        Ok(search(&mut Meter::new(&mut instrument, self.energy.try_into()?), self.level.try_into()?, rng)?)
    }
}
