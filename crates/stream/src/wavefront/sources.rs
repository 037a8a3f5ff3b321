//! Trial sources: a quadtree that is fine where sensors are dense, and coarse outside the network.

use std::f64::consts::{PI, SQRT_2};

use rayon::prelude::*;
use sparsense_core::{Frame, NeighbourIndex, Point, distance, robust};

use super::{
    epicentres::EpicentreDensity,
    geometry::{ArrayGeometry, Tangent},
};

/// The range of a source is about this many of its own widths.
const RANGE_IN_WIDTHS: f64 = 5.5;
/// Where events are known to start, cells are split until they hold no more of the prior than this.
const LARGEST_SHARE: f64 = 0.02;

/// A square of the map that stands for every source in it.
#[derive(Clone, Debug)]
pub(crate) struct SourceCell {
    pub centre: Point,
    pub width: f64,
    /// The sites in its range, nearest first.
    pub sites: Vec<u32>,
    /// The distance to the farthest of them.
    pub max_distance: f64,
}

/// Sensors so close together, for this lattice, that they share their travel times.
#[derive(Clone, Debug)]
pub(crate) struct Site {
    pub centre: Point,
    pub depth: f64,
    pub sensors: Vec<u32>,
}

#[derive(Debug)]
pub(crate) struct Lattice {
    pub cells: Vec<SourceCell>,
    pub sites: Vec<Site>,
}

struct Quadtree<'a> {
    geometry: &'a ArrayGeometry,
    epicentres: &'a EpicentreDensity,
    map: Tangent,
    in_range: usize,
    narrowest: f64,
}

impl Quadtree<'_> {
    /// The centres and widths of the leaves under a square of the map.
    fn leaves(&self, east: f64, north: f64, width: f64) -> Vec<(Point, f64)> {
        let ArrayGeometry { index, frame, middle, .. } = self.geometry;
        let half_way_round = PI * distance(*middle, [0.0; 3]);
        if *frame == Frame::Geographic && east.hypot(north) - width > half_way_round {
            return Vec::new();
        }
        let centre = self.map.walk(east, north);
        let outside = (index.closest(centre).map_or(0.0, |near| near.1) - width / SQRT_2).max(0.0);
        // Seen from outside a network, sources look alike over a greater width.
        let radius = RANGE_IN_WIDTHS * width / SQRT_2 - 2.5 * outside;
        let is_crowded = || index.within(centre, radius).nth(self.in_range - 1).is_some();
        let is_busy = self.epicentres.density(centre, 0.5 * width, 0.0, Default::default()) * width * width
            > LARGEST_SHARE
            && radius > 0.0;
        if width < SQRT_2 * self.narrowest || !(is_busy || radius > 0.0 && is_crowded()) {
            return vec![(centre, width)];
        }
        let quarter =
            |&(right, up): &(f64, f64)| self.leaves(east + right * width, north + up * width, width / 2.0);
        [(-0.25, -0.25), (-0.25, 0.25), (0.25, -0.25), (0.25, 0.25)]
            .par_iter()
            .flat_map_iter(quarter)
            .collect()
    }
}

impl Lattice {
    /// Cells no narrower than about `narrowest` that each have in range about `in_range` sensors.
    pub fn new(
        geometry: &ArrayGeometry,
        epicentres: &EpicentreDensity,
        in_range: usize,
        narrowest: f64,
    ) -> Self {
        // Halving from here passes through the width that suits the typical sensor.
        let typical = (geometry.typical_distance(in_range - 1) / RANGE_IN_WIDTHS).max(narrowest);
        let needed = 2.0 * (1.6 * geometry.radius).max(geometry.radius + 4.0 * geometry.neighbourhood);
        let width = typical * (needed / typical).log2().ceil().exp2();
        let map = Tangent::at(geometry.frame, geometry.middle);
        let mut leaves = Quadtree { geometry, epicentres, map, in_range, narrowest }.leaves(0.0, 0.0, width);
        leaves.retain(|&(centre, width)| leaves_needed(geometry, centre, width, needed));
        let sites = pool(geometry, &leaves, in_range);
        let site_index = NeighbourIndex::new(&sites.iter().map(|site| site.centre).collect::<Vec<_>>());
        let cell = |&(centre, width): &(Point, f64)| {
            let (mut cell, mut sensors) =
                (SourceCell { centre, width, sites: Vec::new(), max_distance: 0.0 }, 0);
            for (site, distance) in site_index.nearest(centre) {
                let is_floor = width < SQRT_2 * narrowest && distance < RANGE_IN_WIDTHS * width;
                if sensors >= in_range && !is_floor {
                    break;
                }
                sensors += sites[site].sensors.len();
                cell.sites.push(site as u32);
                cell.max_distance = distance.max(narrowest);
            }
            cell
        };
        Self { cells: leaves.par_iter().map(cell).collect(), sites }
    }
}

fn leaves_needed(geometry: &ArrayGeometry, centre: Point, width: f64, span: f64) -> bool {
    distance(centre, geometry.middle) - width / 2.0 < span / 2.0
}

/// Makes one site of the sensors nearest each cell where they are many, and one of each other sensor.
fn pool(geometry: &ArrayGeometry, leaves: &[(Point, f64)], in_range: usize) -> Vec<Site> {
    const FEW_SENSORS: usize = 64;
    let fewest_pooled = if in_range <= FEW_SENSORS { 4 } else { 1 };
    let index = NeighbourIndex::new(&leaves.iter().map(|leaf| leaf.0).collect::<Vec<_>>());
    let home = |(sensor, &point): (usize, &Point)| {
        let leaf = index.closest(point).map_or(0, |near| near.0);
        ((leaf, ((geometry.depths[sensor] - geometry.datum) / leaves[leaf].1).round() as i32), sensor as u32)
    };
    let mut homes: Vec<_> = geometry.points.par_iter().enumerate().map(home).collect();
    homes.par_sort_unstable();
    let site = |members: &[((usize, i32), u32)]| {
        let sensors: Vec<u32> = members.iter().map(|member| member.1).collect();
        let mean = |axis: usize| {
            sensors.iter().map(|&sensor| geometry.points[sensor as usize][axis]).sum::<f64>()
                / sensors.len() as f64
        };
        let depth = robust::mean(sensors.iter().map(|&sensor| geometry.depths[sensor as usize]));
        Site { centre: std::array::from_fn(mean), depth, sensors }
    };
    let small_network = geometry.points.len() <= FEW_SENSORS;
    let neighbours = homes.chunk_by(|a, b| a.0 == b.0);
    neighbours
        .flat_map(|members| {
            members.chunks(if members.len() >= fewest_pooled && !small_network { members.len() } else { 1 })
        })
        .map(site)
        .collect()
}
