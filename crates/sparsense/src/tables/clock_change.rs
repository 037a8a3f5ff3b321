//! The hour that local clocks show twice when daylight saving ends.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;
use sparsense_core::{Moment, Progress, Time};
use sparsense_io::LongRow;

/// Every zone that puts its clocks back repeats one of these hours of the day.
const NIGHT: [i64; 5] = [23, 0, 1, 2, 3];
/// No zone does so twice within this many hours.
const SEASON: i64 = 90 * 24;
const HOUR: i64 = 3600 * Time::PER_SECOND;

/// Leaves out the second pass through such an hour. That keeps the daily cycle in step with the clock.
///
/// It is an hour of the night in which most rows come twice, in a table whose other nights are not like that.
pub(super) fn drop_repeated_hours(rows: &mut Vec<LongRow>, progress: &dyn Progress) {
    // Where each row is one case, two in one hour are just two cases.
    if rows.iter().all(|row| row.value == 1.0) {
        return;
    }
    let time_of = |row: &LongRow| if let Some(Moment::Time(time)) = row.moment { Some(time) } else { None };
    let hours: FxHashSet<_> = rows.iter().filter_map(|row| Some(time_of(row)?.0.div_euclid(HOUR))).collect();
    let is_hourly = |hour: i64| hours.contains(&(hour - 1)) || hours.contains(&(hour + 1));
    // For each hour, how many rows it has, and which of them repeat an earlier one.
    let (mut seen, mut nights) = (FxHashSet::default(), BTreeMap::<i64, (usize, Vec<usize>)>::new());
    for (index, row, time) in
        rows.iter().enumerate().filter_map(|(index, row)| Some((index, row, time_of(row)?)))
    {
        let hour = time.0.div_euclid(HOUR);
        if NIGHT.contains(&hour.rem_euclid(24)) && is_hourly(hour) {
            let (count, repeats) = nights.entry(hour).or_default();
            *count += 1;
            repeats.extend((!seen.insert((row.sensor, row.stratum, time))).then_some(index));
        }
    }
    let mut dropped = FxHashSet::<usize>::default();
    for (&hour, (count, repeats)) in &nights {
        let mut others = nights.range(hour - SEASON..hour + SEASON).filter(|(other, _)| **other != hour);
        if (2 * repeats.len()..=3 * repeats.len()).contains(count)
            && others.all(|(_, (_, theirs))| 2 * theirs.len() < repeats.len())
        {
            progress.remark(&format!(
                "the hour from {} comes twice, as when daylight saving ends; its second {} rows are left out. Times with a zone would keep them",
                Time(hour * HOUR),
                repeats.len()
            ));
            dropped.extend(repeats);
        }
    }
    let mut indices = 0..;
    rows.retain(|_| indices.next().is_some_and(|index| !dropped.contains(&index)));
}
