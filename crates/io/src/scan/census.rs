//! Populations.

use rustc_hash::FxHashMap;
use sparsense_core::{Moment, Time};

/// Each sensor's population, perhaps at several moments.
#[derive(Clone, Debug, Default)]
pub struct Census(FxHashMap<String, Vec<(Option<Moment>, f64)>>);

impl Census {
    /// Adds people to a sensor; those counted at the same moment add up.
    pub fn add(&mut self, id: &str, moment: Option<Moment>, population: f64) {
        let counts = self.0.entry(id.to_owned()).or_default();
        let place = counts.partition_point(|(earlier, _)| *earlier < moment);
        match counts.get_mut(place).filter(|(same, _)| *same == moment) {
            Some((_, total)) => *total += population,
            None => counts.insert(place, (moment, population)),
        }
    }

    /// The population at a moment, on a straight line between counts; with no moment, their mean.
    pub fn at(&self, id: &str, moment: Option<Moment>) -> Option<f64> {
        let counts = self.0.get(id)?;
        let Some(moment) = moment else {
            return Some(counts.iter().map(|count| count.1).sum::<f64>() / counts.len() as f64);
        };
        let position = |counted: Option<Moment>| match (counted, moment) {
            (Some(Moment::Number(year)), Moment::Time(_)) => middle_of_year(year).seconds(),
            (counted, _) => counted.map_or(f64::MIN, Moment::position),
        };
        let later = counts.partition_point(|(counted, _)| position(*counted) <= moment.position());
        let (before, after) = (counts[later.saturating_sub(1)], counts[later.min(counts.len() - 1)]);
        let share = (moment.position() - position(before.0)) / (position(after.0) - position(before.0));
        Some(if share.is_finite() { before.1 + share * (after.1 - before.1) } else { before.1 })
    }
}

fn middle_of_year(year: f64) -> Time {
    Time(0).plus((year + 0.5 - 1970.0) * 365.25 * 86_400.0)
}
