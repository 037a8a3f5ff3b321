//! Measurements that assume nothing about where the active sensors lie.

use rand::{Rng, RngExt};
use sparsense_core::{
    Error as CoreError, Positive,
    order::{descending, sorted},
};

use super::{
    Meter,
    halving::{halving_energies, halvings},
};
use crate::Result;

/// Buckets per active sensor, so that most buckets hold none.
const BUCKETS_PER_ACTIVE: usize = 6;

/// Spends the budget on one sum of all sensors, and returns it in deviations of the noise.
///
/// With no pattern that is standard normal. With `k` of `n` sensors at level `μ` and energy `m`, its mean is
/// `μ k sqrt(m / n) / deviation`, which neither structure nor adaptation improves (Arias-Castro, 2012).
pub fn detect(meter: &mut Meter<'_>, deviation: Positive) -> Result<f64> {
    let energy = meter.allowance(meter.sensors())?;
    Ok(meter.sum(&(0..meter.sensors()).collect::<Vec<_>>(), energy)? / deviation.get())
}

/// Measures every sensor alone and returns the `active` highest, ascending.
///
/// This passive design needs `μ / deviation` of order `sqrt(n ln n / m)`, the best that a passive one can do.
pub fn direct_search(meter: &mut Meter<'_>, active: usize) -> Result<Vec<usize>> {
    let sensors = candidates(meter, active)?;
    let energy = meter.allowance(sensors.len())? / sensors.len() as f64;
    let readings = sensors.iter().map(|&sensor| meter.sum(&[sensor], energy)).collect::<Result<Vec<_>>>()?;
    Ok(sorted(&descending(&readings)[..active]))
}

/// Sequentially designed compressed sensing (after Haupt, Baraniuk, Castro and Nowak, 2012), for about
/// `active` sensors at `level`. Returns those it finds, ascending.
///
/// Half the energy goes on rounds that drop the survivors into random buckets and keep the buckets that read
/// positive. The rest measures the survivors singly. It needs `μ / deviation` of order `sqrt(n / m)`. Weights
/// are all positive, since the signal is; random signs would let active sensors cancel.
pub fn sequential_search(
    meter: &mut Meter<'_>,
    active: usize,
    level: Positive,
    rng: &mut impl Rng,
) -> Result<Vec<usize>> {
    let mut survivors = candidates(meter, active)?;
    let rounds = halvings(survivors.len().div_ceil(active)).saturating_sub(1);
    for energy in halving_energies(meter.allowance(survivors.len())? / 2.0, rounds) {
        let each = energy / survivors.len() as f64;
        let mut buckets = vec![Vec::new(); BUCKETS_PER_ACTIVE * active];
        survivors
            .drain(..)
            .for_each(|sensor| buckets[rng.random_range(0..BUCKETS_PER_ACTIVE * active)].push(sensor));
        for bucket in buckets.iter().filter(|bucket| !bucket.is_empty()) {
            if meter.sum(bucket, each * bucket.len() as f64)? > 0.0 {
                survivors.extend(bucket);
            }
        }
    }
    survivors.sort_unstable();
    let (each, mut found) = (meter.left() / survivors.len() as f64, Vec::new());
    for sensor in survivors {
        if meter.sum(&[sensor], each)? > level.get() * each.sqrt() / 2.0 {
            found.push(sensor);
        }
    }
    Ok(found)
}

/// Every sensor, if `active` of them can be active.
fn candidates(meter: &Meter<'_>, active: usize) -> Result<Vec<usize>> {
    CoreError::check_any("active sensors", active)?;
    CoreError::check_size("a count of active sensors", active as u64, meter.sensors() as u64)?;
    Ok((0..meter.sensors()).collect())
}
