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

use sparsense_core::{Graph, Metric, simd::Simd, vectorised};

use self::{
    circles::Circles, detector::Borrowed, patches::Patches, routes::Routes, subsets::Subsets, walks::Walks,
};
use crate::{
    Direction, Error, Result, Search, Table,
    intervals::Interval,
    lanes::{Lanes, Records},
    likelihood::{Likelihood, Screen},
};

/// The default search aims at this many circles, and this many shortest paths, over all intervals.
const CIRCLE_BUDGET: usize = 3_000_000;
const ROUTE_BUDGET: usize = 8_000_000;
/// However large the table, the default search grows windows this far around every sensor.
const LEAST_REACH: usize = 32;

/// Each sensor's sums over one interval of one table.
#[derive(Clone, Copy)]
pub(crate) struct Snapshot<'a> {
    pub excess: &'a [f64],
    pub weights: &'a [f64],
    pub likelihood: Likelihood,
    pub direction: Direction,
    /// Windows that score no more than this need not be offered.
    pub floor: f64,
}

/// The same sums in many null tables.
#[derive(Clone, Copy)]
pub(crate) struct Batch<'a> {
    pub excess: &'a [Lanes],
    pub weights: &'a [f64],
}

impl Snapshot<'_> {
    pub fn score(&self, excess: f64, weight: f64) -> f64 {
        self.likelihood.score(self.direction, excess, weight)
    }

    /// The best of some `(excess, weight)` windows, as its index and its score, if any scores.
    fn best_of(&self, windows: impl Iterator<Item = (f64, f64)>) -> Option<(usize, f64)> {
        let screen = Screen::new(self.likelihood, self.direction);
        let (mut best, mut best_score) = (None, self.floor.max(0.0));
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

/// The intervals in which a family is searched.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Everywhere,
    /// The thorough ones.
    Thorough,
    /// The thorough ones, where its best score says whether the followers are worth their cost.
    Scout,
    /// Those where the scout, which comes first, found promise.
    Follower,
}

impl Role {
    pub fn sees(self, interval: &Interval) -> bool {
        interval.thorough || self == Self::Everywhere
    }
}

/// A family of windows.
pub(crate) trait Shapes: Sync {
    /// What its clusters are called in results.
    fn name(&self) -> &'static str;

    /// The number of classes, such as sizes, whose scores are calibrated apart.
    fn classes(&self) -> usize {
        1
    }

    fn role(&self) -> Role {
        Role::Thorough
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
trait Windows {
    /// Shows every window to the records of its class. It must be inlined, to gain the vector instructions.
    fn visit<S: Simd, const LOW: bool>(&self, simd: S, batch: Batch<'_>, records: &mut [Records]);
}

/// [`Windows`] on the widest vectors that this processor has.
pub(crate) trait Vectorised {
    fn raise(&self, batch: Batch<'_>, records: &mut [Records]);
}

impl<Family: Windows> Vectorised for Family {
    fn raise(&self, batch: Batch<'_>, records: &mut [Records]) {
        vectorised!(|simd| match records.iter().any(Records::seeks_low) {
            true => self.visit::<_, true>(simd, batch, records),
            false => self.visit::<_, false>(simd, batch, records),
        });
    }
}

/// Where the sensors are, and how much of the population each holds.
pub(crate) struct Ground<'a> {
    pub table: &'a Table,
    pub metric: &'a Metric<'a>,
    pub links: Option<&'a Graph>,
    pub sizes: &'a [f64],
    /// Whether neighbours rise and fall together. A walk can then wind through any swell of the noise.
    pub is_smooth: bool,
}

/// The families of a search over these intervals.
pub(crate) fn families<'a>(
    search: &Search<'a>,
    ground: &Ground<'a>,
    intervals: &[Interval],
) -> Result<Vec<Box<dyn Shapes + 'a>>> {
    let &Ground { table, metric, links, sizes, is_smooth } = ground;
    let hops = table.graph().map(Metric::Hops);
    Ok(match search {
        Search::Circles(_) if matches!(metric, Metric::Apart(_)) => {
            return Err(Error::Needs { what: "a scan of circles", needs: "coordinates or a graph" });
        }
        Search::Circles(cap) => vec![Box::new(Circles::capped(metric, sizes, *cap, intervals.len())?)],
        Search::Neighbourhoods(cap) => {
            let hops = hops.ok_or(Error::Needs { what: "a scan of neighbourhoods", needs: "a graph" })?;
            vec![Box::new(Circles::capped(&hops, sizes, *cap, intervals.len())?)]
        }
        Search::Subsets { neighbours } => {
            vec![Box::new(Subsets::new(&table.network().metric(), sizes.len(), *neighbours)?)]
        }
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
                families.push(Box::new(Routes::new(
                    links,
                    sizes,
                    &metric.tour(),
                    reach(ROUTE_BUDGET, thorough),
                )));
                if !is_smooth {
                    families.push(Box::new(Walks::new(links, thorough)));
                }
                families.push(Box::new(Patches(links)));
            }
            families
        }
    })
}
