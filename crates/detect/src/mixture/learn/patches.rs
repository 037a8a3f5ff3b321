//! Cuts example events into the patches that occur independently of each other.
//!
//! Two sensors are tied if they are active together more than chance explains, and a patch is a
//! connected part of an example under those ties. With few examples nearly any two sensors that
//! were seen together are tied, so nothing is cut without evidence. Costs the sum of squared sizes.

use rayon::prelude::*;
use sparsense_core::SparseRows;

/// Sensors are tied if they are together this many times as often as chance says...
const LIFT: f64 = 3.0;

/// ...or this many standard deviations more often.
const DEVIATIONS: f64 = 4.0;

/// Examples whose squared sizes sum to more are left whole.
const PAIR_BUDGET: usize = 2_000_000_000;

/// The patches of all examples, one per row, or `None` if the examples are too large to cut.
pub(super) fn patches(examples: &SparseRows) -> Option<SparseRows> {
    let pairs: usize = (0..examples.rows()).map(|example| examples.row(example).0.len().pow(2)).sum();
    let ties = (pairs <= PAIR_BUDGET).then(|| ties(examples))?;
    let workspace = || vec![None; examples.columns()];
    let cut = |waiting: &mut Vec<Option<f64>>, example: usize| {
        examples.entries(example).for_each(|(sensor, signal)| waiting[sensor] = Some(signal));
        let (mut patches, mut left) = (Vec::new(), examples.row(example).0.len());
        for (start, _) in examples.entries(example) {
            let Some(signal) = waiting[start].take() else { continue };
            let (mut patch, mut next) = (vec![(start, signal)], 0);
            while next < patch.len() && patch.len() < left {
                let tied = ties[patch[next].0].iter().map(|&other| other as usize);
                patch.extend(tied.filter_map(|other| Some((other, waiting[other].take()?))));
                next += 1;
            }
            left -= patch.len();
            patch.sort_unstable_by_key(|entry| entry.0);
            patches.push(patch);
        }
        patches
    };
    let patches: Vec<_> = (0..examples.rows()).into_par_iter().map_init(workspace, cut).collect();
    Some(SparseRows::from_rows(examples.columns(), patches.into_iter().flatten()))
}

/// The sensors that each sensor is tied to.
fn ties(examples: &SparseRows) -> Vec<Vec<u32>> {
    let (by_sensor, count) = (examples.transpose(), examples.rows() as f64);
    let share = |sensor: usize| by_sensor.row(sensor).0.len() as f64 / count;
    let tied_to = |together: &mut Vec<u32>, sensor: usize| {
        let mut others = Vec::new();
        for (example, _) in by_sensor.entries(sensor) {
            for &other in examples.row(example).0 {
                if together[other as usize] == 0 {
                    others.push(other);
                }
                together[other as usize] += 1;
            }
        }
        others.retain(|&other| {
            let found = f64::from(std::mem::take(&mut together[other as usize]));
            let (first, second) = (share(sensor), share(other as usize));
            let expected = count * first * second;
            let deviation = (expected * (1.0 - first) * (1.0 - second)).sqrt();
            found >= (LIFT * expected).min(expected + DEVIATIONS * deviation) * (1.0 - 1e-9)
        });
        others
    };
    (0..examples.columns()).into_par_iter().map_init(|| vec![0; examples.columns()], tied_to).collect()
}
