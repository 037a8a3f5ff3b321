//! Shortest paths: from every sensor, the path to each vertex of its breadth-first tree.
//!
//! There are no more of these than there are circles, so a long thin event pays no more for the
//! search than a round one. Each path is its parent plus a sensor, and costs as a circle does.

use std::{borrow::Cow, iter::successors};

use rayon::prelude::*;
use sparsense_core::Graph;
use sparsense_core::simd::Simd;

use super::{Batch, Role, Shapes, Sink, Snapshot, Vectorised, Windows};
use crate::{
    Cap, Result,
    lanes::{Lanes, Records},
};

#[derive(Clone, Copy)]
struct Step {
    sensor: u32,
    /// One more than the index of the step before, and 0 at the root.
    after: u32,
}

pub(super) struct Routes {
    trees: Vec<Vec<Step>>,
    /// The most steps in a tree.
    longest: usize,
}

impl Routes {
    /// Trees of up to `reach` vertices, whose paths hold at most half the population.
    pub fn new(graph: &Graph, sizes: &[f64], roots: &[usize], reach: usize) -> Self {
        let room = Cap::default().share * sizes.iter().sum::<f64>();
        let tree = |root: usize| {
            let mut steps = vec![Step { sensor: root as u32, after: 0 }];
            // For each vertex visited: the size of its path, and the number of steps up to it.
            let mut visited = vec![(sizes[root], 1)];
            for visit in graph.breadth_first(root).take(reach - 1) {
                let (before, after) = visited[visit.parent];
                let size = before + sizes[visit.vertex];
                if size <= room {
                    steps.push(Step { sensor: visit.vertex as u32, after });
                }
                visited.push((size, steps.len() as u32));
            }
            steps.shrink_to_fit();
            steps
        };
        let trees: Vec<_> = roots.par_iter().copied().map(tree).collect();
        Self { longest: trees.iter().map(Vec::len).max().unwrap_or(0), trees }
    }
}

impl Shapes for Routes {
    fn name(&self) -> &'static str {
        "path"
    }

    fn role(&self) -> Role {
        Role::Scout
    }

    fn find<'a>(&'a self, snapshot: Snapshot<'_>, sink: &mut Sink<'_, 'a>) -> Result<()> {
        let mut sums = vec![(0.0, 0.0)];
        for tree in &self.trees {
            sums.truncate(1);
            for step in tree {
                let ((excess, weight), sensor) = (sums[step.after as usize], step.sensor as usize);
                sums.push((excess + snapshot.excess[sensor], weight + snapshot.weights[sensor]));
            }
            if let Some((last, score)) = snapshot.best_of(sums[1..].iter().copied()) {
                let before = |step: &Step| Some(tree[step.after.checked_sub(1)? as usize]);
                sink(0, score, &|| {
                    Cow::from_iter(successors(Some(tree[last]), before).map(|step| step.sensor))
                });
            }
        }
        Ok(())
    }

    fn vectorised(&self) -> Option<&dyn Vectorised> {
        Some(self)
    }
}

impl Windows for Routes {
    #[inline(always)]
    fn visit<S: Simd, const LOW: bool>(&self, simd: S, batch: Batch<'_>, records: &mut [Records]) {
        let slots = self.longest + 1;
        let (mut excesses, mut weights) = (vec![Lanes::ZERO; slots], vec![0.0; slots]);
        let records = &mut records[0];
        for tree in &self.trees {
            for (index, step) in tree.iter().enumerate() {
                let (after, sensor) = (step.after as usize, step.sensor as usize);
                let excess = excesses[after].plus(simd, &batch.excess[sensor]);
                let weight = weights[after] + batch.weights[sensor];
                (excesses[index + 1], weights[index + 1]) = (excess, weight);
                records.consider::<S, LOW>(simd, &excess, weight);
            }
        }
    }
}
