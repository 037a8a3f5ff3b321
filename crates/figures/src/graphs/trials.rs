//! Repeated trials, and the simulated instrument that the searches measure with.

use rayon::prelude::*;
use sparsense::{
    Positive, Seed, TrialRng,
    models::patterns::indicator,
    recover::compressive::{Meter, Simulated},
};
use sparsense_eval::Result;

/// The mean of `outcome` over trials that run in parallel.
pub(super) fn mean_over(
    trials: u64,
    seed: Seed,
    outcome: impl Fn(&mut TrialRng) -> Result<f64> + Sync,
) -> Result<f64> {
    let outcomes: Vec<f64> =
        (0..trials).into_par_iter().map(|trial| outcome(&mut seed.trial(trial))).collect::<Result<_>>()?;
    Ok(outcomes.iter().sum::<f64>() / trials as f64)
}

/// A network that is measured through noise of deviation 1.
#[derive(Clone, Copy)]
pub(super) struct Bench {
    pub sensors: usize,
    /// The signal on an active sensor.
    pub level: f64,
    pub energy: f64,
}

impl Bench {
    /// Runs a search, which is told the level, on a network with these sensors active.
    pub fn run<T>(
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
