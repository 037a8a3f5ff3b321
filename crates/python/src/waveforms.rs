//! Archives of waveforms, their picks, and catalogues of events.

use std::{io::Write, path::PathBuf};

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use sparsense::{
    Error, Motion, Observation, Signal, Time,
    io::{self, OtherKind},
    picks::{EventRecord, Record},
    waveforms::{Bulletin, BulletinFormat, Inputs, Method, PickOptions, Plan, Routes},
};

use crate::{error::Result, input::Input, network::Sensors, runtime::run};

/// An id, a start in microseconds, a rate and samples.
type Trace<'py> = (String, i64, f64, PyReadonlyArray1<'py, f64>);
/// The sensors' ids; each message's sensor, time, and whether it is a pick; and its five marks, one after another.
type PickColumns<'py> = (Vec<String>, Bound<'py, PyArray1<i64>>, Bound<'py, PyArray1<f64>>);
/// The start of a day in microseconds, some stations, and their files.
type Share = (i64, Vec<String>, Vec<PathBuf>);

#[pyclass(frozen)]
pub struct Archive(Inputs);

fn columns<'py>(py: Python<'py>, ids: &[String], messages: &[Observation]) -> PickColumns<'py> {
    let heads = messages.iter().flat_map(|message| {
        [message.sensor.into(), message.time.0, (message.signal != Signal::Heartbeat).into()]
    });
    let marks = messages.iter().flat_map(|Observation { marks, .. }| {
        let amplitude = |kind| marks.amplitude().filter(|&(_, motion)| motion == kind).map(|(size, _)| size);
        let [velocity, acceleration, counts] =
            [Motion::Velocity, Motion::Acceleration, Motion::Counts].map(amplitude);
        [marks.score(), velocity, acceleration, counts, marks.p_probability()]
            .map(|mark| mark.unwrap_or(f64::NAN))
    });
    (ids.to_vec(), heads.collect::<Vec<_>>().into_pyarray(py), marks.collect::<Vec<_>>().into_pyarray(py))
}

#[pymethods]
impl Archive {
    #[new]
    fn new(py: Python<'_>, paths: Vec<PathBuf>) -> Result<Self> {
        run(py, |progress| Ok(Self(Inputs::open(&paths, progress)?)))
    }

    #[staticmethod]
    fn of_traces(traces: Vec<Trace<'_>>) -> Result<Self> {
        let mut archive = io::Archive::default();
        for (id, start, rate, values) in traces {
            archive.add_trace(&id, Time(start), rate, values.as_array().to_vec())?;
        }
        Ok(Self(Inputs::new(archive, "the stream".into())))
    }

    /// Every file in some files and folders, in the order that they are read.
    #[staticmethod]
    fn files_in(py: Python<'_>, paths: Vec<PathBuf>) -> Result<Vec<PathBuf>> {
        run(py, |progress| Ok(io::Archive::files_in(&paths, progress)?))
    }

    fn has_waveforms(&self) -> bool {
        self.0.has_waveforms()
    }

    fn sensors(&self, py: Python<'_>, stations: Option<&Input>) -> Result<Option<Sensors>> {
        run(py, |progress| {
            Ok(self
                .0
                .inventory(stations.map(|input| &input.0), progress)?
                .map(|found| Sensors(found.sensors)))
        })
    }

    /// Its stations and days, and the files that list stations.
    fn shares(&self) -> Result<(Vec<Share>, Vec<PathBuf>)> {
        let (archive, mut routes, counts) = (self.0.archive(), Routes::default(), Default::default());
        let plan = Plan::new(archive, &mut routes, &counts, PickOptions::default())?;
        let share = |part: &io::Part| {
            let stations = part.stations.iter().map(|&station| routes.ids()[station as usize].clone());
            (
                part.span.start.0,
                stations.collect(),
                archive.files(part).into_iter().map(PathBuf::from).collect(),
            )
        };
        let lists = archive
            .others()
            .iter()
            .filter(|(_, kind)| matches!(kind, OtherKind::StationXml | OtherKind::DeviceList));
        Ok((
            plan.parts().iter().map(share).collect(),
            lists.filter_map(|(input, _)| Some(input.path()?.into())).collect(),
        ))
    }

    /// Picks all of it, or the one day that starts at this microsecond.
    fn pick<'py>(
        &self,
        py: Python<'py>,
        stations: Option<&Input>,
        min_score: f64,
        day: Option<i64>,
    ) -> Result<PickColumns<'py>> {
        let options =
            PickOptions { method: Method::Bands { least_score: min_score }, ..PickOptions::default() };
        let (routes, messages) = run(py, |progress| {
            let inventory = self.0.inventory(stations.map(|input| &input.0), progress)?;
            let mut routes = Routes::new(inventory.as_ref().map(|found| &found.sensors));
            let (sensitivities, mut messages) =
                (inventory.map(|found| found.sensitivities).unwrap_or_default(), Vec::new());
            if let Some(day) = day {
                let plan = Plan::new(self.0.archive(), &mut routes, &sensitivities, options)?;
                match routes.report(progress) {
                    Err(unlisted @ Error::NoWaveformListed { .. }) => progress.remark(&unlisted.to_string()),
                    outcome => outcome?,
                }
                for part in plan.parts().iter().filter(|part| part.span.start.0 == day) {
                    messages.append(&mut plan.pick(part, progress)?);
                }
            } else {
                self.0.pick((&mut routes, &sensitivities), options, None, progress, |_, mut more| {
                    messages.append(&mut more);
                    Ok::<_, Error>(())
                })?;
            }
            Ok((routes, messages))
        })?;
        Ok(columns(py, routes.ids(), &messages))
    }
}

/// The catalogue of a JSON list of events as QuakeML, or nothing once it is written to a `path` in that name's format.
#[pyfunction]
pub fn bulletin(py: Python<'_>, events: &str, sensors: &Sensors, path: Option<PathBuf>) -> Result<String> {
    run(py, |progress| {
        let events: Vec<EventRecord> = serde_json::from_str(events)
            .map_err(|cause| io::Error::Content { file: "the events".into(), cause: cause.to_string() })?;
        let records: Vec<_> = events.into_iter().map(Record::Update).collect();
        let format = path.as_deref().map_or(Some(BulletinFormat::QuakeMl), BulletinFormat::of);
        let format =
            format.ok_or(Error::Needs { what: "a catalogue", needs: "a name that ends in .xml or .pha" })?;
        let text = Bulletin::new(&records, &sensors.0, progress).render(format)?;
        let Some(path) = path else { return Ok(text) };
        io::write_atomically(path, |file| file.write_all(text.as_bytes()))?;
        Ok(String::new())
    })
}
