use std::{collections::VecDeque, time::Duration};

use serde::{Deserialize, Serialize};
use sparsense_core::{Error as CoreError, Progress, Time, put_in_order};

use crate::{
    Error, Finding, Hold, Observation, Result, Scorer, ScorerState,
    intake::{Consumer, Intake, IntakeState},
    scorer::score,
};

/// A scorer behind a queue that puts late, repeated and mistimed messages right.
///
/// If no message is later than the hold, it finds exactly what [`replay`](crate::replay) finds in the same
/// messages sorted. `wall` arguments are the time since 1970 on a clock that never steps back. Any other
/// start serves too, but then the time of day cannot show which sensors are wrong. A replay passes zero.
pub struct Monitor {
    scorer: Box<dyn Scorer>,
    /// The scorer's state before any message, for when the stream's time turns out to have been wrong.
    fresh: ScorerState,
    sensors: usize,
    threshold: f64,
    intake: Intake,
    scored: Option<VecDeque<Observation>>,
}

/// Everything that a [`Monitor`] needs to carry on after a restart.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Checkpoint {
    scorer: ScorerState,
    intake: IntakeState,
}

fn ticks(wall: Duration) -> Time {
    Time(wall.as_micros().min(i64::MAX as u128 / 2) as i64)
}

fn check(message: &Observation, sensors: usize) -> Result<(), CoreError> {
    CoreError::check_index("sensor", message.sensor as usize, sensors)?;
    Time::from_seconds(message.time.seconds()).map(drop)
}

fn consumer(scorer: &dyn Scorer, sensors: usize) -> Consumer {
    Consumer {
        sensors,
        takes_late_picks: scorer.takes_late_picks(),
        alarm_seconds: scorer.properties().alarm_seconds,
    }
}

impl Monitor {
    /// Watches a network of `sensors` sensors, carrying on from `checkpoint` if there is one.
    pub fn new(
        mut scorer: Box<dyn Scorer>,
        sensors: usize,
        threshold: f64,
        hold: Hold,
        checkpoint: Option<Checkpoint>,
    ) -> Result<Self> {
        let (fresh, mut intake) = (scorer.save(), IntakeState::default());
        if let Some(checkpoint) = checkpoint {
            scorer.restore(checkpoint.scorer)?;
            intake = checkpoint.intake;
        }
        if intake.waiting.iter().any(|message| check(message, sensors).is_err()) {
            return Err(Error::ForeignState);
        }
        let intake = Intake::new(consumer(&*scorer, sensors), hold, intake);
        Ok(Self { scorer, fresh, sensors, threshold, intake, scored: None })
    }

    /// Lets only these sensors say what time it is. At the start all may; those added later may not.
    pub fn set_timekeepers(&mut self, is_timekeeper: impl Fn(usize) -> bool) {
        self.intake.set_voters(is_timekeeper);
    }

    /// Hands the scorer's state to a new scorer of the same model, on a network that has grown to `sensors`.
    pub fn grow(&mut self, mut scorer: Box<dyn Scorer>, sensors: usize) -> Result<()> {
        let fresh = scorer.save();
        scorer.restore(self.scorer.save())?;
        self.install(scorer, fresh, sensors)
    }

    /// Goes on with another model's scorer. It first sees `recent`, messages in order that raise no alarm.
    /// Any open events are lost, so call it between them.
    pub fn replace(
        &mut self,
        mut scorer: Box<dyn Scorer>,
        threshold: f64,
        recent: &[Observation],
    ) -> Result<()> {
        let fresh = scorer.save();
        score(&mut *scorer, recent.iter().copied(), f64::INFINITY, &mut Vec::new())?;
        self.threshold = threshold;
        self.install(scorer, fresh, self.sensors)
    }

    fn install(&mut self, scorer: Box<dyn Scorer>, fresh: ScorerState, sensors: usize) -> Result<()> {
        CoreError::check_index("sensor", self.sensors.saturating_sub(1), sensors)?;
        self.intake.set_consumer(consumer(&*scorer, sensors));
        (self.scorer, self.fresh, self.sensors) = (scorer, fresh, sensors);
        Ok(())
    }

    /// The messages scored since the last call. They are kept only from the first call on.
    pub fn take_scored(&mut self) -> impl Iterator<Item = Observation> {
        self.scored.get_or_insert_default().drain(..)
    }

    /// Takes a message, and adds what has become known to `findings`.
    pub fn push(&mut self, message: Observation, wall: Duration, findings: &mut Vec<Finding>) -> Result<()> {
        check(&message, self.sensors)?;
        // What was due before it came goes first, so that no result depends on how often `wake` is called.
        self.wake(wall, findings)?;
        if self.intake.push(message, ticks(wall)) {
            self.scorer.finish(findings);
            self.scorer.restore(self.fresh.clone())?;
        }
        self.intake.report(false, findings);
        self.wake(wall, findings)
    }

    /// Scores the messages that have waited long enough. Call it when the feed is quiet.
    pub fn wake(&mut self, wall: Duration, findings: &mut Vec<Finding>) -> Result<()> {
        self.release(|intake| intake.pop(ticks(wall)), findings)
    }

    /// Scores what is waiting, because no more will come for now. A message that is far ahead of the stream,
    /// with no other sensors to bear it out, goes on waiting.
    pub fn drain(&mut self, findings: &mut Vec<Finding>) -> Result<()> {
        self.release(Intake::pop_rest, findings)?;
        self.intake.report(true, findings);
        Ok(())
    }

    /// Drains, and ends the open events, because the feed has ended.
    pub fn finish(&mut self, findings: &mut Vec<Finding>) -> Result<()> {
        self.release(Intake::pop_last, findings)?;
        self.intake.abandon();
        self.intake.report(true, findings);
        self.scorer.finish(findings);
        Ok(())
    }

    /// Takes a whole recording in any order, and finishes. Once sorted it needs no queue, and bypasses it.
    pub fn replay(mut self, mut messages: Vec<Observation>, progress: &dyn Progress) -> Result<Vec<Finding>> {
        const MESSAGES_PER_REPORT: usize = 1 << 16;
        put_in_order(&mut messages);
        let mut findings = Vec::new();
        progress.begin("detecting", messages.len() as u64);
        for batch in messages.chunks(MESSAGES_PER_REPORT) {
            score(&mut *self.scorer, batch.iter().copied(), self.threshold, &mut findings)?;
            progress.advance(batch.len() as u64)?;
        }
        self.finish(&mut findings).map(|()| findings)
    }

    fn release(
        &mut self,
        mut next: impl FnMut(&mut Intake) -> Option<Observation>,
        findings: &mut Vec<Finding>,
    ) -> Result<()> {
        while let Some(message) = next(&mut self.intake) {
            score(&mut *self.scorer, [message], self.threshold, findings)?;
            self.scored.iter_mut().for_each(|scored| scored.push_back(message));
            self.intake.report(false, findings);
        }
        Ok(())
    }

    /// The wall time at which [`wake`](Self::wake) may next have work to do.
    pub fn next_due(&self) -> Option<Duration> {
        self.intake.next_due().map(|due| Duration::from_micros(due.0.max(0) as u64))
    }

    /// The latest time of any message scored.
    pub fn now(&self) -> Option<Time> {
        self.intake.now()
    }

    /// How long messages are being held, in seconds.
    pub fn hold_seconds(&self) -> f64 {
        self.intake.hold_seconds()
    }

    /// The number of messages that are waiting.
    pub fn waiting(&self) -> usize {
        self.intake.waiting()
    }

    /// The number of messages dropped so far as too late, repeated, mistimed or shed.
    pub fn dropped(&self) -> u64 {
        self.intake.dropped()
    }

    /// The number of messages scored out of order so far.
    pub fn late(&self) -> u64 {
        self.intake.late
    }

    /// A copy of its state. Feeding a monitor made from it any of the same messages again is harmless.
    pub fn checkpoint(&self) -> Checkpoint {
        Checkpoint { scorer: self.scorer.save(), intake: self.intake.save() }
    }
}
