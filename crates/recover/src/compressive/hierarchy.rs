//! Top-down searches of a hierarchy of blocks (after Krishnamurthy, Sharpnack and Singh, 2013).
//!
//! Both do well if the pattern splits few blocks at each level. A pattern with a small cut does that in the
//! dendrogram of a spanning tree's wavelets.

use std::collections::VecDeque;

use sparsense_core::{Dendrogram, Error as CoreError, Positive};

use super::{Meter, halving::highest};
use crate::Result;

// The numbers of passes are ours, not the paper's, and were checked on simulated paths.
/// The exact search plans for this many passes over all sensors, times `log2(2 cut)`.
const EXACT_PASSES: f64 = 3.0;
/// The approximate search plans for this many passes over all sensors.
const APPROXIMATE_PASSES: f64 = 12.0;

/// Finds the sensors at `level`, ascending, given that at most `cut` edges of the tree leave them.
///
/// A block that reads as full is accepted, one that reads as empty is dropped, and any other is split. The
/// search stops before it would overspend. With `α = m / (3 n log2(2 cut))` and a hierarchy of height `H`, it
/// is exact with probability `1 - δ` once `level / deviation ≥ sqrt(8 ln((2 cut H + 1) / δ) / α)`.
pub fn exact_search(
    meter: &mut Meter<'_>,
    hierarchy: &Dendrogram,
    level: Positive,
    cut: usize,
) -> Result<Vec<usize>> {
    CoreError::check_range(cut > 0, "cut", "at least 1", 0.0)?;
    let passes = EXACT_PASSES * (2.0 * cut as f64).log2();
    let each = meter.allowance(hierarchy.sensors())? / (passes * hierarchy.sensors() as f64);
    let one_sensor = level.get() * each.sqrt();
    let (mut waiting, mut found) = (VecDeque::from([hierarchy.root()]), Vec::new());
    while let Some(block) = waiting.pop_front() {
        let size = hierarchy.size(block) as f64;
        if each * size > meter.left() {
            break;
        }
        let members = hierarchy.members(block);
        let active = meter.sum(&members, each * size)? / one_sensor;
        if active >= size - 0.5 {
            found.extend(members);
        } else if active >= 0.5 {
            waiting.extend(hierarchy.children(block).into_iter().flatten());
        }
    }
    found.sort_unstable();
    Ok(found)
}

/// Finds most of the active sensors, ascending, knowing only the deviation of the noise.
///
/// Up to half the energy prunes the blocks that read as empty. The rest measures the groups of sensors that
/// share a deepest surviving block, and the result is the union of groups with the most significant sum.
pub fn approximate_search(
    meter: &mut Meter<'_>,
    hierarchy: &Dendrogram,
    deviation: Positive,
) -> Result<Vec<usize>> {
    let groups = surviving_groups(meter, hierarchy, deviation.get())?;
    let energy = meter.left() / groups.len() as f64;
    let measured =
        groups.into_iter().map(|group| Ok((meter.sum(&group, energy)? / (group.len() as f64).sqrt(), group)));
    let mut groups = measured.collect::<Result<Vec<_>>>()?;
    groups.sort_by(|a, b| b.0.total_cmp(&a.0));
    let (mut sum, mut size) = (0.0, 0.0);
    let last = highest(groups.iter().map(|(mean, group)| {
        sum += mean * group.len() as f64;
        size += group.len() as f64;
        sum / size.sqrt()
    }));
    let mut found: Vec<usize> = groups.into_iter().take(last + 1).flat_map(|(_, group)| group).collect();
    found.sort_unstable();
    Ok(found)
}

fn surviving_groups(
    meter: &mut Meter<'_>,
    hierarchy: &Dendrogram,
    deviation: f64,
) -> Result<Vec<Vec<usize>>> {
    let energy = meter.allowance(hierarchy.sensors())?;
    let each = energy / (APPROXIMATE_PASSES * hierarchy.sensors() as f64);
    let (mut waiting, mut deepest) = (VecDeque::from([hierarchy.root()]), vec![None; hierarchy.sensors()]);
    while let Some(block) = waiting.pop_front() {
        let members = hierarchy.members(block);
        let cost = each * members.len() as f64;
        let affordable = meter.left() - cost >= energy / 2.0;
        if affordable && meter.sum(&members, cost)? < deviation / 2.0 {
            continue;
        }
        members.into_iter().for_each(|sensor| deepest[sensor] = Some(block));
        waiting.extend(hierarchy.children(block).filter(|_| affordable).into_iter().flatten());
    }
    let mut kept: Vec<usize> = (0..deepest.len()).filter(|&sensor| deepest[sensor].is_some()).collect();
    kept.sort_by_key(|&sensor| deepest[sensor]);
    Ok(kept.chunk_by(|&a, &b| deepest[a] == deepest[b]).map(<[usize]>::to_vec).collect())
}
