//! Overlapping neighbourhoods of every size: the shapes of events that have no speed.

use rayon::prelude::*;
use sparsense_core::Metric;

/// Lists of numbers, stored end to end.
#[derive(Clone, Debug)]
pub(crate) struct Lists<T> {
    starts: Vec<usize>,
    items: Vec<T>,
}

impl<T: Copy + Default> Lists<T> {
    /// Sorts `(list, item)` pairs into `count` lists, keeping their order.
    pub fn collect(count: usize, pairs: impl Iterator<Item = (usize, T)> + Clone) -> Self {
        let mut starts = vec![0; count + 1];
        pairs.clone().for_each(|(list, _)| starts[list + 1] += 1);
        (0..count).for_each(|list| starts[list + 1] += starts[list]);
        let (mut items, mut next) = (vec![T::default(); starts[count]], starts.clone());
        pairs.for_each(|(list, item)| {
            items[next[list]] = item;
            next[list] += 1;
        });
        Self { starts, items }
    }

    #[inline]
    pub fn get(&self, list: usize) -> &[T] {
        &self.items[self.starts[list]..self.starts[list + 1]]
    }
}

/// Neighbourhoods that cover the network several times over at each size.
#[derive(Debug)]
pub(crate) struct Groups {
    members: Vec<Vec<u32>>,
    /// Each group's size and log prior, side by side since every pick reads both. Sizes share the prior equally.
    weights: Vec<(f32, f32)>,
    of_sensor: Lists<u32>,
}

/// How finely the groups cover sizes and places.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Detail {
    /// The groups only back up a model of waves.
    Coarse,
    /// The groups are all there is.
    Fine,
}

impl Groups {
    pub fn new(metric: &Metric<'_>, detail: Detail) -> Self {
        Self::of_tiers(Self::tiers(metric, detail), metric.sensors())
    }

    /// The members of each group of each size, smallest first.
    pub fn tiers(metric: &Metric<'_>, detail: Detail) -> Vec<Vec<Vec<u32>>> {
        const LARGE_NETWORK: usize = 50_000;
        const LARGEST_GROUP: usize = 40_000;
        let sensors = metric.sensors();
        // Every sensor lies in the nearest 1/`core` of some group.
        let (smallest, growth, core) = match detail {
            Detail::Fine if sensors <= LARGE_NETWORK => (4, 2, 5),
            Detail::Fine => (6, 4, 3),
            Detail::Coarse => (10, 6, 2),
        };
        let sizes = std::iter::successors(Some(smallest), |size| Some(size * growth));
        let sizes: Vec<usize> =
            sizes.take_while(|&size| size * 3 <= sensors * 2 && size <= LARGEST_GROUP).collect();
        match metric {
            Metric::Apart(_) => Vec::new(),
            _ => sizes.par_iter().map(|&size| tier(metric, size, core)).collect(),
        }
    }

    /// These groups, and the whole network.
    pub fn of_tiers(mut tiers: Vec<Vec<Vec<u32>>>, sensors: usize) -> Self {
        tiers.push(vec![(0..sensors as u32).collect()]);
        let shares = tiers.iter().flat_map(|tier| std::iter::repeat_n(tier.len() * tiers.len(), tier.len()));
        let weights = tiers
            .iter()
            .flatten()
            .zip(shares)
            .map(|(group, share)| (group.len() as f32, -(share as f32).ln()))
            .collect();
        let members: Vec<Vec<u32>> = tiers.into_iter().flatten().collect();
        let pairs = members
            .iter()
            .zip(0..)
            .flat_map(|(group, number)| group.iter().map(move |&sensor| (sensor as usize, number)));
        Self { of_sensor: Lists::collect(sensors, pairs), members, weights }
    }

    /// Disjoint neighbourhoods of about `size` sensors that hold every sensor.
    pub fn partition(&self, size: usize) -> Vec<Vec<usize>> {
        let mut parts = vec![Vec::new(); self.count()];
        let misfit = |group: &&u32| {
            (self.members(**group as usize).len() as f32 / (1.5 * size as f32)).ln().abs().to_bits()
        };
        for sensor in 0..self.members.last().map_or(0, Vec::len) {
            self.of_sensor(sensor as u32)
                .iter()
                .min_by_key(misfit)
                .into_iter()
                .for_each(|&group| parts[group as usize].push(sensor));
        }
        parts.retain(|part| !part.is_empty());
        parts
    }

    pub fn count(&self) -> usize {
        self.members.len()
    }

    pub fn members(&self, group: usize) -> &[u32] {
        &self.members[group]
    }

    #[inline]
    pub fn size_and_log_prior(&self, group: usize) -> (f32, f32) {
        self.weights[group]
    }

    #[inline]
    pub fn of_sensor(&self, sensor: u32) -> &[u32] {
        self.of_sensor.get(sensor as usize)
    }
}

/// The groups of one size. A hub is in the groups of all its neighbours, which past a few add only cost.
fn tier(metric: &Metric<'_>, size: usize, overlap: u8) -> Vec<Vec<u32>> {
    let mut memberships = vec![0_u8; metric.sensors()];
    let admit = |mut group: Vec<usize>| {
        group.retain(|&sensor| memberships[sensor] < 8 * overlap);
        group.iter().for_each(|&sensor| memberships[sensor] += 1);
        (group.len() > 1).then(|| group.iter().map(|&sensor| sensor as u32).collect())
    };
    metric.cover(0..metric.sensors(), size, overlap.into()).filter_map(admit).collect()
}
