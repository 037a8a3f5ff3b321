//! Connected patches of any shape: the components of the sensors that stand out on their own.
//!
//! This is the upper level set scan of Patil and Taillie (2004) at two levels, with a charge per
//! sensor for the freedom of shape. It costs one pass over the sensors for each level.

use std::borrow::Cow;

use sparsense_core::Graph;

use super::{Role, Shapes, Sink, Snapshot};
use crate::Result;

/// A sensor joins when it favours an effect of this many standard deviations, so from about half of it.
const EFFECTS: [f64; 2] = [2.5, 5.0];
/// About what a sensor of pure noise adds to the score, given that it passed the lower level.
const CHARGE: f64 = 1.5;

pub(super) struct Patches<'a>(pub &'a Graph);

impl Shapes for Patches<'_> {
    fn name(&self) -> &'static str {
        "patch"
    }

    fn role(&self) -> Role {
        Role::Follower
    }

    fn find<'a>(&'a self, snapshot: Snapshot<'_>, sink: &mut Sink<'_, 'a>) -> Result<()> {
        let mut members = Vec::new();
        for effect in snapshot.direction.signs().iter().flat_map(|sign| EFFECTS.map(|effect| sign * effect)) {
            let mut evidence = snapshot.evidence(effect);
            let mut claim = |sensor: u32| std::mem::take(&mut evidence[sensor as usize]) > 0.0;
            for first in 0..self.0.vertices() as u32 {
                if !claim(first) {
                    continue;
                }
                members.clear();
                members.push(first);
                let mut explored = 0;
                while let Some(&sensor) = members.get(explored) {
                    members.extend(
                        self.0.adjacency().row(sensor as usize).0.iter().filter(|&&next| claim(next)),
                    );
                    explored += 1;
                }
                if members.len() > 1 {
                    let (excess, weight) = snapshot.sums(&members);
                    let score = snapshot.score(excess, weight) - CHARGE * members.len() as f64;
                    if score > 0.0 {
                        sink(0, score, &|| Cow::Owned(members.clone()));
                    }
                }
            }
        }
        Ok(())
    }
}
