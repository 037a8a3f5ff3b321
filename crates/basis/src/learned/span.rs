//! Fits from fewer examples than sensors.
//!
//! The examples see a basis only through its part in their span. A fit that keeps just that part costs
//! O(np²) a step in place of O(p³), and fills in the rest once, at the end.

use ndarray::{Array2, ArrayView2, s};
use rand::RngExt;
use rand_distr::StandardNormal;
use sparsense_core::Seed;
use sparsense_linalg::{gram, polar_within, product, symmetric_eigen};

use crate::{Result, examples::Examples};

/// With fewer sensors than this per example, the whole basis is as quick.
const SENSORS_PER_EXAMPLE: usize = 2;

/// A direction with less than this share of the energy of the strongest is rounding.
const NEGLIGIBLE: f64 = 1e-10;

/// Orthonormal columns that span the examples.
pub(super) struct ExampleSpan(Array2<f64>);

impl ExampleSpan {
    /// `None` if the examples are too many to gain by it.
    pub fn of(examples: &Examples<'_>) -> Result<Option<Self>> {
        if SENSORS_PER_EXAMPLE * examples.count() > examples.sensors() {
            return Ok(None);
        }
        let mut columns = Array2::zeros((examples.sensors(), examples.count()));
        for (example, mut column) in columns.columns_mut().into_iter().enumerate() {
            column.assign(&examples.row(example));
        }
        let eigen = symmetric_eigen(gram(columns.view()).view())?;
        let least = NEGLIGIBLE * eigen.values[examples.count() - 1];
        let first = eigen.values.iter().take_while(|&&value| value <= least).count();
        let weights = &eigen.vectors.slice(s![.., first..]) / &eigen.values.slice(s![first..]).sqrt();
        Ok(Some(Self(product(columns.view(), weights.view()))))
    }

    /// The part in this span of the orthonormal basis that is nearest to `gradient` there.
    pub fn polar(&self, gradient: ArrayView2<'_, f64>, error: f64) -> Result<Array2<f64>> {
        let inside = polar_within(product(self.0.t(), gradient).t(), error)?;
        Ok(product(self.0.view(), inside.t()))
    }

    /// A matrix of full rank whose nearest orthonormal basis has this `part` in the span, and is random
    /// outside it.
    pub fn completed(&self, part: Array2<f64>, seed: Seed) -> Array2<f64> {
        let (mut rng, scale) =
            (seed.derive("rest of the basis").trial(0), (part.nrows() as f64).sqrt().recip());
        let mut rest =
            Array2::from_shape_simple_fn(part.dim(), || scale * rng.sample::<f64, _>(StandardNormal));
        rest -= &product(self.0.view(), product(self.0.t(), rest.view()).view());
        let inside = product(self.0.t(), part.view());
        rest -= &product(product(rest.view(), inside.t()).view(), inside.view());
        part + rest
    }
}

#[cfg(test)]
mod tests {
    use sparsense_linalg::polar;

    use super::*;

    #[test]
    fn the_examples_cannot_tell_a_step_in_their_span_from_a_whole_one() {
        let mut rng = Seed(1).trial(0);
        let mut random =
            |rows| Array2::from_shape_simple_fn((rows, 30), || rng.sample::<f64, _>(StandardNormal));
        let mut readings = random(8);
        readings.row_mut(3).fill(0.0);
        let gradient = readings.t().dot(&random(8));
        let span = ExampleSpan::of(&Examples::new(readings.view()).unwrap()).unwrap().unwrap();
        let completed = span.completed(span.polar(gradient.view(), 1e-12).unwrap(), Seed(2));
        let gap = readings.dot(&(polar(completed.view()).unwrap() - polar(gradient.view()).unwrap()));
        assert!(gap.iter().all(|gap| gap.abs() < 1e-8), "{gap}");
    }
}
