//! Robust levels and scales for the sensors and the periods of a table of readings. NaN is a hole.

use std::ops::Range;

use ndarray::{Array1, Array2, ArrayView1, Axis, s};
use sparsense_core::robust::{huber_location, huber_scale, present};

use crate::numeric::Shrinkage;

/// The sampling variance of the logarithm of Huber's scale, times the number of normal values.
const LOG_SCALE_VARIANCE: f64 = 0.6;

/// Huber's location, or the value on which a quarter of the readings pile up, as rainfall does on 0.
fn location(values: ArrayView1<'_, f64>) -> f64 {
    let mut values = present(values.iter().copied());
    values.sort_unstable_by(f64::total_cmp);
    let pile = values.chunk_by(|a, b| a == b).max_by_key(|tied| tied.len());
    pile.filter(|tied| tied.len() > 2 && 4 * tied.len() > values.len())
        .map_or_else(|| huber_location(values.iter().copied()), |tied| tied[0])
}

/// Takes out each sensor's level (`Axis(0)`), as `rows` show it, or each period's (`Axis(1)`).
pub(super) fn centre(cells: &mut Array2<f64>, along: Axis, rows: &Range<usize>) {
    let shown = if along == Axis(0) { cells.slice(s![rows.clone(), ..]) } else { cells.view() };
    *cells -= &shown.map_axis(along, location).insert_axis(along);
}

/// Divides by each sensor's scale about 0, or each period's, shrunk towards the others'. Returns the scales.
pub(super) fn equalise(cells: &mut Array2<f64>, along: Axis, rows: &Range<usize>) -> Array1<f64> {
    let shown = if along == Axis(0) { cells.slice(s![rows.clone(), ..]) } else { cells.view() };
    let estimates = shown.map_axis(along, |values| {
        let values = present(values.iter().copied());
        let (freedom, scale) = (values.len() as f64 - 1.0, huber_scale(values));
        (
            if scale > 0.0 && freedom > 0.0 { scale.ln() } else { f64::NAN },
            LOG_SCALE_VARIANCE / (freedom - 1.0).max(0.5),
        )
    });
    let shrinkage = Shrinkage::fit(estimates.iter().copied());
    let scales = estimates.mapv(|estimate| shrinkage.apply(estimate).exp());
    *cells /= &scales.view().insert_axis(along);
    scales
}
