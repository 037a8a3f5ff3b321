//! Made-up archives of waveforms.

use std::{fs, io::Write, path::Path};

use quick_xml::escape::escape;
use rayon::prelude::*;
use sparsense_core::{Frame, Positions, Progress, Seed, Sensors};
use sparsense_io::{self as io, MiniSeedWriter};
use sparsense_models::quake::{Scenario, Simulator};

use crate::{CoreError, Result, simulate::positions_of};

/// Counts per metre a second.
const SENSITIVITY: f64 = 1e8;
const CHANNELS: [&str; 3] = ["HHZ", "HHN", "HHE"];
const NETWORK: &str = "XX";
/// Where scattered stations stand, as latitude and longitude.
const CORNER: [f64; 2] = [45.0, 10.0];
const KM_PER_DEGREE: f64 = 111.195;
const MOST_SAMPLES: u64 = 1 << 40;

/// How simulated sensors record.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Recorder {
    /// Samples a second.
    pub rate: f64,
    /// The standard deviation of the noise, in metres a second.
    pub noise: f64,
}

impl Default for Recorder {
    fn default() -> Self {
        Self { rate: 100.0, noise: 2e-6 }
    }
}

/// As [`scatter`](crate::simulate::scatter), but stations `XX.S0`, `XX.S1` and so on, with latitudes and longitudes.
pub fn scatter_stations(count: usize, spacing: f64, seed: Seed) -> Result<Sensors> {
    let planar = crate::simulate::scatter(count, spacing, seed)?;
    let degrees = |km: f64| (km / KM_PER_DEGREE * 1e7).round() / 1e7;
    let place = |&[east, north]: &[f64; 2]| {
        [CORNER[0] + degrees(north), CORNER[1] + degrees(east / CORNER[0].to_radians().cos())]
    };
    let positions =
        Positions::new(Frame::Geographic, positions_of(&planar)?.coordinates().iter().map(place).collect())?;
    Ok(Sensors::new((0..count).map(|index| format!("{NETWORK}.S{index}")).collect(), Some(positions))?)
}

/// A sensor's network, station and location codes.
fn codes_of(id: &str) -> [&str; 3] {
    match id.split('.').collect::<Vec<_>>()[..] {
        [network, station] => [network, station, ""],
        [network, station, location, ..] => [network, station, location],
        _ => [NETWORK, id, ""],
    }
}

/// Writes `waveforms/`, with three channels of miniSEED for each sensor, `sensors.csv` and `catalog.csv` into a folder,
/// and `stations.xml` if the sensors have latitudes and longitudes. Returns the number of quakes.
pub fn write_waveforms(
    folder: &Path,
    (sensors, simulator): (&Sensors, &Simulator),
    scenario: &Scenario,
    Recorder { rate, noise }: Recorder,
    seed: Seed,
    progress: &dyn Progress,
) -> Result<usize> {
    CoreError::check_count("sensors", simulator.sensors(), sensors.count())?;
    CoreError::check_range((0.0..=1.0).contains(&noise), "the noise", "from 0 to 1 m/s", noise)?;
    let (positions, stream) = (positions_of(sensors)?, simulator.stream(scenario, seed)?);
    let (quakes, count, waveforms) =
        (stream.quakes(), (scenario.duration * rate) as usize, folder.join("waveforms"));
    CoreError::check_size(
        "a sample count",
        (count as u64).saturating_mul(sensors.count() as u64),
        MOST_SAMPLES,
    )?;
    fs::create_dir_all(&waveforms)
        .map_err(|source| io::Error::Write { file: waveforms.display().to_string(), source })?;
    progress.begin("simulating", sensors.count() as u64);
    sensors.ids().par_iter().enumerate().try_for_each(|(sensor, id)| -> Result<()> {
        let create = |channel| {
            let id = format!("{}.{channel}", codes_of(id).join("."));
            MiniSeedWriter::create(waveforms.join(format!("{id}.mseed")), &id, rate)
        };
        let mut files = CHANNELS.into_iter().map(create).collect::<Result<Vec<_>, _>>()?;
        let height = positions.elevations().map_or(0.0, |heights| heights[sensor]);
        let mut ground = simulator.seismogram((sensor, height), quakes, scenario.start, rate, noise);
        let mut rng = seed.derive("ground").trial(sensor as u64);
        for first in (0..count).step_by(MiniSeedWriter::RECORD_SAMPLES) {
            let channels =
                ground.counts(MiniSeedWriter::RECORD_SAMPLES.min(count - first), SENSITIVITY, &mut rng);
            let start = scenario.start.plus(first as f64 / rate);
            files.iter_mut().zip(channels).try_for_each(|(file, counts)| file.write(start, &counts))?;
            progress.advance(0)?;
        }
        files.into_iter().try_for_each(MiniSeedWriter::commit)?;
        Ok(progress.advance(1)?)
    })?;
    if positions.frame() == Frame::Geographic {
        let text = station_xml(sensors.ids(), positions, scenario, rate);
        io::write_atomically(folder.join("stations.xml"), |file| file.write_all(text.as_bytes()))?;
    }
    io::write_sensors(folder.join("sensors.csv"), sensors)?;
    io::write_catalogue(folder.join("catalog.csv"), quakes, positions.frame())?;
    Ok(quakes.len())
}

fn station_xml(ids: &[String], positions: &Positions, scenario: &Scenario, rate: f64) -> String {
    let mut text = format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n\
         <FDSNStationXML xmlns=\"http://www.fdsn.org/xml/station/1\" schemaVersion=\"1.1\">\n\
         <Source>sparsense simulate</Source><Created>{}</Created>\n",
        scenario.start
    );
    for (sensor, (id, [latitude, longitude])) in ids.iter().zip(positions.coordinates()).enumerate() {
        let [network, station, location] = codes_of(id).map(escape);
        let elevation = positions.elevations().map_or(0.0, |heights| 1000.0 * heights[sensor]);
        let place = format!(
            "<Latitude>{latitude}</Latitude><Longitude>{longitude}</Longitude><Elevation>{elevation}</Elevation>"
        );
        text += &format!(
            "<Network code=\"{network}\"><Station code=\"{station}\">{place}<Site><Name>{station}</Name></Site>\n"
        );
        for channel in CHANNELS {
            text += &format!(
                "  <Channel code=\"{channel}\" locationCode=\"{location}\">{place}<Depth>0</Depth><SampleRate>{rate}</SampleRate>\
                 <Response><InstrumentSensitivity><Value>{SENSITIVITY}</Value><Frequency>1</Frequency>\
                 <InputUnits><Name>m/s</Name></InputUnits><OutputUnits><Name>count</Name></OutputUnits>\
                 </InstrumentSensitivity></Response></Channel>\n"
            );
        }
        text += "</Station></Network>\n";
    }
    text + "</FDSNStationXML>\n"
}
