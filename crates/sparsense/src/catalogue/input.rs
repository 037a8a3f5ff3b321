//! What a detector is fitted from.

use std::borrow::Cow;

use ndarray::ArrayView2;
use sparsense_core::{Error as CoreError, Graph, Positions, Progress, Seed, Sensors, Silent};
use sparsense_detect::Layout;
use sparsense_models::noise::Noise;

use crate::{Error, Result};

/// Neighbours per sensor in the graph that stands in for positions.
const NEIGHBOURS: usize = 6;

/// Everything known about a network. Each detector takes what it needs, and says so if that is missing.
#[derive(Clone, Copy)]
pub struct FitInput<'a> {
    /// The number of sensors.
    pub sensors: usize,
    /// Where they stand.
    pub positions: Option<&'a Positions>,
    /// Which are tied to which.
    pub graph: Option<&'a Graph>,
    /// One example event per row.
    pub examples: Option<ArrayView2<'a, f64>>,
    /// What quiet sensors read.
    pub noise: Option<&'a Noise>,
    /// The source of the fit's randomness.
    pub seed: Seed,
    /// Hears how the fit goes, and whether it converged.
    pub progress: &'a dyn Progress,
}

impl<'a> FitInput<'a> {
    /// A network of which only the size is known. Add the rest with struct update syntax.
    pub fn new(sensors: usize) -> Self {
        Self {
            sensors,
            positions: None,
            graph: None,
            examples: None,
            noise: None,
            seed: Seed(0),
            progress: &Silent,
        }
    }

    /// Fails unless every part describes the same number of sensors.
    pub(super) fn check(&self) -> Result<()> {
        if self.sensors == 0 {
            return Err(CoreError::Empty { what: "sensors" }.into());
        }
        CoreError::check_size("a sensor count", self.sensors as u64, Sensors::LIMIT as u64)?;
        let counts = [
            ("sensor positions", self.positions.map(|positions| positions.coordinates().len())),
            ("vertices in the graph", self.graph.map(Graph::vertices)),
            ("columns in the examples", self.examples.map(|examples| examples.ncols())),
        ];
        for (what, count) in counts {
            if let Some(count) = count.filter(|&count| count != self.sensors) {
                return Err(Error::Request(format!("there are {} sensors but {count} {what}", self.sensors)));
            }
        }
        Ok(self.noise.map_or(Ok(()), |noise| noise.check_sensors(self.sensors))?)
    }

    /// The graph, or failing that the one that joins each sensor to its six nearest.
    pub fn graph(&self) -> Result<Cow<'a, Graph>> {
        match (self.graph, self.positions) {
            (Some(graph), _) => Ok(Cow::Borrowed(graph)),
            (None, Some(positions)) => {
                Ok(Cow::Owned(Graph::nearest_neighbours(&positions.points(), NEIGHBOURS)?))
            }
            (None, None) => Err(needs("a graph or sensor positions")),
        }
    }

    /// The example events.
    pub fn examples(&self) -> Result<ArrayView2<'a, f64>> {
        self.examples.filter(|examples| examples.nrows() > 0).ok_or_else(|| needs("example events"))
    }

    /// The noise, or failing that Gaussian noise of deviation 1, which leaves readings as they are.
    pub fn noise_or_unit(&self) -> Cow<'a, Noise> {
        self.noise
            .map_or_else(|| Cow::Owned(Noise::gaussian(1.0).expect("1 is a valid level")), Cow::Borrowed)
    }

    /// Calls `work` with the graph as the layout, or failing that the positions, or failing both `None`.
    pub(super) fn with_layout<T>(&self, work: impl FnOnce(Option<&Layout<'_>>) -> T) -> T {
        match (self.graph, self.positions) {
            (Some(graph), _) => work(Some(&Layout::Graph(graph))),
            (None, Some(positions)) => work(Some(&Layout::of_points(&positions.points()))),
            (None, None) => work(None),
        }
    }
}

/// The error for a missing input.
pub(super) fn needs(what: &str) -> Error {
    Error::Request(format!("this detector needs {what}"))
}
