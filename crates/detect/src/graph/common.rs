//! Orderings that the graph detectors share.

/// Indices in order of falling value; ties stay in their own order.
pub(super) fn descending(values: &[f64]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..values.len()).collect();
    order.sort_by(|&a, &b| values[b].total_cmp(&values[a]));
    order
}

/// The first of the items with the highest value, and that value.
pub(super) fn first_best<T>(items: impl IntoIterator<Item = (T, f64)>) -> Option<(T, f64)> {
    items.into_iter().reduce(|best, item| if item.1 > best.1 { item } else { best })
}

pub(super) fn sorted(sensors: &[usize]) -> Vec<usize> {
    let mut sensors = sensors.to_vec();
    sensors.sort_unstable();
    sensors
}
