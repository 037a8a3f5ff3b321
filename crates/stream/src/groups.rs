//! Overlapping neighbourhoods of every size: the shapes of events that have no speed.

use rayon::prelude::*;
use sparsense_core::{Graph, NeighbourIndex, Point};

/// What says which sensors are near each other.
#[derive(Clone, Copy, Debug)]
pub enum Layout<'a> {
    /// Their positions.
    Points(&'a [Point]),
    /// A graph on them.
    Graph(&'a Graph),
    /// Nothing: only the whole network is a neighbourhood.
    Unknown,
}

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
    /// How many groups have the smallest size. They come first.
    smallest: usize,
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
    pub fn new(layout: Layout<'_>, sensors: usize, detail: Detail) -> Self {
        const LARGE_NETWORK: usize = 50_000;
        const CLUSTER_EDGE: f64 = 8.0;
        const LARGEST_GROUP: usize = 40_000;
        // Every sensor lies in the nearest 1/`core` of some group.
        let (smallest, growth, core) = match detail {
            Detail::Fine if sensors <= LARGE_NETWORK => (4, 2, 5),
            Detail::Fine => (6, 4, 3),
            Detail::Coarse => (10, 6, 2),
        };
        let sizes = std::iter::successors(Some(smallest), |size| Some(size * growth));
        let sizes: Vec<usize> =
            sizes.take_while(|&size| size * 3 <= sensors * 2 && size <= LARGEST_GROUP).collect();
        let covers = |around: &(dyn Fn(usize, usize) -> Vec<u32> + Sync)| {
            sizes.par_iter().map(|&size| cover(sensors, core, |centre| around(centre, size))).collect()
        };
        let mut tiers: Vec<Vec<Vec<u32>>> = match layout {
            Layout::Points(points) => {
                // Stored models of readings hold a number per fine group, so ties must break as they did then.
                let index = match detail {
                    Detail::Fine => NeighbourIndex::in_space(points),
                    Detail::Coarse => NeighbourIndex::new(points),
                };
                covers(&|centre, size| {
                    let near: Vec<_> = index.nearest(points[centre]).take(size).collect();
                    // A cluster that is smaller than the group must not reach over to the next one.
                    let limit = Some(CLUSTER_EDGE * near[near.len() / 3].1).filter(|&limit| limit > 0.0);
                    near.iter()
                        .filter(|near| limit.is_none_or(|limit| near.1 <= limit))
                        .map(|near| near.0 as u32)
                        .collect()
                })
            }
            Layout::Graph(graph) => {
                covers(&|centre, size| graph.ball(centre, size).iter().map(|near| near.0 as u32).collect())
            }
            Layout::Unknown => Vec::new(),
        };
        let smallest = tiers.first().map_or(0, Vec::len);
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
        Self { of_sensor: Lists::collect(sensors, pairs), members, weights, smallest }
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

    /// The members of a sensor's first two groups of the smallest size, unless that is the whole network.
    pub fn beside(&self, sensor: u32) -> impl Iterator<Item = u32> {
        let smallest =
            self.of_sensor(sensor).iter().take(2).filter(|&&group| (group as usize) < self.smallest);
        smallest.flat_map(|&group| self.members(group as usize)).copied()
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

/// Groups around sensors, in index order, until each sensor is in the core of one.
fn cover(sensors: usize, core: usize, around: impl Fn(usize) -> Vec<u32>) -> Vec<Vec<u32>> {
    // A hub is in the groups of all its neighbours; past this many they add cost and nothing else.
    let most_memberships = 8 * core as u8;
    let (mut covered, mut memberships, mut groups) = (vec![false; sensors], vec![0_u8; sensors], Vec::new());
    for centre in 0..sensors {
        if !covered[centre] {
            let mut group = around(centre);
            group[..group.len().div_ceil(core)].iter().for_each(|&sensor| covered[sensor as usize] = true);
            group.retain(|&sensor| memberships[sensor as usize] < most_memberships);
            group.iter().for_each(|&sensor| memberships[sensor as usize] += 1);
            if group.len() > 1 {
                groups.push(group);
            }
        }
    }
    groups
}
