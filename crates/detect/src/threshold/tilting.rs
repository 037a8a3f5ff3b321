//! Importance sampling from tilted noise, aimed by the cross-entropy method.
//!
//! Short pilot rounds walk the aim out to the threshold. The threshold itself comes from fresh draws.

use std::ops::Range;

use ndarray::Array2;
use rayon::prelude::*;
use sparsense_core::{Detector, Result, Seed};

use super::{
    Calibration, Sampling, Threshold,
    proposal::{Aim, Proposal, Terms},
    tail::{self, Draw, RUNS},
};
use crate::batch::{LANES, project_in_lanes};

const PILOT_DRAWS: usize = 512;
const MOST_PILOTS: usize = 16;

/// The final draws double from the first of these to the last, until the error is small enough.
const FINAL_DRAWS: [usize; 6] = [1024, 2048, 4096, 8192, 16_384, 32_768];

/// Relative standard errors: the one aimed for, and the worst that is trusted.
const GOOD_ERROR: f64 = 0.04;
const WORST_ERROR: f64 = 0.12;

/// Past this many multiplications, any trusted error will do.
const WORK_BUDGET: usize = 20_000_000_000;

/// A second aim falls short by this factor, so that the scores just under the threshold are drawn too.
const SHORT_REACH: f64 = 0.85;

/// A draw, with the largest of the detector's terms on it.
type Peaked = (Draw, f64);

/// `None` if tilts of single terms do not find the ways in which noise reaches the threshold.
pub(super) fn threshold(
    detector: &dyn Detector,
    terms: &Terms<'_>,
    ceiling: f64,
    calibration: &Calibration<'_>,
) -> Result<Option<Threshold>> {
    let Calibration { noise, budget, seed, progress } = *calibration;
    let read_off = |peaked: &[Peaked]| {
        let share = RUNS as f64 / peaked.len() as f64;
        let mut draws: Vec<_> =
            peaked.iter().map(|(draw, _)| Draw { weight: draw.weight * share, ..*draw }).collect();
        tail::threshold(&mut draws, budget, Sampling::Tilting)
    };
    let steps = (MOST_PILOTS + FINAL_DRAWS.len()) as u64;
    progress.begin("setting the threshold", steps);
    let mut done = 0;

    let mut proposal = Proposal::new(terms, noise, &[Aim { peak: f64::NEG_INFINITY, reach: 1.0 }]);
    let mut settled_rounds = 0;
    for round in 0..MOST_PILOTS {
        let trials = round * PILOT_DRAWS..(round + 1) * PILOT_DRAWS;
        let pilot = draw(detector, terms, &proposal, trials, seed.derive("pilot"), calibration)?;
        let found = read_off(&pilot);
        let (aims, reached) = aims(pilot, &found);
        proposal = Proposal::new(terms, noise, &aims);
        progress.advance(1)?;
        done += 1;
        settled_rounds += usize::from(reached || found.level >= ceiling);
        if settled_rounds == 2 {
            break;
        }
    }

    let (mut draws, mut trusted) = (Vec::new(), None);
    for count in FINAL_DRAWS {
        draws.extend(draw(detector, terms, &proposal, draws.len()..count, seed, calibration)?);
        let found = read_off(&draws);
        let error = found.relative_error(ceiling);
        trusted = (error <= WORST_ERROR).then_some(found);
        progress.advance(1)?;
        done += 1;
        let spent = 2 * count * terms.weights.stored() > WORK_BUDGET;
        if spent && trusted.is_some() || error <= GOOD_ERROR && count > FINAL_DRAWS[1] {
            break;
        }
    }
    progress.advance(steps - done)?;
    Ok(trusted)
}

fn draw(
    detector: &dyn Detector,
    terms: &Terms<'_>,
    proposal: &Proposal<'_>,
    trials: Range<usize>,
    seed: Seed,
    calibration: &Calibration<'_>,
) -> Result<Vec<Peaked>> {
    let block = |first: usize| {
        calibration.progress.advance(0)?;
        let mut readings = Array2::zeros((LANES, terms.weights.columns()));
        for (mut row, trial) in readings.outer_iter_mut().zip(first..) {
            proposal.draw(row.as_slice_mut().expect("rows are contiguous"), &mut seed.trial(trial as u64));
        }
        let weigh = |(responses, trial): (&[f64], usize)| {
            let draw = Draw {
                score: detector.reduce(responses)?,
                weight: proposal.weight(responses),
                run: trial % RUNS,
            };
            Ok((draw, terms.peak(responses)))
        };
        let responses = project_in_lanes(terms.weights, readings.view());
        responses.chunks_exact(terms.weights.rows()).zip(first..).map(weigh).collect::<Result<Vec<_>>>()
    };
    Ok(trials.into_par_iter().step_by(LANES).map(block).collect::<Result<Vec<_>>>()?.concat())
}

/// Where to aim next, and whether enough of these draws were alarms to tell.
fn aims(mut draws: Vec<Peaked>, found: &Threshold) -> ([Aim; 2], bool) {
    const FEWEST_ALARMS: usize = PILOT_DRAWS / 20;
    const LEADERS: usize = PILOT_DRAWS / 100;

    draws.sort_by(|a, b| b.0.score.total_cmp(&a.0.score));
    let alarms = draws.partition_point(|(draw, _)| found.alarms(draw.score));
    draws.truncate(if alarms == 0 { LEADERS } else { alarms });
    draws.sort_by(|a, b| a.1.total_cmp(&b.1));
    let weight = |draw: &Draw| if alarms == 0 { 1.0 } else { draw.weight };
    let total: f64 = draws.iter().map(|(draw, _)| weight(draw)).sum();
    let quantile = |share: f64| {
        let mut left = share * total;
        let found = draws.iter().find(|(draw, _)| {
            left -= weight(draw);
            left <= 0.0
        });
        found.unwrap_or(&draws[0]).1
    };
    let aims = [Aim { peak: quantile(0.2), reach: SHORT_REACH }, Aim { peak: quantile(0.6), reach: 1.0 }];
    (aims, alarms >= FEWEST_ALARMS)
}
