//! One stretch of one instrument's recording, from samples to onsets and heartbeats.

use std::ops::Range;

use sparsense_core::{Marks, Result, Time};

use crate::{
    Method, PickOptions, Picker, Samples,
    align::{Aligner, HISTORY, Lane},
    onsets::{self, OnsetFinder},
};

/// Sample rates closer than this share are the same rate, measured twice.
const RATE_TOLERANCE: f64 = 0.05;

/// A pick's marks, or `None` for a heartbeat, with its time.
pub(crate) type Report = (Time, Option<Marks>);

#[derive(Clone, Debug)]
enum Engine {
    Bands(OnsetFinder),
    /// With each channel's last value, which stands in while it is missing.
    StaLta(Picker, Vec<f64>),
}

#[derive(Clone, Debug)]
pub(crate) struct Instrument {
    aligner: Aligner,
    engine: Engine,
    options: PickOptions,
    /// When the next heartbeat is due, unless the instrument has been silent.
    due: Option<Time>,
    /// The last sample at which it could have picked, unless a heartbeat has told of that.
    unreported: Option<i64>,
}

impl Instrument {
    pub fn new(samples: &Samples<'_>, options: PickOptions) -> Result<Self> {
        let (engine, step) = match options.method {
            Method::Bands { least_score } => {
                (Engine::Bands(OnsetFinder::new(least_score, samples.rate)), onsets::FRAME)
            }
            Method::StaLta(settings) => {
                (Engine::StaLta(Picker::new(settings, samples.rate, 1)?, Vec::new()), 1)
            }
        };
        let aligner = Aligner::new(samples, step, options.patience);
        Ok(Self { aligner, engine, options, due: None, unreported: None })
    }

    pub fn rate(&self) -> f64 {
        self.aligner.rate
    }

    /// When its samples end.
    pub fn end(&self) -> Time {
        self.aligner.time_of(self.aligner.end())
    }

    /// No report will be earlier than this.
    pub fn settled(&self) -> Time {
        let doubtful = match &self.engine {
            Engine::Bands(_) => onsets::LOOK_BACK as i64,
            Engine::StaLta(..) => 1,
        };
        self.aligner.time_of(self.aligner.next - doubtful)
    }

    pub fn feed(&mut self, samples: &Samples<'_>, reports: &mut Vec<Report>) -> Result<()> {
        let is_same_rate = (self.rate() - samples.rate).abs() <= RATE_TOLERANCE * samples.rate;
        if !is_same_rate || !self.aligner.is_continued_at(samples.start) {
            self.finish(reports);
            let ended = std::mem::replace(self, Self::new(samples, self.options)?);
            // The classic picker keeps the threshold that it has settled on.
            if is_same_rate && matches!(ended.engine, Engine::StaLta(..)) {
                self.engine = ended.engine;
            }
        }
        self.aligner.push(samples);
        self.advance(false, reports);
        Ok(())
    }

    pub fn finish(&mut self, reports: &mut Vec<Report>) {
        self.advance(true, reports);
        self.fall_silent(reports);
    }

    fn advance(&mut self, is_last: bool, reports: &mut Vec<Report>) {
        let step = if matches!(self.engine, Engine::Bands(_)) { onsets::FRAME } else { 1 };
        let (count, mut done) = (HISTORY + self.aligner.ready(step, is_last), HISTORY);
        while done < count {
            let (aligner, first) = (&self.aligner, self.aligner.next + (done - HISTORY) as i64);
            let (taken, is_live) = match &mut self.engine {
                Engine::Bands(finder) => {
                    let mut report = |index, marks| reports.push((aligner.time_of(index), Some(marks)));
                    finder.advance(&aligner.lanes, done..count, first, &mut report)
                }
                Engine::StaLta(picker, held) => {
                    let is_present = |at: usize| aligner.lanes.iter().any(|lane| lane.values[at].is_finite());
                    let is_live = is_present(done);
                    let end = (done..count).find(|&at| is_present(at) != is_live).unwrap_or(count);
                    if is_live {
                        let values = interleaved(&aligner.lanes, done..end, held);
                        picker.set_channels(held.len());
                        let picks = picker.feed(aligner.time_of(first), &values);
                        reports.extend(picks.map(|time| (time, Some(Marks::default()))));
                    }
                    (end - done, is_live)
                }
            };
            done += taken;
            if is_live {
                self.beat(first, first + taken as i64 - 1, reports)
            } else {
                self.fall_silent(reports)
            }
        }
        if let (Engine::Bands(finder), true) = (&mut self.engine, is_last) {
            let aligner = &self.aligner;
            finder.finish(&aligner.lanes, count, &mut |index, marks| {
                reports.push((aligner.time_of(index), Some(marks)))
            });
        }
        self.aligner.consume(count - HISTORY);
    }

    /// Heartbeats mark the start and end of a live stretch, and each multiple of their interval between.
    fn beat(&mut self, first: i64, last: i64, reports: &mut Vec<Report>) {
        if self.options.heartbeat.is_infinite() {
            return;
        }
        let interval = Time(0).plus(self.options.heartbeat.max(onsets::FRAME as f64 / self.rate())).0;
        let (mut due, now) =
            (self.due.unwrap_or_else(|| self.aligner.time_of(first)), self.aligner.time_of(last));
        while due <= now {
            reports.push((due, None));
            due = Time((due.0.div_euclid(interval) + 1).saturating_mul(interval));
        }
        (self.due, self.unreported) = (Some(due), Some(last));
    }

    fn fall_silent(&mut self, reports: &mut Vec<Report>) {
        reports.extend(self.unreported.take().map(|last| (self.aligner.time_of(last), None)));
        self.due = None;
    }
}

/// A range of the lanes, one sample after another, with each lane's last value `held` in place of any that is missing.
fn interleaved(lanes: &[Lane], range: Range<usize>, held: &mut Vec<f64>) -> Vec<f64> {
    let mut values = vec![0.0; range.len() * lanes.len()];
    held.resize(lanes.len(), 0.0);
    for (channel, (lane, held)) in lanes.iter().zip(held).enumerate() {
        for (sample, &value) in values.chunks_exact_mut(lanes.len()).zip(&lane.values[range.clone()]) {
            *held = if value.is_finite() { value } else { *held };
            sample[channel] = *held;
        }
    }
    values
}
