//! One round of expectation-maximisation: a better law from the events that the last one found.
//!
//! Every estimate is shrunk towards its default, so a few events change little.

use sparsense_core::Phase;

use super::{
    Waves,
    fit::{Arrival, Solution},
    front::{DEPTH, SLOWNESS},
    law::{Law, Normal, P, Response, S, timing_weight},
    places::Places,
};

/// The defaults count as this many events, and as this many picks of each sensor.
const PRIOR_EVENTS: f64 = 3.0;
const PRIOR_PICKS: f64 = 4.0;
const LEAST_JITTER: f64 = 0.04;

/// An event's last fit, with the label of each arrival's pick.
#[derive(Clone, Debug)]
pub(crate) struct Lesson {
    pub solution: Solution,
    pub labels: Vec<Phase>,
}

/// `default` is the untrained law, and `label_shares` each label's share of all picks.
pub(crate) fn learn(waves: &Waves, default: &Law, label_shares: [f64; 3], lessons: &[Lesson]) -> Law {
    let mut law = waves.law.clone();
    let arrivals = || lessons.iter().flat_map(|lesson| &lesson.solution.arrivals);
    for wave in [P, S] {
        law.slowness[wave] = learn_normal(default.slowness[wave], lessons, SLOWNESS + wave, 0.3);
        let of_wave = || arrivals().filter(move |arrival| arrival.wave == wave);
        let (picked, expected) = of_wave().fold((0.0, 0.0), |sums, arrival| {
            (sums.0 + arrival.belief, sums.1 + arrival.chance * arrival.due)
        });
        law.shares[wave] =
            ((picked + PRIOR_PICKS * default.shares[wave]) / (expected + PRIOR_PICKS)).clamp(0.01, 3.0);
        law.labels[wave] = learn_labels(default.labels[wave], label_shares, lessons, wave);
    }
    // The sizes set the overall strength, so only the ratio of the shares is theirs to keep.
    law.shares = law.shares.map(|share| share / law.shares[P].max(law.shares[S]));
    law.depth = learn_normal(default.depth, lessons, DEPTH, 0.3);
    learn_timing(&mut law, arrivals());
    law.responses = learn_responses(&waves.law, waves.terrain.points.len(), arrivals());
    law.sizes.learn(lessons.iter().map(|lesson| &lesson.solution.posterior));
    let place = |lesson: &Lesson| (lesson.solution.front.epicentre(waves), lesson.solution.front.seed.floor);
    law.places =
        Places::learn(&lessons.iter().map(place).collect::<Vec<_>>(), law.jitter[P] / law.slowness[P].mean);
    law
}

/// The prior of one unknown, never narrower than a share `least` of the default's.
fn learn_normal(default: Normal, lessons: &[Lesson], unknown: usize, least: f64) -> Normal {
    let fronts = || lessons.iter().map(|lesson| &lesson.solution.front);
    let events = lessons.len() as f64;
    let mean =
        (fronts().map(|front| front.unknowns[unknown]).sum::<f64>() + 0.3 * default.mean) / (events + 0.3);
    let scatter: f64 = fronts()
        .map(|front| (front.unknowns[unknown] - mean).powi(2) + front.covariance[unknown][unknown])
        .sum();
    let deviation = ((scatter + PRIOR_EVENTS * default.deviation.powi(2)) / (events + PRIOR_EVENTS)).sqrt();
    Normal { mean, deviation: deviation.max(least * default.deviation) }
}

fn learn_labels(default: [f64; 3], label_shares: [f64; 3], lessons: &[Lesson], wave: usize) -> [f64; 3] {
    let mut counts = [0, 1, 2].map(|label| 5.0 * PRIOR_PICKS * default[label] * label_shares[label]);
    for (arrival, &label) in
        lessons.iter().flat_map(|lesson| lesson.solution.arrivals.iter().zip(&lesson.labels))
    {
        counts[label as usize] += if arrival.wave == wave { arrival.belief } else { 0.0 };
    }
    let total: f64 = counts.iter().sum();
    let ratio = |label: usize| (counts[label] / total / label_shares[label]).clamp(0.02, 20.0);
    [0, 1, 2].map(|label| if label_shares[label] > 0.0 { ratio(label) } else { 1.0 })
}

/// Scales each source of timing error by how well it predicts the errors that it dominates.
fn learn_timing<'a>(law: &mut Law, arrivals: impl Iterator<Item = &'a Arrival>) {
    // Fitting a source takes up some of its picks' errors.
    const OVERFIT: f64 = 1.25;
    let mut sums = [(5.0 * PRIOR_PICKS, 5.0 * PRIOR_PICKS); 3];
    for arrival in arrivals.filter(|arrival| arrival.belief > 0.0) {
        let variance = law.variance(arrival.wave, arrival.travel);
        let surprise = OVERFIT * arrival.error.powi(2) * timing_weight(arrival.error, variance);
        let near = law.jitter[arrival.wave].powi(2) / variance;
        for (part, share) in [(arrival.wave, near), (2, 1.0 - near)] {
            sums[part] =
                (sums[part].0 + arrival.belief * share * surprise, sums[part].1 + arrival.belief * share);
        }
    }
    let scales = sums.map(|(surprise, weight)| (surprise / weight).powf(0.7));
    law.jitter = [P, S].map(|wave| (law.jitter[wave] * scales[wave]).max(LEAST_JITTER));
    law.path_error = (law.path_error * scales[2]).clamp(0.002, 0.1);
}

fn learn_responses<'a>(
    law: &Law,
    sensors: usize,
    arrivals: impl Iterator<Item = &'a Arrival>,
) -> Vec<Response> {
    #[derive(Clone, Copy, Default)]
    struct Sums {
        picked: f64,
        expected: f64,
        weight: f64,
        lateness: f64,
    }
    let mut sums = vec![[Sums::default(); 2]; sensors];
    for arrival in arrivals {
        let (sensor, wave) = (arrival.sensor as usize, arrival.wave);
        let weight = arrival.belief * timing_weight(arrival.error, law.variance(wave, arrival.travel));
        let sums = &mut sums[sensor][wave];
        sums.picked += arrival.belief;
        sums.expected += arrival.chance * arrival.due * law.shares[wave];
        sums.weight += weight;
        sums.lateness += weight * (arrival.error + f64::from(law.response(sensor).delay[wave]));
    }
    let response = |sums: &[Sums; 2]| Response {
        gain: sums.map(|sums| {
            ((sums.picked + PRIOR_PICKS) / (sums.expected + PRIOR_PICKS)).clamp(0.02, 8.0) as f32
        }),
        delay: [P, S].map(|wave| {
            (sums[wave].lateness / (sums[wave].weight + PRIOR_PICKS / law.jitter[wave].powi(2))) as f32
        }),
    };
    sums.iter().map(response).collect()
}
