//! The stretches of time that are searched.

use std::ops::Range;

/// Every duration is tried at every start for as long as intervals times sensors stay below this.
const DENSE_BUDGET: usize = 800_000;
/// Durations up to this are tried at every start, whatever the table's size.
const ALWAYS_DENSE: usize = 4;
/// Irregular shapes, which cost more, see every interval while intervals times sensors stay below this.
const IRREGULAR_BUDGET: usize = 50_000;

/// A run of periods.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Interval {
    pub periods: Range<usize>,
    /// Whether the costly shapes are searched here too.
    pub thorough: bool,
}

/// All intervals of a small table. In a large one, long durations and their starts go in steps of
/// at most a quarter of the duration, so the count grows in proportion to the periods.
pub(crate) fn intervals(periods: usize, sensors: usize, longest: usize, latest: bool) -> Vec<Interval> {
    let starts = if latest { 1 } else { periods };
    let dense = (DENSE_BUDGET / (starts * sensors)).max(ALWAYS_DENSE);
    let stride = |duration: usize| if duration <= dense { 1 } else { (1 << duration.ilog2()) / 4 };
    let mut found = Vec::new();
    for duration in (1..=longest).filter(|&duration| duration % stride(duration) == 0 || duration == longest)
    {
        let gaps = (0..=periods - duration).step_by(stride(duration)).take(starts);
        found.extend(gaps.map(|gap| Interval {
            periods: periods - gap - duration..periods - gap,
            thorough: duration == longest && gap == 0
                || duration.is_power_of_two() && gap % duration.div_ceil(2) == 0,
        }));
    }
    if found.len() * sensors <= IRREGULAR_BUDGET {
        found.iter_mut().for_each(|interval| interval.thorough = true);
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_tables_get_every_interval_and_large_ones_a_linear_number() {
        assert_eq!(intervals(10, 50, 10, false).len(), 55);
        assert!(intervals(10_000, 1000, 5000, false).len() < 15 * 10_000);
    }

    #[test]
    fn the_latest_intervals_all_reach_the_last_period() {
        let found = intervals(30, 50, 15, true);
        assert_eq!(found.len(), 15);
        assert!(found.iter().all(|interval| interval.periods.end == 30));
    }
}
