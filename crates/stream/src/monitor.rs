use std::{iter, time::Duration};

use serde::{Deserialize, Serialize};
use sparsense_core::{Error as CoreError, Progress, Span, Time, put_in_order};

use crate::{
    Error, Finding, Observation, Result, Scorer, ScorerState,
    intake::{Intake, IntakeState},
    scorer::score,
};

/// A scorer behind a queue that puts late, repeated and mistimed messages right.
///
/// If no message is later than the allowance, it finds exactly what [`replay`](crate::replay) finds in
/// the same messages sorted. `wall` arguments are the time since the feed began; a replay passes zero.
pub struct Monitor {
    scorer: Box<dyn Scorer>,
    sensors: usize,
    threshold: f64,
    intake: Intake,
}

/// Everything that a [`Monitor`] needs to carry on after a restart.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Checkpoint {
    scorer: ScorerState,
    intake: IntakeState,
}

fn ticks(wall: Duration) -> Time {
    Time(wall.as_micros() as i64)
}

fn check(message: &Observation, sensors: usize) -> Result<(), CoreError> {
    CoreError::check_index("sensor", message.sensor as usize, sensors)?;
    Time::from_seconds(message.time.seconds()).map(drop)
}

impl Monitor {
    /// Watches a network of `sensors` sensors, holding each message for `allowance` in case an earlier
    /// one is still on its way, and carrying on from `checkpoint` if there is one.
    pub fn new(
        mut scorer: Box<dyn Scorer>,
        sensors: usize,
        threshold: f64,
        allowance: Span,
        checkpoint: Option<Checkpoint>,
    ) -> Result<Self> {
        let mut intake = IntakeState::default();
        if let Some(checkpoint) = checkpoint {
            scorer.restore(checkpoint.scorer)?;
            intake = checkpoint.intake;
        }
        if intake.waiting.iter().any(|message| check(message, sensors).is_err()) {
            return Err(Error::ForeignState);
        }
        Ok(Self { scorer, sensors, threshold, intake: Intake::new(sensors, allowance.get(), intake) })
    }

    /// Takes a message, and adds what has become known to `findings`.
    pub fn push(&mut self, message: Observation, wall: Duration, findings: &mut Vec<Finding>) -> Result<()> {
        check(&message, self.sensors)?;
        self.intake.push(message, ticks(wall));
        self.wake(wall, findings)
    }

    /// Scores the messages that have waited long enough. Call it when the feed is quiet.
    pub fn wake(&mut self, wall: Duration, findings: &mut Vec<Finding>) -> Result<()> {
        self.release(Some(ticks(wall)), findings)
    }

    /// Scores everything that is waiting, because no more will come for now.
    pub fn drain(&mut self, findings: &mut Vec<Finding>) -> Result<()> {
        self.release(None, findings)
    }

    /// Drains, and ends the open events, because the feed has ended.
    pub fn finish(&mut self, findings: &mut Vec<Finding>) -> Result<()> {
        self.drain(findings)?;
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

    fn release(&mut self, wall: Option<Time>, findings: &mut Vec<Finding>) -> Result<()> {
        score(&mut *self.scorer, iter::from_fn(|| self.intake.pop(wall)), self.threshold, findings)?;
        self.intake.report(wall.is_none(), findings);
        Ok(())
    }

    /// The wall time at which [`wake`](Self::wake) next has work to do.
    pub fn next_due(&self) -> Option<Duration> {
        self.intake.next_due().map(|due| Duration::from_micros(due.0.max(0) as u64))
    }

    /// The time of the last message scored.
    pub fn now(&self) -> Option<Time> {
        self.intake.now()
    }

    /// The number of messages that are waiting.
    pub fn waiting(&self) -> usize {
        self.intake.waiting()
    }

    /// The number of messages dropped so far as late, repeated or shed.
    pub fn dropped(&self) -> u64 {
        self.intake.dropped
    }

    /// A copy of its state. Feeding a monitor made from it any of the same messages again is harmless.
    pub fn checkpoint(&self) -> Checkpoint {
        Checkpoint { scorer: self.scorer.save(), intake: self.intake.save() }
    }
}
