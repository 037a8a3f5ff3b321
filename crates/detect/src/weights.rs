//! The weights of any projection, one at a time.

use sparsense_core::Projection;

/// Calls `visit(response, weight)` for each response that `sensor` feeds.
pub(crate) fn for_each_weight(projection: &Projection, sensor: usize, mut visit: impl FnMut(usize, f64)) {
    match projection {
        Projection::Identity { .. } => visit(sensor, 1.0),
        Projection::Dense(matrix) => {
            matrix.row(sensor).iter().enumerate().for_each(|(response, &weight)| visit(response, weight));
        }
        Projection::Sparse(matrix) => {
            matrix.entries(sensor).for_each(|(response, weight)| visit(response, weight))
        }
        Projection::Tree(tree) => tree.for_each_weight(sensor, visit),
    }
}
