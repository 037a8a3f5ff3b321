//! Files and folders of any kind, as the messages of a network.

use std::path::{Path, PathBuf};

use sparsense_core::{Network, Observation, Progress, Sensors, put_in_order};
use sparsense_io::{
    self as io, Archive, Input, Inventory, Messages, OtherKind, Sensitivities, WaveformLayout,
};

use super::{PickOptions, Picking, Plan, Routes, routes::some_of};
use crate::{
    Error, Result,
    picks::{Record, StreamModel, detect_file},
};

/// Waveforms, tables of picks and lists of stations, told apart by what they hold.
#[derive(Debug)]
pub struct Inputs {
    archive: Archive,
    name: String,
}

impl Inputs {
    /// Looks through files, and folders to any depth. `-` is standard input.
    pub fn open(paths: &[PathBuf], progress: &dyn Progress) -> Result<Self> {
        let names: Vec<_> = paths.iter().take(2).map(|path| Input::from(path).to_string()).collect();
        let name = names.join(", ") + if paths.len() > names.len() { ", ..." } else { "" };
        Ok(Self::new(Archive::scan(paths, progress)?, name))
    }

    /// An archive, which errors call `name`.
    pub fn new(archive: Archive, name: String) -> Self {
        Self { archive, name }
    }

    /// The waveforms.
    pub fn archive(&self) -> &Archive {
        &self.archive
    }

    fn others(&self, kind: OtherKind) -> Vec<Input> {
        let others = self.archive.others().iter().filter(|other| other.1 == kind);
        others.map(|(input, _)| input.clone()).collect()
    }

    /// Whether any input is miniSEED, SAC or OpenEEW messages.
    pub fn has_waveforms(&self) -> bool {
        self.archive.ids().len() > 0 || !self.others(OtherKind::MessageFeed).is_empty()
    }

    /// The one table, if nothing else was given.
    fn lone_table(&self) -> Option<&Input> {
        match self.archive.others() {
            [(table, OtherKind::Named)] if !self.has_waveforms() => Some(table),
            _ => None,
        }
    }

    /// The stations of `sensors`, or else of the StationXML or the list of devices among the inputs.
    /// Sensitivities come from that StationXML if `sensors` has none.
    pub fn inventory(&self, sensors: Option<&Input>, progress: &dyn Progress) -> Result<Option<Inventory>> {
        let listed = sensors.map(|sensors| io::read_inventory(sensors, progress)).transpose()?;
        if listed.as_ref().is_some_and(|listed| !listed.sensitivities.is_empty()) {
            return Ok(listed);
        }
        let found = match (&self.others(OtherKind::StationXml)[..], &self.others(OtherKind::DeviceList)[..]) {
            ([], [devices]) if listed.is_none() => io::read_inventory(devices, progress)?,
            ([], [_, _, ..]) if listed.is_none() => {
                return Err(Error::Needs {
                    what: "choosing among several lists of devices",
                    needs: "one to be named as the sensors",
                });
            }
            ([], _) => return Ok(listed),
            (lists, _) => io::read_inventories(lists, progress)?,
        };
        Ok(Some(Inventory { sensors: listed.map_or(found.sensors, |listed| listed.sensors), ..found }))
    }

    /// Picks the waveforms, and with a `layout` any tables as samples. Each batch of messages is handed over with the
    /// ids of the sensors: a day at a time from files, and as it is made from a pipe.
    pub fn pick<E: From<Error> + From<io::Error>>(
        &self,
        (routes, sensitivities): (&mut Routes, &Sensitivities),
        options: PickOptions,
        layout: Option<&WaveformLayout>,
        progress: &dyn Progress,
        mut take: impl FnMut(&[String], Vec<Observation>) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut feeds = self.others(OtherKind::MessageFeed);
        feeds.extend(
            self.others(OtherKind::Named).into_iter().filter(|_| layout.is_some() && !self.has_waveforms()),
        );
        let mut strays = self.others(OtherKind::Stray);
        strays.extend(
            self.others(OtherKind::Named).into_iter().filter(|_| layout.is_some() && self.has_waveforms()),
        );
        if feeds.is_empty() && !self.has_waveforms() {
            return Err(Error::NoWaveforms { name: self.name.clone() }.into());
        }
        remark_on_strays(&strays, "no waveforms", progress);
        let plan = Plan::new(&self.archive, routes, sensitivities, options)?;
        if feeds.is_empty() {
            routes.report(progress)?;
        }
        plan.run(routes.ids(), progress, |messages| take(routes.ids(), messages))?;
        let (mut picking, mut messages) = (Picking::new(options, sensitivities.clone()), Vec::new());
        for feed in &feeds {
            io::read_waveforms(feed, layout.unwrap_or(&WaveformLayout::default()), progress, |chunk| {
                if let Some(sensor) = routes.sensor_called(chunk.id) {
                    picking.feed(sensor, &chunk, &mut messages)?;
                }
                if messages.is_empty() { Ok(()) } else { take(routes.ids(), std::mem::take(&mut messages)) }
            })?;
        }
        picking.finish(&mut messages);
        take(routes.ids(), messages)?;
        if !feeds.is_empty() {
            routes.report(progress)?;
        }
        Ok(())
    }

    /// The messages of all the inputs, with their sensors: those given, or else those that they name.
    pub fn messages(
        &self,
        sensors: Option<&Sensors>,
        sensitivities: &Sensitivities,
        progress: &dyn Progress,
    ) -> Result<(Sensors, Messages)> {
        let (mut routes, mut all, mut tables) =
            (Routes::new(sensors), Messages::default(), self.others(OtherKind::Named));
        let mut strays = Vec::new();
        if self.has_waveforms() {
            self.pick(
                (&mut routes, sensitivities),
                PickOptions::default(),
                None,
                progress,
                |_, mut messages| {
                    all.observations.append(&mut messages);
                    Ok::<_, Error>(())
                },
            )?;
            all.observations.iter_mut().zip(0..).for_each(|(message, tag)| message.tag = tag);
            // A shell's `*` names every file, so beside waveforms one that holds no picks is a stray too.
            strays = std::mem::take(&mut tables);
        } else if let (None, [table]) = (sensors, &tables[..]) {
            return Ok(io::read_messages_and_sensors(table, progress)?);
        } else if sensors.is_none() {
            return Err(Error::Needs {
                what: "reading picks from several files or a folder",
                needs: "a list of sensors",
            });
        } else {
            strays.extend(self.others(OtherKind::Stray));
        }
        let sensors = sensors
            .map_or_else(|| Sensors::new(routes.ids().to_vec(), None), |sensors| Ok(sensors.clone()))?;
        for table in tables {
            all.append(io::read_messages(table, &sensors, progress)?);
        }
        strays.retain(|stray| match io::read_messages(stray, &sensors, progress) {
            Ok(messages) => {
                all.append(messages);
                false
            }
            Err(cause @ io::Error::Line { line: 3.., .. }) if !self.has_waveforms() => {
                progress.remark(&cause.to_string());
                true
            }
            Err(_) => true,
        });
        if all.observations.is_empty() && !self.has_waveforms() {
            return Err(Error::NoWaveforms { name: self.name.clone() });
        }
        remark_on_strays(&strays, "no waveforms or picks", progress);
        put_in_order(&mut all.observations);
        Ok((sensors, all))
    }

    /// Replays the inputs through a model.
    pub fn detect(
        &self,
        model: &StreamModel,
        sensitivities: &Sensitivities,
        progress: &dyn Progress,
    ) -> Result<Vec<Record>> {
        match self.lone_table() {
            Some(table) => detect_file(model, table, progress),
            None => model
                .replay(self.messages(Some(&model.network().sensors), sensitivities, progress)?.1, progress),
        }
    }

    /// Reads a network and its messages, as [`read_stream`](crate::picks::read_stream) does for one table.
    pub fn read_stream(
        &self,
        sensors: Option<&Input>,
        graph: Option<&Path>,
        progress: &dyn Progress,
    ) -> Result<(Network, Messages)> {
        let (listed, sensitivities) =
            self.inventory(sensors, progress)?.map(|found| (found.sensors, found.sensitivities)).unzip();
        let network =
            (listed.is_some() || graph.is_some()).then(|| io::network_of(None, listed, graph)).transpose()?;
        let known = network.as_ref().map(|network| &network.sensors);
        let (sensors, messages) = self.messages(known, &sensitivities.unwrap_or_default(), progress)?;
        Ok((network.unwrap_or_else(|| sensors.into()), messages))
    }
}

fn remark_on_strays(strays: &[Input], holding: &str, progress: &dyn Progress) {
    match strays.len() {
        0 => {}
        1 => progress.remark(&format!("passed over {}, which holds {holding}", some_of(strays))),
        count => {
            progress.remark(&format!("passed over {count} files that hold {holding}: {}", some_of(strays)))
        }
    }
}
