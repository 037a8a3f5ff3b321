//! What the two spectral scans share: a Laplacian, a budget of roughness, and centred readings.

use ndarray::{Array1, ArrayView1, ArrayView2};
use serde::{Serialize, Serializer};
use sparsense_core::{
    Detector, Error, Graph, Projection, Reading, Result,
    order::{descending, first_best, sorted},
    score_in_blocks,
};
use sparsense_linalg::laplacian::{LANES, Laplacian, Spectrum};

#[derive(Clone, Debug, Serialize)]
pub(super) struct Smoothness {
    #[serde(rename = "graph", serialize_with = "serialize_graph")]
    pub laplacian: Laplacian,
    pub rho: f64,
    #[serde(skip)]
    pub identity: Projection,
    /// Absent on large graphs.
    #[serde(skip)]
    spectrum: Option<Spectrum>,
}

fn serialize_graph<S: Serializer>(laplacian: &Laplacian, serializer: S) -> Result<S::Ok, S::Error> {
    laplacian.graph().serialize(serializer)
}

/// Readings less their mean, in a unit that keeps their squares in range.
pub(super) struct Centred {
    unit: f64,
    /// What is left within each component.
    pub within: Vec<f64>,
    /// The mean of each component.
    means: Vec<f64>,
    /// The energy of those means, which costs no roughness.
    pub between: f64,
}

impl Centred {
    /// A squared statistic, back in the unit of the readings.
    pub fn rescale(&self, energy: f64) -> Result<f64> {
        let value = energy * self.unit * self.unit;
        let inside = value.is_finite();
        Error::check_range(inside, "the spread of the readings", "small enough to square", self.unit)?;
        Ok(value)
    }
}

/// The nonzero eigenvalues, each with the energy of a snapshot on it.
pub(super) type Energies = Vec<(f64, f64)>;

pub(super) fn within(snapshots: &[Centred]) -> Vec<&[f64]> {
    snapshots.iter().map(|centred| &centred.within[..]).collect()
}

impl Smoothness {
    /// Decomposes the Laplacian if the graph has at most `dense_limit` vertices.
    pub fn new(graph: &Graph, rho: f64, dense_limit: usize) -> Result<Self> {
        Error::check_not_negative("rho", rho)?;
        let identity = Projection::Identity { sensors: graph.vertices() };
        let laplacian = Laplacian::new(graph.clone());
        let spectrum = (laplacian.vertices() <= dense_limit).then(|| laplacian.spectrum()).transpose()?;
        Ok(Self { laplacian, rho, identity, spectrum })
    }

    pub fn centre(&self, readings: &[f64]) -> Centred {
        // Measuring from a reading makes a constant snapshot exactly zero.
        let mut within: Vec<f64> = readings.iter().map(|reading| reading - readings[0]).collect();
        let unit = within.iter().fold(f64::MIN_POSITIVE, |unit, entry| unit.max(entry.abs()));
        within.iter_mut().for_each(|entry| *entry /= unit);
        let mut means = self.laplacian.remove_means(&mut within);
        let sizes = || self.laplacian.components().sizes.iter().map(|&size| size as f64);
        let total = readings.len() as f64;
        let overall: f64 = sizes().zip(&means).map(|(size, mean)| size / total * mean).sum();
        means.iter_mut().for_each(|mean| *mean -= overall);
        let between = sizes().zip(&means).map(|(size, mean)| size * mean * mean).sum();
        Centred { unit, within, means, between }
    }

    /// The score, where `rho` leaves nothing to solve: only component means are admitted, or everything is.
    pub fn trivial_score(&self, centred: &Centred) -> Option<f64> {
        if self.rho >= self.laplacian.norm_bound() {
            Some(centred.between + centred.within.iter().map(|entry| entry * entry).sum::<f64>())
        } else {
            (self.rho == 0.0).then_some(centred.between)
        }
    }

    /// The energies of each snapshot, if the spectrum is at hand.
    pub fn energies(&self, snapshots: &[Centred]) -> Option<Vec<Energies>> {
        let spectrum = self.spectrum.as_ref()?;
        let squares = spectrum.coefficients(&within(snapshots), spectrum.values.len()).pow2();
        let pair =
            |row: ArrayView1<'_, f64>| spectrum.values.iter().copied().zip(row.iter().copied()).collect();
        Some(squares.rows().into_iter().map(pair).collect())
    }

    /// The score of one snapshot, where `solve` gives the squared statistic of each of some centred ones.
    pub fn score(&self, readings: &[f64], solve: impl Fn(&[Centred]) -> Result<Vec<f64>>) -> Result<f64> {
        let centred = [self.centre(readings)];
        centred[0].rescale(solve(&centred)?[0])
    }

    /// The same for each row, [`LANES`] at a time.
    pub fn score_rows<T: Reading>(
        &self,
        detector: &dyn Detector,
        snapshots: ArrayView2<'_, T>,
        solve: impl Fn(&[Centred]) -> Result<Vec<f64>> + Sync,
    ) -> Result<Array1<f64>> {
        score_in_blocks(detector, snapshots, LANES, |(): &mut (), block| {
            let centre = |row: ArrayView1<'_, T>| {
                let readings: Vec<f64> = row.iter().map(|&reading| reading.into()).collect();
                readings.iter().all(|reading| reading.is_finite()).then(|| self.centre(&readings))
            };
            let centred = block.rows().into_iter().map(centre).collect::<Option<Vec<_>>>()?;
            let energies = solve(&centred).ok()?;
            centred.iter().zip(energies).map(|(centred, energy)| centred.rescale(energy).ok()).collect()
        })
    }

    /// The sensors that stand out once the readings are smoothed by `shift (L + shift I)⁻¹`.
    ///
    /// Of all ways to split the smoothed readings at a level, this takes the one whose two sides differ most
    /// significantly in the readings themselves, and returns its smaller side, high or low.
    pub fn outliers(&self, centred: &Centred, shift: f64) -> Result<Vec<usize>> {
        let (within, labels) = (ArrayView1::from(&centred.within), &self.laplacian.components().labels);
        let means: Array1<f64> = labels.iter().map(|&label| centred.means[label as usize]).collect();
        let smoothed = if shift.is_finite() {
            self.laplacian.solver(shift)?.solve(within)? * shift
        } else {
            within.to_owned()
        };
        let levels = (smoothed + &means).to_vec();
        let order = descending(&levels);
        let (total, mut sum) = (order.len(), 0.0);
        let splits = order.windows(2).zip(1..).filter_map(|(pair, high)| {
            sum += within[pair[0]] + means[pair[0]];
            (levels[pair[0]] > levels[pair[1]])
                .then_some((high, sum * sum / (high as f64 * (total - high) as f64)))
        });
        let (high, low) = order.split_at(first_best(splits).map_or(0, |(high, _)| high));
        Ok(sorted(if high.len() <= low.len() { high } else { low }))
    }
}
