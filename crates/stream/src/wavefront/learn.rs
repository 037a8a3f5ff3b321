//! One round of expectation-maximisation (Dempster, Laird and Rubin, 1977): a better propagation model and
//! station corrections from the events that the last round found.
//!
//! Each estimate is shrunk towards its default, as `(sum + k default) / (count + k)`, so a few events change
//! little.

use sparsense_core::Phase;

use super::{
    WaveTables,
    epicentres::EpicentreDensity,
    fit::{Arrival, Solution},
    front::{DEPTH, SLOWNESS},
    propagation::{NormalPrior, P, Propagation, S, StationCorrection, timing_weight},
};

/// The defaults count as this many events, and as this many picks of each sensor.
const PRIOR_EVENTS: f64 = 3.0;
const PRIOR_PICKS: f64 = 4.0;
const LEAST_PICK_ERROR: f64 = 0.04;

/// An event's last fit, with the label of each arrival's pick.
#[derive(Clone, Debug)]
pub(crate) struct TrainingEvent {
    pub solution: Solution,
    pub labels: Vec<Phase>,
}

/// `default` is the untrained propagation model, and `label_shares` each label's share of all picks.
pub(crate) fn learn(
    waves: &WaveTables,
    default: &Propagation,
    label_shares: [f64; 3],
    events: &[TrainingEvent],
) -> Propagation {
    let mut model = waves.model.clone();
    let arrivals = || events.iter().flat_map(|event| &event.solution.arrivals);
    for wave in [P, S] {
        model.slowness[wave] = learn_normal(default.slowness[wave], events, SLOWNESS + wave, 0.3);
        let of_wave = || arrivals().filter(move |arrival| arrival.wave == wave);
        let (picked, expected) = of_wave().fold((0.0, 0.0), |sums, arrival| {
            (sums.0 + arrival.probability, sums.1 + arrival.chance * arrival.due)
        });
        model.shares[wave] =
            ((picked + PRIOR_PICKS * default.shares[wave]) / (expected + PRIOR_PICKS)).clamp(0.01, 3.0);
        model.labels[wave] = learn_labels(default.labels[wave], label_shares, events, wave);
    }
    // The sizes set the overall strength, so only the ratio of the shares is theirs to keep.
    model.shares = model.shares.map(|share| share / model.shares[P].max(model.shares[S]));
    model.depth = learn_normal(default.depth, events, DEPTH, 0.3);
    learn_timing(&mut model, arrivals());
    model.corrections = learn_corrections(&waves.model, waves.geometry.points.len(), arrivals());
    model.sizes.learn(events.iter().map(|event| &event.solution.posterior));
    let place =
        |event: &TrainingEvent| (event.solution.front.epicentre(waves), event.solution.front.trial.floor);
    model.epicentres = EpicentreDensity::learn(
        &events.iter().map(place).collect::<Vec<_>>(),
        model.pick_error[P] / model.slowness[P].mean,
    );
    model
}

/// The prior of one unknown, never narrower than a share `least` of the default's.
fn learn_normal(default: NormalPrior, events: &[TrainingEvent], unknown: usize, least: f64) -> NormalPrior {
    let fronts = || events.iter().map(|event| &event.solution.front);
    let count = events.len() as f64;
    let mean =
        (fronts().map(|front| front.unknowns[unknown]).sum::<f64>() + 0.3 * default.mean) / (count + 0.3);
    let scatter: f64 = fronts()
        .map(|front| (front.unknowns[unknown] - mean).powi(2) + front.covariance[unknown][unknown])
        .sum();
    let deviation = ((scatter + PRIOR_EVENTS * default.deviation.powi(2)) / (count + PRIOR_EVENTS)).sqrt();
    NormalPrior { mean, deviation: deviation.max(least * default.deviation) }
}

fn learn_labels(
    default: [f64; 3],
    label_shares: [f64; 3],
    events: &[TrainingEvent],
    wave: usize,
) -> [f64; 3] {
    let mut counts = [0, 1, 2].map(|label| 5.0 * PRIOR_PICKS * default[label] * label_shares[label]);
    for (arrival, &label) in events.iter().flat_map(|event| event.solution.arrivals.iter().zip(&event.labels))
    {
        counts[label as usize] += if arrival.wave == wave { arrival.probability } else { 0.0 };
    }
    let total: f64 = counts.iter().sum();
    let ratio = |label: usize| (counts[label] / total / label_shares[label]).clamp(0.02, 20.0);
    [0, 1, 2].map(|label| if label_shares[label] > 0.0 { ratio(label) } else { 1.0 })
}

/// Scales each source of timing error by how well it predicts the errors that it dominates.
fn learn_timing<'a>(model: &mut Propagation, arrivals: impl Iterator<Item = &'a Arrival>) {
    // Fitting a source takes up some of its picks' errors.
    const OVERFIT: f64 = 1.25;
    let mut sums = [(5.0 * PRIOR_PICKS, 5.0 * PRIOR_PICKS); 3];
    for arrival in arrivals.filter(|arrival| arrival.probability > 0.0) {
        let variance = model.variance(arrival.wave, arrival.travel);
        let squared_residual = OVERFIT * arrival.error.powi(2) * timing_weight(arrival.error, variance);
        let near = model.pick_error[arrival.wave].powi(2) / variance;
        for (part, share) in [(arrival.wave, near), (2, 1.0 - near)] {
            sums[part] = (
                sums[part].0 + arrival.probability * share * squared_residual,
                sums[part].1 + arrival.probability * share,
            );
        }
    }
    let scales = sums.map(|(squared_residual, weight)| (squared_residual / weight).powf(0.7));
    model.pick_error = [P, S].map(|wave| (model.pick_error[wave] * scales[wave]).max(LEAST_PICK_ERROR));
    model.path_error = (model.path_error * scales[2]).clamp(0.002, 0.1);
}

fn learn_corrections<'a>(
    model: &Propagation,
    sensors: usize,
    arrivals: impl Iterator<Item = &'a Arrival>,
) -> Vec<StationCorrection> {
    #[derive(Clone, Copy, Default)]
    struct StationSums {
        picked: f64,
        expected: f64,
        weight: f64,
        residual: f64,
    }
    let mut sums = vec![[StationSums::default(); 2]; sensors];
    for arrival in arrivals {
        let (sensor, wave) = (arrival.sensor as usize, arrival.wave);
        let weight = arrival.probability * timing_weight(arrival.error, model.variance(wave, arrival.travel));
        let sums = &mut sums[sensor][wave];
        sums.picked += arrival.probability;
        sums.expected += arrival.chance * arrival.due * model.shares[wave];
        sums.weight += weight;
        sums.residual += weight * (arrival.error + f64::from(model.correction(sensor).delay[wave]));
    }
    let correction = |sums: &[StationSums; 2]| StationCorrection {
        gain: sums.map(|sums| {
            ((sums.picked + PRIOR_PICKS) / (sums.expected + PRIOR_PICKS)).clamp(0.02, 8.0) as f32
        }),
        delay: [P, S].map(|wave| {
            (sums[wave].residual / (sums[wave].weight + PRIOR_PICKS / model.pick_error[wave].powi(2))) as f32
        }),
    };
    sums.iter().map(correction).collect()
}
