//! Haar bases from hierarchical clustering (Faulkner, Liu and Krause 2013, equation 1).
//!
//! Each merge of clusters `A` and `B` gives a unit vector along `1_A / |A| - 1_B / |B|`. The
//! [`Dendrogram`] that these functions return applies that basis in O(p) and stores no matrix.

mod bisect;
mod linkage;

use ndarray::{ArrayView2, Axis, Zip, s};
use rayon::prelude::*;
use sparsense_core::{Dendrogram, Error as CoreError, Point, Progress, Sensors};

use crate::{Error, Result, examples::Examples};

/// Clusters sensors by position, splitting each cluster in two by 2-means. Costs O(p log p).
pub fn from_points(points: &[Point]) -> Result<Dendrogram> {
    Sensors::check_count(points.len())?;
    for (row, point) in points.iter().enumerate() {
        if let Some(column) = point.iter().position(|value| !value.is_finite()) {
            return Err(Error::NotFinite { what: "coordinates", row, column, value: point[column] });
        }
    }
    Ok(bisect::hierarchy(points))
}

/// Clusters sensors by average linkage on a symmetric matrix in which larger means more alike.
///
/// For distances, pass their negatives. The diagonal is ignored. Costs O(p²).
pub fn from_similarity(similarity: ArrayView2<'_, f64>) -> Result<Dendrogram> {
    Sensors::check_count(similarity.nrows())?;
    CoreError::check_count("columns", similarity.nrows(), similarity.ncols())?;
    check_symmetric(similarity)?;
    Ok(linkage::average(similarity))
}

/// Clusters sensors by average linkage on their correlation across example events, one per row.
///
/// A sensor that never varies is uncorrelated with all. Costs O(p²) beyond the product `X'X`.
pub fn from_examples(examples: ArrayView2<'_, f64>, progress: &dyn Progress) -> Result<Dendrogram> {
    Error::check_memory(examples.ncols(), 3)?;
    progress.begin("Clustering sensors", 2);
    let examples = Examples::new(examples)?;
    let (mut similarity, means) = (examples.second_moments(), examples.means());
    progress.advance(1)?;
    let scales = (&similarity.diag() - &means * &means)
        .mapv(|variance| if variance > 1e-12 { variance.sqrt().recip() } else { 0.0 });
    for (sensor, mut row) in similarity.axis_iter_mut(Axis(0)).enumerate() {
        row.scaled_add(-means[sensor], &means);
        row *= &(&scales * scales[sensor]);
    }
    let hierarchy = linkage::average(similarity.view());
    progress.advance(1)?;
    Ok(hierarchy)
}

/// Compares each entry with its mirror image, a tile at a time so that memory is read along rows.
fn check_symmetric(matrix: ArrayView2<'_, f64>) -> Result<()> {
    const TILE: usize = 200;
    const ROUNDING: f64 = 1e-6;
    let agree = |one: f64, other: f64| (one - other).abs() <= ROUNDING * one.abs().min(other.abs());
    let span = |start: usize| start..matrix.nrows().min(start + TILE);
    let mismatch_in = |top: usize, left: usize| {
        let mirror = matrix.slice(s![span(left), span(top)]).to_owned();
        let tile = matrix.slice(s![span(top), span(left)]);
        if Zip::from(tile).and(mirror.t()).all(|one, other| one - other == 0.0) {
            return None;
        }
        let mut pairs = span(top).flat_map(|first| span(left).map(move |second| (first, second)));
        pairs.find(|&(first, second)| {
            first < second && !agree(matrix[[first, second]], matrix[[second, first]])
        })
    };
    let tops = (0..matrix.nrows()).into_par_iter().step_by(TILE);
    let fault = tops
        .find_map_first(|top| (top..matrix.nrows()).step_by(TILE).find_map(|left| mismatch_in(top, left)));
    let Some((first, second)) = fault else { return Ok(()) };
    let not_finite = [(first, second), (second, first)].into_iter().find(|&at| !matrix[at].is_finite());
    Err(not_finite.map_or(Error::Asymmetric { first, second }, |(row, column)| Error::NotFinite {
        what: "similarities",
        row,
        column,
        value: matrix[[row, column]],
    }))
}
