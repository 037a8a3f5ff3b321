//! What a detector is fitted from.

use std::borrow::Cow;

use ndarray::ArrayView2;
use sparsense_core::{FalseAlarmRate, Graph, Network, Progress, Quake, Seed, Silent, Span};
use sparsense_models::noise::Noise;
use sparsense_stream::{Recording, VelocityModel};

use crate::{Error, Result};

/// What a snapshot detector is fitted from. Each takes what it needs, and says so if that is missing.
#[derive(Clone, Copy)]
pub struct FitInput<'a> {
    /// The sensors, and any positions and links.
    pub network: &'a Network,
    /// One example event per row.
    pub examples: Option<ArrayView2<'a, f64>>,
    /// What quiet sensors read.
    pub noise: Option<&'a Noise>,
    /// The source of the fit's randomness.
    pub seed: Seed,
    /// Hears how the fit goes, and whether it converged.
    pub progress: &'a dyn Progress,
}

/// What a stream detector is fitted from.
#[derive(Clone, Copy)]
pub struct StreamInput<'a> {
    /// The sensors, and any positions and links.
    pub network: &'a Network,
    /// Their unlabelled messages.
    pub recording: &'a Recording,
    /// Example events in readings: one row each of how far every sensor moves.
    pub examples: Option<ArrayView2<'a, f64>>,
    /// Seismic speeds by depth, if the user gave them.
    pub velocity: Option<&'a VelocityModel>,
    /// Past quakes, in the sensors' frame.
    pub past_quakes: &'a [Quake],
    /// The false alarms allowed.
    pub budget: FalseAlarmRate,
    /// The window of a snapshot detector, if the user chose one.
    pub window: Option<Span>,
    /// The source of the fit's randomness.
    pub seed: Seed,
    /// Hears how the fit goes.
    pub progress: &'a dyn Progress,
}

impl<'a> FitInput<'a> {
    /// A network of which nothing else is known. Add the rest with struct update syntax.
    pub fn new(network: &'a Network) -> Self {
        Self { network, examples: None, noise: None, seed: Seed(0), progress: &Silent }
    }

    /// The number of sensors.
    pub fn sensors(&self) -> usize {
        self.network.sensors.count()
    }

    /// Fails unless every part describes the same number of sensors.
    pub(super) fn check(&self) -> Result<()> {
        self.network.check()?;
        let sensors = self.sensors();
        if let Some(columns) = self.examples.map(|rows| rows.ncols()).filter(|&columns| columns != sensors) {
            return Err(Error::Columns { what: "examples", sensors, columns });
        }
        Ok(self.noise.map_or(Ok(()), |noise| noise.check_sensors(sensors))?)
    }

    /// The network's graph, or the one that its positions give.
    pub fn graph(&self) -> Result<Cow<'a, Graph>> {
        self.network.metric().links().ok_or_else(|| needs("a graph or sensor positions"))
    }

    /// The example events.
    pub fn examples(&self) -> Result<ArrayView2<'a, f64>> {
        self.examples.filter(|examples| examples.nrows() > 0).ok_or_else(|| needs("example events"))
    }

    /// The noise.
    pub fn noise(&self) -> Result<&'a Noise> {
        self.noise.ok_or(Error::NeedsNoise { what: "this detector" })
    }

    /// The noise, or failing that Gaussian noise of deviation 1, which leaves readings as they are.
    pub fn noise_or_unit(&self) -> Cow<'a, Noise> {
        self.noise
            .map_or_else(|| Cow::Owned(Noise::gaussian(1.0).expect("1 is a valid level")), Cow::Borrowed)
    }
}

/// The error for a missing input.
pub(super) fn needs(needs: &'static str) -> Error {
    Error::Needs { what: "this detector", needs }
}
