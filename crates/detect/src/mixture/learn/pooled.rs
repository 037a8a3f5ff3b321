//! Shapes that span the network: all that very few or very noisy examples can show.

use sparsense_core::SparseRows;

use super::{ExampleKind, examples::TrainingSet};
use crate::{Form, Shapes};

/// The sizes of event that are looked for, as multiples of the mean.
const SIZES: [f64; 3] = [1.0, 2.0, 4.0];

/// The mean example, and the same amount of signal spread over the sensors that clean examples never reach.
pub(super) fn families(training: &TrainingSet<'_>) -> [Option<Shapes>; 2] {
    let (means, squares) = (training.means_of(|value| value), training.means_of(|value| value * value));
    let sensors = means.len();
    let average = |term: &dyn Fn(usize) -> f64| (0..sensors).map(term).sum::<f64>() / sensors as f64;
    let signal = |sensor: usize| (means[sensor] - training.floor(sensor)) * training.unit(sensor);
    let common = average(&signal);

    // James and Stein (1961): each sensor keeps as much of its difference from the rest as is not sampling error.
    let variance =
        average(&|sensor| (squares[sensor] - means[sensor].powi(2)) * training.unit(sensor).powi(2));
    let spread = average(&|sensor| (signal(sensor) - common).powi(2));
    let kept_share = (1.0 - variance / training.rows.rows() as f64 / spread).max(0.0);
    let pooled = (0..sensors).map(|sensor| (sensor, common + kept_share * (signal(sensor) - common)));

    let unseen = (0..sensors).filter(|&sensor| training.kind == ExampleKind::Clean && squares[sensor] == 0.0);
    let typical = average(&|sensor| squares[sensor]) / common.abs();
    let each = common * sensors as f64 / unseen.clone().count() as f64;
    let each = each.abs().min(typical / SIZES[1]).copysign(each);
    [in_every_size(pooled, sensors), in_every_size(unseen.map(|sensor| (sensor, each)), sensors)]
}

fn in_every_size(signals: impl Iterator<Item = (usize, f64)> + Clone, sensors: usize) -> Option<Shapes> {
    let signals = signals.filter(|entry| entry.1.is_normal());
    let rows = SIZES.map(|size| signals.clone().map(move |(sensor, signal)| (sensor, size * signal)));
    let rows = Some(SparseRows::from_rows(sensors, rows)).filter(|rows| rows.stored() > 0)?;
    Shapes::new(rows, vec![1.0; SIZES.len()], Form::One).ok()
}
