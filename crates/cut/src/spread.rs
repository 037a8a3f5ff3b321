//! A warm start for the flow: neighbours even out their excess, as far as their link allows.
//!
//! This is over-relaxed coordinate descent (Young, 1954) on the squared excess `x`: a link's flow gains
//! `ω (x_from - x_to) / 2`, within its capacity. It has no branches and no search, and cancels most of what
//! opposite gains can cancel nearby. Its limit is a maximum flow for the gains less any constant, so
//! it also prepares the cuts at other levels.

use crate::Link;

// These constants were set by hand. Push-relabel finishes the flow exactly, so they affect only speed.
/// How far past equality a step goes. From 1 to 2; more carries excess further in a sweep.
const OVER_RELAXATION: f64 = 1.6;
/// The last sweeps go only as far as equality, which damps the oscillation.
const SETTLING_SWEEPS: usize = 1;
/// Links swept repeatedly while they are in the cache.
const BLOCK: usize = 8 * 2001;
const SWEEPS_PER_ROUND: usize = 6;
/// Consecutive links share a vertex. Taking them from several places at once lets their steps overlap.
const STREAMS: usize = 8;

/// Improves the flows, and updates each vertex's `excess` to match.
pub(crate) fn spread(links: &mut [Link], excess: &mut [f64], rounds: usize) {
    for round in 1..=rounds {
        for block in links.chunks_mut(BLOCK) {
            for remaining in (0..SWEEPS_PER_ROUND).rev() {
                let settling = round == rounds && remaining < SETTLING_SWEEPS;
                sweep(block, excess, if settling { 0.5 } else { OVER_RELAXATION / 2.0 });
            }
        }
    }
}

fn sweep(links: &mut [Link], excess: &mut [f64], rate: f64) {
    let mut step = |link: &mut Link| {
        let (from, to) = link.ends();
        let (flow, from_excess, to_excess) = (link.flow, excess[from], excess[to]);
        link.carry(flow + rate * (from_excess - to_excess));
        let moved = link.flow - flow;
        (excess[from], excess[to]) = (from_excess - moved, to_excess + moved);
    };
    let stride = links.len() / STREAMS;
    for place in 0..stride {
        (0..STREAMS).for_each(|stream| step(&mut links[stream * stride + place]));
    }
    links[STREAMS * stride..].iter_mut().for_each(step);
}
