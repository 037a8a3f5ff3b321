//! The linear-time subset scan (Neill 2012, "Fast subset scan for spatial pattern detection").
//!
//! The score is convex in excess and weight, so the best of the 2^k subsets of a neighbourhood is
//! one of the k prefixes in order of excess per weight. Each neighbourhood costs one sort.

use rayon::prelude::*;
use sparsense_core::{Error as CoreError, Metric};

use super::{
    statistic::{Peak, Statistic},
    sums::Sums,
};
use crate::{error::Result, geometry::Geometry};

const ENTRY_LIMIT: u64 = 100_000_000;

pub(crate) struct Subsets {
    neighbourhoods: Vec<Vec<u32>>,
}

impl Subsets {
    pub fn new(geometry: &Geometry<'_>, neighbours: usize) -> Result<Self> {
        let (metric, sensors) = (&geometry.metric, geometry.metric.sensors());
        if neighbours >= sensors && geometry.max_radius.is_infinite() || matches!(metric, Metric::Apart(_)) {
            return Ok(Self { neighbourhoods: vec![(0..sensors as u32).collect()] });
        }
        let neighbours = neighbours.min(sensors);
        CoreError::check_size("sensors times neighbours", (sensors * neighbours) as u64, ENTRY_LIMIT)?;
        let around = |centre| {
            geometry
                .outward(metric, centre, neighbours)
                .take(neighbours)
                .map(|sensor| sensor as u32)
                .collect()
        };
        Ok(Self { neighbourhoods: (0..sensors).into_par_iter().map(around).collect() })
    }
}

impl Statistic for Subsets {
    fn peaks<'a>(&'a self, sums: &Sums<'_>, floor: f64, found: &mut Vec<Peak<'a>>) -> Result<f64> {
        let mut order = Vec::new();
        for sign in sums.direction.signs() {
            let ratios = sums.excess.iter().zip(sums.weights);
            let priorities: Vec<_> = ratios.map(|(excess, weight)| sign * excess / weight).collect();
            let priority = |sensor: u32| priorities[sensor as usize];
            for neighbourhood in &self.neighbourhoods {
                order.clear();
                order.extend(neighbourhood.iter().filter(|&&sensor| sums.weights[sensor as usize] > 0.0));
                order.sort_unstable_by(|&a, &b| priority(b).total_cmp(&priority(a)));
                if let Some((last, score)) = sums.best_of(sums.running(&order), floor) {
                    let subset = Peak::new("subset", score, order[..=last].to_vec().into(), sums);
                    found.push(Peak { centre: neighbourhood[0], ..subset });
                }
            }
        }
        Ok(0.0)
    }
}
