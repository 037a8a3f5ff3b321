//! The linear-time subset scan (Neill 2012, "Fast subset scan for spatial pattern detection").
//!
//! The score is convex in excess and weight, so the best of the 2^k subsets of a neighbourhood is
//! one of the k prefixes in order of excess per weight. Each neighbourhood costs one sort.

use std::borrow::Cow;

use rayon::prelude::*;
use sparsense_core::Error as CoreError;
use sparsense_core::Metric;

use super::{Shapes, Sink, Snapshot};
use crate::Result;

const ENTRY_LIMIT: u64 = 100_000_000;

pub(super) struct Subsets {
    neighbourhoods: Vec<Vec<u32>>,
}

impl Subsets {
    pub fn new(metric: &Metric<'_>, sensors: usize, neighbours: usize) -> Result<Self> {
        if neighbours >= sensors || matches!(metric, Metric::Apart(_)) {
            return Ok(Self { neighbourhoods: vec![(0..sensors as u32).collect()] });
        }
        CoreError::check_size("sensors times neighbours", (sensors * neighbours) as u64, ENTRY_LIMIT)?;
        let around = |centre| {
            metric.outward(centre, neighbours).take(neighbours).map(|sensor| sensor as u32).collect()
        };
        Ok(Self { neighbourhoods: (0..sensors).into_par_iter().map(around).collect() })
    }
}

impl Shapes for Subsets {
    fn name(&self) -> &'static str {
        "subset"
    }

    fn find<'a>(&'a self, snapshot: Snapshot<'_>, sink: &mut Sink<'_, 'a>) -> Result<()> {
        let mut order = Vec::new();
        for sign in snapshot.direction.signs() {
            let ratios = snapshot.excess.iter().zip(snapshot.weights);
            let priorities: Vec<_> = ratios.map(|(excess, weight)| sign * excess / weight).collect();
            let priority = |sensor: u32| priorities[sensor as usize];
            for neighbourhood in &self.neighbourhoods {
                order.clear();
                order.extend(neighbourhood.iter().filter(|&&sensor| snapshot.weights[sensor as usize] > 0.0));
                order.sort_unstable_by(|&a, &b| priority(b).total_cmp(&priority(a)));
                if let Some((last, score)) = snapshot.best_of(snapshot.running(&order)) {
                    sink(0, score, &|| Cow::Owned(order[..=last].to_vec()));
                }
            }
        }
        Ok(())
    }
}
