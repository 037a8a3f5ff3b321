//! Finds wrong clocks by lining up each sensor's picks with its neighbours' coincident picks.
//! The peak of that cross-correlogram must pass a binomial test, with a Bonferroni correction for lags and
//! sensors.

use rayon::prelude::*;
use sparsense_core::{NeighbourIndex, Progress, Result, Sensors, Time, robust::quantile};
use statrs::distribution::{Binomial, DiscreteCDF};

use super::pick_times::{PickTimes, SIGNIFICANCE};

// These constants were set by hand, and checked on clock errors planted in simulated and recorded picks.
const NEIGHBOURS: usize = 12;
const LEAST_AGREEING: usize = 4;
const MOST_COINCIDENCES: usize = 200;
const LEAST_MATCHES: u32 = 5;
/// A little over an hour, for clocks that miss daylight saving or a neighbouring time zone.
const GREATEST_OFFSET_SECONDS: f64 = 4000.0;
/// The slowest wave that is allowed for, in km/s.
const SLOW_WAVE: f64 = 3.5;
const WINDOW_SECONDS: [f64; 2] = [2.0, 120.0];
const WINDOW_WITHOUT_POSITIONS: f64 = 10.0;
/// The background of a lag is taken from this many steps on each side.
const FLANK_STEPS: usize = 20;
/// Lags within this many steps of zero can be travel time. A step is half a window.
const TRAVEL_STEPS: usize = 4;
const DAY_SECONDS: f64 = 86_400.0;
const SENSORS_PER_TASK: usize = 256;

/// For each sensor, how many seconds its clock is ahead, if it is clearly wrong.
pub(super) fn mistimed(
    by_sensor: &PickTimes<'_>,
    sensors: &Sensors,
    progress: &dyn Progress,
) -> Result<Vec<Option<f64>>> {
    let active: Vec<_> = (0..by_sensor.sensors).filter(|&sensor| by_sensor.count(sensor) > 0).collect();
    let points = sensors.positions().map(|positions| positions.points());
    let index = points
        .as_ref()
        .map(|all| NeighbourIndex::new(&active.iter().map(|&sensor| all[sensor]).collect::<Vec<_>>()));
    // Without positions, a sample of the whole network stands in for everyone's neighbours.
    let sample: Vec<_> = active.iter().copied().step_by(active.len().div_ceil(4 * NEIGHBOURS)).collect();
    let neighbourhood = |sensor: usize| {
        let Some((points, index)) = points.as_ref().zip(index.as_ref()) else {
            return (
                sample.iter().copied().filter(|&other| other != sensor).collect(),
                WINDOW_WITHOUT_POSITIONS,
            );
        };
        let nearest = index.nearest(points[sensor]).map(|(at, distance)| (active[at], distance));
        let (others, distances): (Vec<_>, Vec<_>) =
            nearest.filter(|&(other, _)| other != sensor).take(NEIGHBOURS).unzip();
        (others, (distances.last().unwrap_or(&0.0) / SLOW_WAVE).clamp(WINDOW_SECONDS[0], WINDOW_SECONDS[1]))
    };
    let span = RecordingSpan::of(by_sensor, &active);
    let offset = |sensor: usize| {
        let times = by_sensor.times(sensor);
        span.offset(times).or_else(|| {
            let (others, window) = (times.len() >= LEAST_MATCHES as usize).then(|| neighbourhood(sensor))?;
            lag(times, &coincidences(by_sensor, &others, window), window, SIGNIFICANCE / active.len() as f64)
        })
    };

    progress.begin("checking clocks", by_sensor.sensors as u64);
    let mut offsets = vec![None; by_sensor.sensors];
    offsets.par_chunks_mut(SENSORS_PER_TASK).enumerate().try_for_each(|(task, offsets)| {
        offsets.iter_mut().zip(task * SENSORS_PER_TASK..).for_each(|(slot, sensor)| *slot = offset(sensor));
        progress.advance(offsets.len() as u64)
    })?;
    Ok(offsets)
}

/// The median sensor's first and last pick.
struct RecordingSpan([Time; 2]);

impl RecordingSpan {
    fn of(by_sensor: &PickTimes<'_>, active: &[usize]) -> Self {
        let median = |end: fn(&[Time]) -> Option<&Time>| {
            let mut ends: Vec<_> = active.iter().filter_map(|&sensor| end(by_sensor.times(sensor))).collect();
            **ends.select_nth_unstable(active.len() / 2).1
        };
        Self([median(<[Time]>::first), median(<[Time]>::last)])
    }

    /// For a clock so wrong, such as one that starts at 1970, that none of its picks is near the others'.
    fn offset(&self, times: &[Time]) -> Option<f64> {
        let [start, end] = self.0;
        let distance = times.first()?.since(end).max(start.since(*times.last()?));
        (times.len() >= LEAST_MATCHES as usize && distance > end.since(start).max(DAY_SECONDS))
            .then(|| times[0].since(start))
    }
}

/// The middles of the windows in which the most of these sensors pick.
fn coincidences(by_sensor: &PickTimes<'_>, sensors: &[usize], window: f64) -> Vec<Time> {
    let labelled = sensors
        .iter()
        .zip(0..)
        .flat_map(|(&sensor, label)| by_sensor.times(sensor).iter().map(move |&time| (time, label)));
    let mut picks: Vec<(Time, usize)> = labelled.collect();
    picks.sort_by_key(|&(time, _)| time);
    let mut found: Vec<(usize, Time)> = Vec::new();
    let (mut inside, mut agreeing, mut start) = (vec![0u32; sensors.len()], 0, 0);
    let length = Time(0).plus(window).0;
    for (end, &(time, label)) in picks.iter().enumerate() {
        agreeing += usize::from(inside[label] == 0);
        inside[label] += 1;
        while time.0.saturating_sub(picks[start].0.0) > length {
            inside[picks[start].1] -= 1;
            agreeing -= usize::from(inside[picks[start].1] == 0);
            start += 1;
        }
        if agreeing >= LEAST_AGREEING {
            let coincidence = (agreeing, picks[start.midpoint(end)].0);
            match found.last_mut() {
                Some(last) if coincidence.1.since(last.1) < 2.0 * window => {
                    *last = if agreeing > last.0 { coincidence } else { *last }
                }
                _ => found.push(coincidence),
            }
        }
    }
    found.sort_by_key(|&(agreeing, _)| std::cmp::Reverse(agreeing));
    found.iter().take(MOST_COINCIDENCES).map(|&(_, time)| time).collect()
}

/// The lag at which picks follow the coincidences, if that is not travel time and has less than `chance` of
/// arising by chance.
fn lag(times: &[Time], coincidences: &[Time], window: f64, chance: f64) -> Option<f64> {
    if coincidences.len() < LEAST_MATCHES as usize {
        return None;
    }
    let step = window / 2.0;
    let zero = (GREATEST_OFFSET_SECONDS / step) as usize;
    let lags_from = |coincidence: Time, reach: [f64; 2]| {
        let first = times.partition_point(|time| time.since(coincidence) < reach[0]);
        times[first..].iter().map(move |time| time.since(coincidence)).take_while(move |&lag| lag < reach[1])
    };
    // Entry `i` counts the coincidences that have a pick within one step of lag `(i - zero) * step`.
    let mut matches = vec![0u32; 2 * zero + 2];
    for &coincidence in coincidences {
        let mut uncounted = 0;
        for lag in lags_from(coincidence, [-(zero as f64) * step, zero as f64 * step]) {
            let below = (lag / step + zero as f64) as usize;
            matches[below.max(uncounted)..below + 2].iter_mut().for_each(|count| *count += 1);
            uncounted = below + 2;
        }
    }
    let (peak, &best) = matches.iter().enumerate().max_by_key(|&(_, count)| count)?;
    let mean = |counts: &[u32]| {
        counts.iter().map(|&count| f64::from(count)).sum::<f64>() / counts.len().max(1) as f64
    };
    let before = &matches[peak.saturating_sub(FLANK_STEPS + TRAVEL_STEPS)..peak.saturating_sub(TRAVEL_STEPS)];
    let after = &matches
        [(peak + TRAVEL_STEPS).min(matches.len())..(peak + TRAVEL_STEPS + FLANK_STEPS).min(matches.len())];
    let background = mean(before).max(mean(after)).max(mean(&matches));
    let on_time = f64::from(*matches[zero - 1..=zero + 1].iter().max()?);
    let p_value = Binomial::new(background / coincidences.len() as f64, coincidences.len() as u64)
        .ok()?
        .sf(u64::from(best.checked_sub(1)?));
    let is_clear = best >= LEAST_MATCHES
        && peak.abs_diff(zero) > TRAVEL_STEPS
        && f64::from(best) - background > 2.0 * (on_time - background)
        && p_value * (matches.len() as f64) < chance;
    if !is_clear {
        return None;
    }
    let centre = (peak as f64 - zero as f64) * step;
    quantile(
        coincidences.iter().flat_map(|&coincidence| lags_from(coincidence, [centre - step, centre + step])),
        0.5,
    )
}
