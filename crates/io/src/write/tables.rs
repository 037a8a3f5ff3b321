//! Sensors, picks and catalogues, in the form that this crate reads.

use std::{io::Write, path::Path};

use sparsense_core::{Frame, Motion, Observation, Phase, Positions, Quake, Sensors, Signal, Time};

use crate::{AtomicFile, CsvWriter, Result, write_atomically};

/// Writes a table of sensors atomically.
pub fn write_sensors(path: impl AsRef<Path>, sensors: &Sensors) -> Result<()> {
    write_atomically(path, |file| {
        let mut csv = CsvWriter::new(file);
        let axes = sensors.positions().into_iter().flat_map(|positions| positions.frame().names());
        let elevations = sensors.positions().and_then(Positions::elevations);
        csv.header(["sensor"].into_iter().chain(axes).chain(elevations.map(|_| "elevation_km")))?;
        for (index, id) in sensors.ids().iter().enumerate() {
            csv.text(id)?;
            for coordinate in
                sensors.positions().into_iter().flat_map(|positions| positions.coordinates()[index])
            {
                csv.number(coordinate)?;
            }
            elevations.map(|elevations| csv.number(elevations[index])).transpose()?;
            csv.end_row()?;
        }
        Ok(())
    })
}

/// Writes a catalogue atomically, with its numbers to five decimals.
pub fn write_catalogue(path: impl AsRef<Path>, quakes: &[Quake], frame: Frame) -> Result<()> {
    const STEPS: f64 = 1e5;
    write_atomically(path, |file| {
        let mut csv = CsvWriter::new(file);
        let [first, second] = frame.names();
        csv.header(["time", first, second, "depth", "magnitude"])?;
        for quake in quakes {
            csv.value(quake.time)?;
            let [first, second] = [0, 1].map(|axis| quake.epicentre.map(|place| place[axis]));
            for number in [first, second, quake.depth, quake.magnitude] {
                csv.number(number.map_or(f64::NAN, |number| (number * STEPS).round() / STEPS))?;
            }
            csv.end_row()?;
        }
        Ok(())
    })
}

/// Writes a table of picks one at a time, through an [`AtomicFile`].
#[derive(Debug)]
pub struct PickWriter {
    csv: CsvWriter<AtomicFile>,
    has_phases: bool,
}

impl PickWriter {
    /// Starts the table, with or without a phase column.
    pub fn create(path: impl AsRef<Path>, has_phases: bool) -> Result<Self> {
        let mut csv = CsvWriter::new(AtomicFile::create(path)?);
        let names = ["sensor", "time"].into_iter().chain(has_phases.then_some("phase"));
        csv.header(names).map_err(|cause| csv.get_mut().error(cause))?;
        Ok(Self { csv, has_phases })
    }

    /// Starts a table for [`write_message`](Self::write_message): with a type, and a column for each mark.
    pub fn create_marked(path: impl AsRef<Path>) -> Result<Self> {
        let mut csv = CsvWriter::new(AtomicFile::create(path)?);
        let names = [
            "sensor",
            "time",
            "type",
            "score",
            "amplitude",
            "acceleration",
            "amplitude_counts",
            "p_probability",
        ];
        csv.header(names).map_err(|cause| csv.get_mut().error(cause))?;
        Ok(Self { csv, has_phases: false })
    }

    /// Adds a pick with its marks, or a heartbeat, to a table that [`create_marked`](Self::create_marked) started.
    pub fn write_message(
        &mut self,
        sensor: &str,
        &Observation { time, signal, marks, .. }: &Observation,
    ) -> Result<()> {
        let amplitude = |kind| marks.amplitude().filter(|&(_, motion)| motion == kind).map(|(size, _)| size);
        let [velocity, acceleration, counts] =
            [Motion::Velocity, Motion::Acceleration, Motion::Counts].map(amplitude);
        let mut write = || {
            self.csv.text(sensor)?.value(time)?.text(if signal == Signal::Heartbeat {
                "heartbeat"
            } else {
                "pick"
            })?;
            for mark in [marks.score(), velocity, acceleration, counts, marks.p_probability()] {
                // Marks are held in single precision, and these digits read back to the same.
                match mark {
                    Some(mark) => self.csv.value(format_args!("{:?}", mark as f32))?,
                    None => self.csv.text("")?,
                };
            }
            self.csv.end_row()
        };
        write().map_err(|cause| self.csv.get_mut().error(cause))
    }

    /// Adds a pick.
    pub fn write(&mut self, sensor: &str, time: Time, phase: Phase) -> Result<()> {
        let label = match phase {
            Phase::Unknown => "",
            Phase::P => "P",
            Phase::S => "S",
        };
        let mut write = || {
            self.csv.text(sensor)?.value(time)?;
            if self.has_phases {
                self.csv.text(label)?;
            }
            self.csv.end_row()
        };
        write().map_err(|cause| self.csv.get_mut().error(cause))
    }

    /// Sends on what has been added, for a reader at the other end of a pipe.
    pub fn flush(&mut self) -> Result<()> {
        let file = self.csv.get_mut();
        file.flush().map_err(|cause| file.error(cause))
    }

    /// Finishes the file and puts it in place.
    pub fn commit(self) -> Result<()> {
        self.csv.into_inner().commit()
    }
}
