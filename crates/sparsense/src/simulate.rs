//! Made-up networks, recordings and snapshots, for trying and training detectors.
//!
//! ```
//! use sparsense::{Seed, Silent, models::latent_tree::LatentTree, simulate};
//!
//! let events = simulate::Events::LatentTree(LatentTree::paper());
//! let noise = "binary:0.1".parse()?;
//! assert_eq!(simulate::snapshots(&events, 5, 1.0, Some(&noise), Seed(1), &Silent)?.dim(), (5, 1296));
//! # Ok::<(), sparsense::Error>(())
//! ```

use std::{fs, path::Path};

use ndarray::Array2;
use rand::{Rng, RngExt};
use rayon::prelude::*;
use sparsense_core::{Frame, Positions, Positive, Progress, Seed, Sensors, memory};
use sparsense_io::{self as io, limits};
use sparsense_models::{
    cascade::Cascade,
    latent_tree::LatentTree,
    noise::Noise,
    quake::{Prior, Scenario, Simulator, Waves},
};

pub use crate::waveforms::simulate::{Recorder, scatter_stations, write_waveforms};
use crate::{CoreError, Error, Result};

const PROGRESS_STEPS: u64 = 1000;

/// Sensors `s0`, `s1` and so on, scattered uniformly over a square at one per `spacing` km squared.
pub fn scatter(count: usize, spacing: f64, seed: Seed) -> Result<Sensors> {
    const METRES_PER_KM: f64 = 1000.0;
    CoreError::check_size("a sensor count", count as u64, Sensors::LIMIT as u64)?;
    let side = Positive::new("the spacing", spacing)?.get() * (count as f64).sqrt();
    let mut rng = seed.derive("layout").trial(0);
    let mut coordinate = || (side * rng.random::<f64>() * METRES_PER_KM).round() / METRES_PER_KM;
    let places = (0..count).map(|_| [coordinate(), coordinate()]).collect();
    Ok(Sensors::at(Positions::new(Frame::Planar, places)?)?)
}

/// A quake simulator on these sensors, with sources from a catalogue or else uniform over `magnitudes`.
pub fn simulator(
    sensors: &Sensors,
    waves: Waves,
    catalogue: Option<io::Catalogue>,
    magnitudes: [f64; 2],
) -> Result<Simulator> {
    let positions = positions_of(sensors)?;
    let prior = match catalogue {
        None => Prior::uniform_between(magnitudes),
        Some(catalogue) if catalogue.frame == Some(positions.frame()) => Prior::Catalogue(catalogue.quakes),
        Some(_) => return Err(Error::CatalogueFrame { frame: positions.frame() }),
    };
    Ok(Simulator::new(positions, waves, prior)?)
}

pub(crate) fn positions_of(sensors: &Sensors) -> Result<&Positions> {
    let needs = "each sensor's latitude and longitude, or x and y";
    sensors.positions().ok_or(Error::Needs { what: "simulating quakes", needs })
}

/// How much [`write_recording`] wrote.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Written {
    /// False picks and quakes' picks together.
    pub picks: u64,
    /// Quakes in the catalogue.
    pub quakes: usize,
}

/// Writes `picks.csv`, `sensors.csv` and `catalog.csv` into a folder, in memory that does not grow
/// with the number of picks. The simulator must be of these sensors.
pub fn write_recording(
    folder: &Path,
    sensors: &Sensors,
    simulator: &Simulator,
    recording: &Scenario,
    seed: Seed,
    progress: &dyn Progress,
) -> Result<Written> {
    CoreError::check_count("sensors", simulator.sensors(), sensors.count())?;
    let frame = positions_of(sensors)?.frame();
    let mut stream = simulator.stream(recording, seed)?;
    fs::create_dir_all(folder)
        .map_err(|source| io::Error::Write { file: folder.display().to_string(), source })?;
    let mut writer = io::PickWriter::create(folder.join("picks.csv"), recording.labelled)?;
    progress.begin("simulating", PROGRESS_STEPS);
    let (mut picks, mut steps) = (0, 0);
    for pick in stream.by_ref() {
        writer.write(&sensors.ids()[pick.sensor as usize], pick.time, pick.phase)?;
        picks += 1;
        let due = (pick.time.since(recording.start) / recording.duration * PROGRESS_STEPS as f64) as u64;
        if due > steps {
            progress.advance(due - std::mem::replace(&mut steps, due))?;
        }
    }
    progress.advance(PROGRESS_STEPS.saturating_sub(steps))?;
    writer.commit()?;
    io::write_sensors(folder.join("sensors.csv"), sensors)?;
    io::write_catalogue(folder.join("catalog.csv"), stream.quakes(), frame)?;
    Ok(Written { picks, quakes: stream.quakes().len() })
}

/// Which sensors are active in a snapshot.
#[derive(Debug)]
pub enum Events<'a> {
    /// None of this many, so that snapshots hold noise alone.
    Quiet(usize),
    /// Those that have picked a quake.
    Quake {
        /// The network and its quakes.
        simulator: &'a Simulator,
        /// How long after the first pick the snapshot is taken.
        seconds: f64,
    },
    /// The active leaves of a tree.
    LatentTree(LatentTree),
    /// The vertices that an outbreak reaches.
    Cascade {
        /// The graph and how outbreaks spread on it.
        model: Cascade<'a>,
        /// The number of vertices of that graph.
        vertices: usize,
    },
}

impl Events<'_> {
    fn sensors(&self) -> usize {
        match self {
            Self::Quiet(sensors) | Self::Cascade { vertices: sensors, .. } => *sensors,
            Self::Quake { simulator, .. } => simulator.sensors(),
            Self::LatentTree(tree) => tree.sensors(),
        }
    }

    fn draw(&self, rng: &mut impl Rng) -> Vec<usize> {
        match self {
            Self::Quiet(_) => Vec::new(),
            Self::Quake { simulator, seconds } => simulator.pattern(*seconds, rng),
            Self::LatentTree(tree) => tree.sample(rng),
            Self::Cascade { model, .. } => model.sample(rng),
        }
    }
}

/// One event a row: `signal` on its active sensors and 0 elsewhere, seen through any noise.
///
/// One seed gives the same events with and without noise.
pub fn snapshots(
    events: &Events<'_>,
    count: usize,
    signal: f64,
    noise: Option<&Noise>,
    seed: Seed,
    progress: &dyn Progress,
) -> Result<Array2<f64>> {
    let (sensors, signal) = (events.sensors(), Positive::new("the signal", signal)?.get());
    let size = count.saturating_mul(sensors);
    if size == 0 {
        return Err(CoreError::Empty { what: if count == 0 { "snapshots" } else { "sensors" } }.into());
    }
    CoreError::check_size("a reading count", size as u64, limits::READINGS as u64)?;
    noise.map_or(Ok(()), |noise| noise.check_sensors(sensors))?;
    let mut readings = Vec::new();
    memory::reserve(&mut readings, size)?;
    readings.resize(size, 0.0);

    let (event_seed, noise_seed) = (seed.derive("events"), seed.derive("noise"));
    progress.begin("simulating", count as u64);
    readings.par_chunks_mut(sensors).enumerate().try_for_each(|(trial, row)| {
        for sensor in events.draw(&mut event_seed.trial(trial as u64)) {
            CoreError::check_index("sensor", sensor, sensors)?;
            row[sensor] = signal;
        }
        if let Some(noise) = noise {
            noise.corrupt(row, &mut noise_seed.trial(trial as u64));
        }
        progress.advance(1)
    })?;
    Ok(Array2::from_shape_vec((count, sensors), readings).expect("there is a reading for each cell"))
}
