//! Where EM starts.

use std::collections::HashMap;

use sparsense_core::SparseRows;
use sparsense_models::noise::Noise;

/// The labels of the shapes that a row belongs to, with its share in each.
pub(super) type Membership = Vec<(usize, f64)>;

/// Multiplications allowed in the first round, which bounds the number of shapes to start with.
const WORK_BUDGET: f64 = 3e9;

const FEWEST_SHAPES: usize = 64;

/// Shapes made from noisy rows keep about this share of the sensors at first.
const NOISY_FILL: f64 = 0.1;

/// As many shapes as the rows can be compared with in reasonable time.
pub(super) fn affordable_shapes(rows: &SparseRows, noisy: bool) -> usize {
    let count = rows.rows() as f64;
    let shared_sensors = if noisy {
        NOISY_FILL * rows.stored() as f64 / count
    } else {
        let columns = rows.transpose();
        (0..columns.rows()).map(|sensor| (columns.row(sensor).0.len() as f64 / count).powi(2)).sum()
    };
    ((WORK_BUDGET / (count * (2.0 + shared_sensors))) as usize).max(FEWEST_SHAPES)
}

/// Up to `most` shapes, each founded by one row taken evenly from `order`.
///
/// A single noisy row may show nothing, so with `noise` half the shapes start instead from all the rows
/// in which one sensor reads high.
pub(super) fn memberships(
    rows: &SparseRows,
    order: &[usize],
    most: usize,
    noise: Option<&Noise>,
) -> Vec<Membership> {
    let mut members = vec![Membership::new(); order.len()];
    let by_sensor = noise.map_or(0, |_| (most / 2).min(rows.columns()));
    let mut new_labels = NewLabels::new(by_sensor);
    for &row in order.iter().step_by(order.len().div_ceil(most - by_sensor)) {
        members[row].push((new_labels.label(rows, row), 1.0));
    }
    if let Some(noise) = noise {
        let (columns, share) = (rows.transpose(), (by_sensor as f64).recip());
        for label in 0..by_sensor {
            let sensor = label * rows.columns() / by_sensor;
            let high = noise.mean(sensor) + noise.deviation(sensor);
            columns
                .entries(sensor)
                .filter(|entry| entry.1 >= high)
                .for_each(|(row, _)| members[row].push((label, share)));
        }
    }
    members
}

/// Hands out labels to rows that found a shape. Equal rows get one label, since EM never merges equal shapes.
pub(super) struct NewLabels {
    first_label: usize,
    labels: HashMap<Vec<(usize, u64)>, usize>,
}

impl NewLabels {
    pub fn new(first_label: usize) -> Self {
        Self { first_label, labels: HashMap::new() }
    }

    pub fn label(&mut self, rows: &SparseRows, row: usize) -> usize {
        let next = self.first_label + self.labels.len();
        let key = rows.entries(row).map(|(sensor, value)| (sensor, value.to_bits())).collect();
        *self.labels.entry(key).or_insert(next)
    }
}
