//! Families of sensor sets, each searched for its best members in one interval.

mod circles;
mod detector;
mod patches;
mod routes;
mod subsets;
#[cfg(test)]
mod tests;
mod walks;

use std::borrow::Cow;

use sparsense_core::Graph;

use self::{
    circles::Circles, detector::Borrowed, patches::Patches, routes::Routes, subsets::Subsets, walks::Walks,
};
use crate::{
    Direction, Error, Result, Search, Table,
    intervals::Interval,
    layout::Metric,
    likelihood::{Hurdle, Likelihood, Screen},
};

/// Null tables are searched this many at a time, one in each vector lane.
pub(crate) const LANES: usize = 32;
/// The default search aims at this many circles, and this many shortest paths, over all intervals.
const CIRCLE_BUDGET: usize = 3_000_000;
const ROUTE_BUDGET: usize = 8_000_000;
/// However large the table, the default search grows windows this far around every sensor.
const LEAST_REACH: usize = 32;

/// One number for each of [`LANES`] tables.
#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
pub(crate) struct Lanes(pub [f32; LANES]);

impl Lanes {
    pub const ZERO: Self = Self([0.0; LANES]);

    /// `self + scale * other`.
    #[inline(always)]
    pub fn plus(mut self, scale: f32, other: &Self) -> Self {
        for lane in 0..LANES {
            self.0[lane] += scale * other.0[lane];
        }
        self
    }
}

/// Each sensor's sums over one interval, in one table (`f64`) or in several ([`Lanes`]).
#[derive(Clone, Copy)]
pub(crate) struct Snapshot<'a, Excess = f64> {
    pub excess: &'a [Excess],
    pub weights: &'a [f64],
    pub likelihood: Likelihood,
    pub direction: Direction,
}

impl<Excess> Snapshot<'_, Excess> {
    pub fn score(&self, excess: f64, weight: f64) -> f64 {
        self.likelihood.score(self.direction, excess, weight)
    }

    fn screen(&self) -> Screen {
        Screen::new(self.likelihood, self.direction)
    }

    /// Raises each lane of `best` that a window with these sums beats.
    #[inline(always)]
    fn consider(&self, screen: &Screen, excess: &Lanes, weight: f64, best: &mut Lanes) {
        let hurdle = screen.at(weight);
        if hurdle.any_may_beat(&excess.0, &best.0) {
            self.score_lanes(hurdle, *excess, weight, best);
        }
    }

    #[cold]
    #[inline(never)]
    fn score_lanes(&self, hurdle: Hurdle, excess: Lanes, weight: f64, best: &mut Lanes) {
        for (excess, best) in excess.0.into_iter().zip(&mut best.0) {
            if hurdle.may_beat(excess, *best) {
                *best = best.max(self.score(excess.into(), weight) as f32);
            }
        }
    }
}

impl Snapshot<'_> {
    /// The best of some `(excess, weight)` windows, as its index and its score, if any scores.
    fn best_of(&self, windows: impl Iterator<Item = (f64, f64)>) -> Option<(usize, f64)> {
        let screen = self.screen();
        let (mut best, mut best_score) = (None, 0.0);
        for (index, (excess, weight)) in windows.enumerate() {
            if screen.at(weight).may_beat(excess as f32, best_score as f32 * 0.9999) {
                let score = self.score(excess, weight);
                if score > best_score {
                    (best, best_score) = (Some(index), score);
                }
            }
        }
        best.map(|index| (index, best_score))
    }

    /// The sums of each prefix of `order`.
    fn running(&self, order: &[u32]) -> impl Iterator<Item = (f64, f64)> {
        order.iter().scan((0.0, 0.0), |sums, &sensor| {
            *sums = (sums.0 + self.excess[sensor as usize], sums.1 + self.weights[sensor as usize]);
            Some(*sums)
        })
    }

    /// The excess and the weight of a set of sensors.
    pub fn sums(&self, members: &[u32]) -> (f64, f64) {
        self.running(members).last().unwrap_or_default()
    }

    /// Each sensor's log likelihood ratio for an effect of this many standard deviations.
    fn evidence(&self, deviations: f64) -> Vec<f64> {
        let typical = self.weights.iter().sum::<f64>() / self.weights.len() as f64;
        let (slope, cost) = self.likelihood.tilt(deviations, typical.max(f64::MIN_POSITIVE));
        self.excess.iter().zip(self.weights).map(|(excess, weight)| slope * excess - cost * weight).collect()
    }
}

/// Takes a window's class, its score, and a way to list its sensors should they be wanted.
pub(crate) type Sink<'s, 'a> = dyn FnMut(usize, f64, &dyn Fn() -> Cow<'a, [u32]>) + 's;

/// A family of windows.
pub(crate) trait Shapes: Sync {
    /// What its clusters are called in results.
    fn name(&self) -> &'static str;

    /// The number of classes, such as sizes, whose scores are calibrated apart.
    fn classes(&self) -> usize {
        1
    }

    /// Whether it is searched in every interval, or only in the thorough ones.
    fn is_everywhere(&self) -> bool {
        false
    }

    /// Offers the best window of each class, and others that may be secondary clusters.
    fn find<'a>(&'a self, snapshot: Snapshot<'_>, sink: &mut Sink<'_, 'a>) -> Result<()>;

    /// The best score in one table, for a family of one class that has no [`vectorised`](Self::vectorised) form.
    fn best(&self, snapshot: Snapshot<'_>) -> Result<f64> {
        let mut best = 0.0;
        self.find(snapshot, &mut |_, score, _| best = score.max(best))?;
        Ok(best)
    }

    /// The family as one that searches many tables at once, if its windows do not depend on the data.
    fn vectorised(&self) -> Option<&dyn Vectorised> {
        None
    }
}

/// A family of fixed windows.
pub(crate) trait Vectorised {
    /// Raises `best`, which has an entry per class, to the best scores in each lane's table.
    fn raise(&self, snapshots: Snapshot<'_, Lanes>, best: &mut [Lanes]);
}

/// Where the sensors are, and how much of the population each holds.
pub(crate) struct Ground<'a> {
    pub table: &'a Table,
    pub metric: &'a Metric<'a>,
    pub links: Option<&'a Graph>,
    pub sizes: &'a [f64],
}

/// The families of a search over these intervals.
pub(crate) fn families<'a>(
    search: &Search<'a>,
    ground: &Ground<'a>,
    intervals: &[Interval],
) -> Result<Vec<Box<dyn Shapes + 'a>>> {
    let &Ground { table, metric, links, sizes } = ground;
    let hops = table.graph().map(Metric::Hops);
    Ok(match search {
        Search::Circles(_) if matches!(metric, Metric::Apart) => {
            return Err(Error::Needs { what: "a scan of circles", needs: "coordinates or a graph" });
        }
        Search::Circles(cap) => vec![Box::new(Circles::capped(metric, sizes, *cap)?)],
        Search::Neighbourhoods(cap) => {
            let hops = hops.ok_or(Error::Needs { what: "a scan of neighbourhoods", needs: "a graph" })?;
            vec![Box::new(Circles::capped(&hops, sizes, *cap)?)]
        }
        Search::Subsets { neighbours } => vec![Box::new(Subsets::new(metric, sizes.len(), *neighbours)?)],
        Search::Detector(detector) => vec![Box::new(Borrowed(*detector))],
        Search::Auto => {
            let reach =
                |budget: usize, intervals: usize| (budget / (sizes.len() * intervals)).max(LEAST_REACH);
            let thorough = intervals.iter().filter(|interval| interval.thorough).count();
            let second = hops.as_ref().filter(|_| matches!(metric, Metric::Distance(..)));
            let metrics: Vec<_> = std::iter::once(metric).chain(second).collect();
            let mut families: Vec<Box<dyn Shapes>> =
                vec![Box::new(Circles::graded(&metrics, sizes, reach(CIRCLE_BUDGET, intervals.len())))];
            if let Some(links) = links {
                families.push(Box::new(Routes::new(links, sizes, reach(ROUTE_BUDGET, thorough))));
                families.push(Box::new(Walks::new(links, thorough)));
                families.push(Box::new(Patches(links)));
            }
            families
        }
    })
}
