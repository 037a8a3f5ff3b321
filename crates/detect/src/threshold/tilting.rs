//! Importance sampling from tilted noise, aimed by the cross-entropy method (Rubinstein, 1997).
//!
//! Short pilot rounds walk the aim out to the threshold. The threshold itself comes from fresh draws.

use std::ops::Range;

use ndarray::Array2;
use rand::RngExt;
use rayon::prelude::*;
use sparsense_core::{
    Detector, Result, Seed,
    tail::{RUNS, WeightedScore},
};

use super::{
    Calibration, Sampling, Threshold,
    patches::PatchProposal,
    proposal::{Aim, Proposal, Terms},
    tail,
};
use crate::batch::{LANES, LaneBlock};

// These constants were set by hand. They affect the cost and the standard error, which is measured.
/// A pilot round has as many draws within these limits as its multiplications allow.
const PILOT_DRAWS: (usize, usize) = (128, 512);
const PILOT_WORK: usize = 500_000_000;
const MOST_PILOTS: usize = 16;

/// The final draws double from the first of these to the last, until the error is small enough.
const FINAL_DRAWS: [usize; 8] = [1 << 10, 1 << 11, 1 << 12, 1 << 13, 1 << 14, 1 << 15, 1 << 16, 1 << 17];

/// Relative standard errors: the one aimed for, and the worst that is trusted.
const GOOD_ERROR: f64 = 0.05;
const WORST_ERROR: f64 = 0.2;

/// Past this many draws or multiplications, any trusted error will do.
const USUAL_DRAWS: usize = 1 << 15;
const WORK_BUDGET: u64 = 5_000_000_000;

/// A second aim falls short by this factor, so that the scores just under the threshold are drawn too.
const SHORT_REACH: f64 = 0.85;

/// For the product form, this share of draws is tilted towards several patches at once.
const PATCHES_SHARE: f64 = 0.6;

/// A draw, with the largest of the detector's terms on it.
type DrawWithPeak = (WeightedScore, f64);

/// `None` if the tilts do not find the ways in which noise reaches the threshold.
pub(super) fn threshold(
    detector: &dyn Detector,
    terms: &Terms<'_>,
    patches: Option<&PatchProposal<'_>>,
    ceiling: f64,
    calibration: &Calibration<'_>,
) -> crate::Result<Option<Threshold>> {
    let Calibration { noise, budget, seed, progress } = *calibration;
    let read_off = |peaked: &[DrawWithPeak]| {
        let share = RUNS as f64 / peaked.len() as f64;
        let mut draws: Vec<_> =
            peaked.iter().map(|(draw, _)| WeightedScore { weight: draw.weight * share, ..*draw }).collect();
        let found = tail::threshold(&mut draws, budget, Sampling::Tilting);
        let held_up = tail::held_up_by_one_draw(&draws, &found);
        (found, if held_up { f64::INFINITY } else { found.relative_error(ceiling) }, draws)
    };
    let sampler = Sampler { detector, terms, patches, calibration };
    let steps = (MOST_PILOTS + FINAL_DRAWS.len()) as u64;
    progress.begin("setting the threshold", steps);
    let mut done = 0;

    let mut proposal = Proposal::new(
        terms,
        noise,
        &[Aim::Deviations(0.0), Aim::Deviations((-2.0 * budget.get().ln()).sqrt())],
    );
    let mut settled_rounds = 0;
    let pilot_draws = (PILOT_WORK / terms.weights.stored().max(1))
        .clamp(PILOT_DRAWS.0, PILOT_DRAWS.1)
        .next_multiple_of(LANES);
    for round in 0..MOST_PILOTS {
        let trials = round * pilot_draws..(round + 1) * pilot_draws;
        let pilot = sampler.draw(&proposal, trials, seed.derive("pilot"))?;
        let (found, ..) = read_off(&pilot);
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
        draws.extend(sampler.draw(&proposal, draws.len()..count, seed)?);
        let (found, error, sorted) = read_off(&draws);
        trusted = (error <= WORST_ERROR).then(|| tail::reachable(found, &sorted));
        progress.advance(1)?;
        done += 1;
        let spent = count >= USUAL_DRAWS || 2 * count as u64 * terms.weights.stored() as u64 > WORK_BUDGET;
        if spent && trusted.is_some() || error <= GOOD_ERROR && count > FINAL_DRAWS[1] {
            break;
        }
    }
    progress.advance(steps - done)?;
    trusted.transpose()
}

struct Sampler<'a> {
    detector: &'a dyn Detector,
    terms: &'a Terms<'a>,
    patches: Option<&'a PatchProposal<'a>>,
    calibration: &'a Calibration<'a>,
}

impl Sampler<'_> {
    fn draw(&self, proposal: &Proposal<'_>, trials: Range<usize>, seed: Seed) -> Result<Vec<DrawWithPeak>> {
        let room = || (Array2::zeros((LANES, self.terms.weights.columns())), LaneBlock::default());
        let block =
            |(readings, lanes): &mut _, first| self.draw_block(proposal, first, seed, readings, lanes);
        let blocks = trials.into_par_iter().step_by(LANES).map_init(room, block);
        Ok(blocks.collect::<Result<Vec<_>>>()?.concat())
    }

    fn draw_block(
        &self,
        proposal: &Proposal<'_>,
        first: usize,
        seed: Seed,
        readings: &mut Array2<f64>,
        lanes: &mut LaneBlock,
    ) -> Result<Vec<DrawWithPeak>> {
        self.calibration.progress.advance(0)?;
        readings.fill(0.0);
        for (mut row, trial) in readings.outer_iter_mut().zip(first..) {
            let (row, rng) =
                (row.as_slice_mut().expect("rows are contiguous"), &mut seed.trial(trial as u64));
            self.calibration.noise.corrupt(row, rng);
            match self.patches {
                Some(patches) if rng.random_bool(PATCHES_SHARE) => patches.tilt(row, rng),
                _ => proposal.tilt(row, rng),
            }
        }
        lanes.load(readings.view());
        let patch_ratios: Option<Vec<_>> = self
            .patches
            .map(|patches| lanes.project(&patches.weights).map(|own| patches.ratio(own)).collect());
        let mut exponents = Vec::new();
        let weigh = |(lane, responses): (usize, &[f64])| {
            let single = proposal.ratio(responses, &mut exponents);
            let ratio = (patch_ratios.as_ref())
                .map_or(single, |ratios| (1.0 - PATCHES_SHARE) * single + PATCHES_SHARE * ratios[lane]);
            let (score, run) = (self.detector.reduce(responses)?, (first + lane) % RUNS);
            Ok((WeightedScore { score, weight: ratio.recip(), run }, self.terms.peak(responses)))
        };
        lanes.project(self.terms.weights).enumerate().map(weigh).collect()
    }
}

/// Where to aim next, and whether enough of these draws were alarms to tell.
fn aims(mut draws: Vec<DrawWithPeak>, found: &Threshold) -> ([Aim; 2], bool) {
    const ALARMS_ONE_IN: usize = 20;
    const LEADERS: usize = 5;

    let enough = draws.len() / ALARMS_ONE_IN;
    draws.sort_by(|a, b| b.0.score.total_cmp(&a.0.score));
    let alarms = draws.partition_point(|(draw, _)| found.alarms(draw.score));
    draws.truncate(if alarms == 0 { LEADERS } else { alarms });
    draws.sort_by(|a, b| a.1.total_cmp(&b.1));
    let weight = |draw: &WeightedScore| if alarms == 0 { 1.0 } else { draw.weight };
    let total: f64 = draws.iter().map(|(draw, _)| weight(draw)).sum();
    let quantile = |share: f64| {
        let mut left = share * total;
        let found = draws.iter().find(|(draw, _)| {
            left -= weight(draw);
            left <= 0.0
        });
        found.unwrap_or(&draws[0]).1
    };
    let aims = [
        Aim::Peak { peak: quantile(0.2), reach: SHORT_REACH },
        Aim::Peak { peak: quantile(0.6), reach: 1.0 },
    ];
    (aims, alarms >= enough)
}
