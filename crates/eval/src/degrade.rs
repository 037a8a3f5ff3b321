//! Makes a good network's picks as poor as cheap sensors' would be, and compares detectors on them.

use rand::RngExt;
use sparsense::{
    CoreError, Phase, Pick, Progress, Quake, Seed, Time,
    picks::{self, Comparison, Evaluation, Network, Training},
    stream::{Observation, Recording},
};

use crate::Result;

/// Keeps each pick that is not labelled S with probability `kept`, drops the labels, and adds
/// `false_picks_per_hour` on each sensor at random times, leaving gaps in the recording empty.
pub fn degrade(
    picks: &[Pick],
    sensors: usize,
    kept: f64,
    false_picks_per_hour: f64,
    seed: Seed,
) -> Result<Vec<Observation>> {
    for (what, value, most) in
        [("the share of picks kept", kept, 1.0), ("false picks per hour", false_picks_per_hour, 36_000.0)]
    {
        let expected = "from 0 to 1 for a share, or to 36000 for a rate";
        CoreError::check_range((0.0..=most).contains(&value), what, expected, value)?;
    }
    let recording = Recording::new(picks.iter().map(|&pick| pick.into()).collect(), sensors)?;
    let mut rng = seed.derive("degrade").trial(0);
    let real = picks.iter().filter(|pick| pick.phase != Phase::S && rng.random_bool(kept));
    let mut degraded: Vec<Observation> = real.map(|pick| Pick::new(pick.time, pick.sensor).into()).collect();
    for piece in recording.observations().chunk_by(|a, b| b.time.since(a.time) <= recording.gap_seconds()) {
        let (start, end) = (piece[0].time, piece[piece.len() - 1].time);
        for _ in 0..(false_picks_per_hour * sensors as f64 * end.since(start) / 3600.0) as usize {
            degraded.push(
                Pick::new(Time(rng.random_range(start.0..=end.0)), rng.random_range(0..sensors) as u32)
                    .into(),
            );
        }
    }
    Ok(degraded)
}

/// Picks with their network and catalogue.
#[derive(Clone, Debug)]
pub struct LabelledPicks {
    /// The sensors.
    pub network: Network,
    /// Their picks.
    pub picks: Vec<Pick>,
    /// The quakes to find. No detector sees them, except that they choose the best count rule.
    pub quakes: Vec<Quake>,
    /// The seconds after an origin within which an alarm counts.
    pub window: f64,
}

impl LabelledPicks {
    /// Trains each detector on `messages` at one budget and runs it on them. The last row, `count`, is
    /// the best count rule, if any can keep the budget.
    pub fn compare(
        &self,
        messages: &[Observation],
        detectors: &[&str],
        training: &Training,
        progress: &dyn Progress,
    ) -> Result<Comparison> {
        let mut comparison = Comparison::default();
        for name in detectors {
            let training = Training { detector: Some(name.parse()?), ..training.clone() };
            let model = picks::train(self.network.clone(), messages.to_vec(), &training, progress)?;
            let records = model.detect(messages.to_vec(), &|_| None, progress)?;
            let times: Vec<Time> = records.iter().filter_map(|record| Some(record.alarm()?.time)).collect();
            comparison.add(name, Evaluation::of_times(&times, &self.quakes, self.window));
        }
        comparison.add_count_rule(
            &self.network,
            messages.to_vec(),
            training.budget,
            (&self.quakes, self.window),
            training.seed,
            progress,
        )?;
        comparison.rows.iter_mut().skip(detectors.len()).for_each(|(name, _)| *name = "count".into());
        Ok(comparison)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn degrading_thins_the_picks_and_adds_noise_outside_the_gaps() {
        let picks: Vec<_> = (0..7200)
            .map(|second| Pick::new(Time(0).plus(f64::from(second + second / 3600 * 500_000)), second % 4))
            .collect();
        let degraded = degrade(&picks, 4, 0.5, 100.0, Seed(0)).unwrap();
        assert!((4250..4550).contains(&degraded.len()));
        assert!(degraded.iter().all(|pick| !(3600.0..503_600.0).contains(&pick.time.seconds())));
        assert!(degrade(&picks, 4, f64::NAN, 0.0, Seed(0)).is_err());
    }
}
