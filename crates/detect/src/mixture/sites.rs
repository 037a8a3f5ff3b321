//! Sorts patches into sites: sets of patches that lie on much the same sensors.
//!
//! Patches on one site are mutually exclusive. Taken as independent, each would count the same readings
//! again, and noise on a crowded site would raise the threshold for all. For the same reason a patch
//! that spans several sites belongs to none, and excludes them all.

use sparsense_core::{SparseRows, order::descending};

// These constants were set by hand, and are tested on simulated events.
/// Stands for the site of a shape that has none.
pub(crate) const SPANNING: u32 = u32::MAX;

/// A patch spans sites if more than this share of it lies on others than its own.
const MOST_OUTSIDE: f64 = 0.3;

/// A patch joins a site if they share this much of the smaller one...
const LEAST_OVERLAP: f64 = 0.5;

/// ...and their sizes differ by no more than this factor.
const WIDEST_RATIO: f64 = 64.0;

/// Only a patch's sensors with at least this share of its largest signal count.
const CORE_SHARE: f64 = 0.3;

/// The site of each patch, numbered from 0. The likeliest patch that fits no site founds the next.
pub(super) fn sites(signals: &SparseRows, weights: &[f64]) -> Vec<u32> {
    let mut sites = vec![0; weights.len()];
    let mut sites_of_sensor = vec![Vec::new(); signals.columns()];
    let mut site_sizes = Vec::new();
    for patch in descending(weights) {
        let least = CORE_SHARE * signals.row(patch).1.iter().fold(0.0, |most, signal| signal.abs().max(most));
        let core: Vec<_> =
            signals.entries(patch).filter(|entry| entry.1.abs() >= least).map(|entry| entry.0).collect();
        let mut met: Vec<u32> = core.iter().flat_map(|&sensor| &sites_of_sensor[sensor]).copied().collect();
        met.sort_unstable();
        let overlap = |meetings: &[u32]| {
            let (shared, own, site): (_, _, f64) =
                (meetings.len() as f64, core.len() as f64, site_sizes[meetings[0] as usize]);
            let fits =
                shared >= LEAST_OVERLAP * own.min(site) && own.max(site) <= WIDEST_RATIO * own.min(site);
            fits.then_some((meetings[0], shared / site.sqrt()))
        };
        sites[patch] = match met.chunk_by(u32::eq).filter_map(overlap).max_by(|a, b| a.1.total_cmp(&b.1)) {
            Some((site, _)) => {
                let is_outside = |&&sensor: &&usize| {
                    let sites: &Vec<u32> = &sites_of_sensor[sensor];
                    !sites.is_empty() && !sites.contains(&site)
                };
                if core.iter().filter(is_outside).count() as f64 > MOST_OUTSIDE * core.len() as f64 {
                    SPANNING
                } else {
                    site
                }
            }
            None => {
                let site = site_sizes.len() as u32;
                core.iter().for_each(|&sensor| sites_of_sensor[sensor].push(site));
                site_sizes.push(core.len() as f64);
                site
            }
        };
    }
    sites
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_and_near_copies_join_their_whole() {
        let patches = [2..3, 0..10, 10..20, 1..11, 12..15, 19..30, 0..20]
            .map(|sensors| sensors.map(|sensor| (sensor, 1.0)));
        let weights = [0.01, 0.3, 0.2, 0.05, 0.02, 0.1, 0.01];
        assert_eq!(sites(&SparseRows::from_rows(30, patches), &weights), [0, 0, 1, 0, 1, 2, SPANNING]);
    }
}
