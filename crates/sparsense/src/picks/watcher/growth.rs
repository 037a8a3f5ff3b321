//! Changes a running watcher's model: for sensors that join, and for what it has learned.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use sparsense_core::Time;

use super::{Watcher, learning::Successor};
use crate::{Result, picks::newcomers};

impl Watcher {
    pub(super) fn admit_newcomers(&mut self, wall: Duration) -> Result<()> {
        let Some(joining) = &mut self.joining else { return Ok(()) };
        let Some((model, scorer)) = joining.grown(&self.model, wall).transpose()? else { return Ok(()) };
        let (start, sensors) = (Instant::now(), &model.network.sensors);
        self.monitor.grow(scorer, sensors.count())?;
        joining.paused_for(start.elapsed());
        let before = self.heard.len();
        self.heard.resize(sensors.count(), None);
        let joined = &sensors.ids()[before..];
        joined.iter().zip(before as u32..).for_each(|(id, index)| self.matcher.insert(id, index));
        (before..sensors.count()).for_each(|sensor| self.probation.add_newcomer(sensor as u32));
        if let Some(last) = joined.last() {
            self.report("joined", "joined the network", Some(last), Some(joined.len() as u64));
        }
        self.model = Arc::new(model);
        Ok(())
    }

    pub(super) fn go_on_learning(&mut self, now: Time) -> Result<()> {
        let Successor { mut model, mut scorer, picks, .. } = match self.learner.successor(&self.model, now) {
            None => return Ok(()),
            Some(Ok(successor)) => successor,
            Some(Err(cause)) => {
                self.report(
                    "learning",
                    &format!("kept the model, since training failed: {cause}"),
                    None,
                    None,
                );
                return Ok(());
            }
        };
        let since = newcomers::sensors_from(&self.model.network.sensors, model.network.sensors.count());
        if !since.is_empty() {
            let joined = [model.joined(), since].concat();
            model = model.with_joined(joined)?;
            scorer = model.scorer()?;
        }
        self.monitor.replace(scorer, model.threshold(), &self.learner.last_picks(now))?;
        let message =
            format!("trained again on {picks} picks; the threshold is now {:.2}", model.threshold());
        self.model = Arc::new(model);
        self.report("learning", &message, None, Some(picks as u64));
        Ok(())
    }
}
