//! One round of expectation-maximisation (Dempster, Laird and Rubin, 1977): a better propagation model from the
//! events that the last round fitted, each weighed by its probability of being a quake.
//!
//! Each estimate is shrunk towards the value before, as `(sum + k before) / (count + k)`, so a few events change
//! little.

use nalgebra::{Matrix3, Matrix6, Matrix6x3, Vector3};
use sparsense_core::robust::quantile;

use super::{
    Waves,
    depths::{DepthPrior, UNSEEN_SHARE},
    fit::{FittedArrival, Solution},
    front::{DEPTH, Ray, SLOWNESS, Shape, Unknowns},
    gather::Gather,
    labels::{LABELS, LabelRatios},
    propagation::{Coda, P, Propagation, S, StationCorrection},
    timing::timing_weight,
    waves::CROSSOVER_KM,
};

/// The values before count as this many events, and as this many picks of each sensor.
const PRIOR_EVENTS: f64 = 1.0;
const PRIOR_PICKS: f64 = 4.0;

/// A fitted event and its probability of being a quake.
#[derive(Clone, Debug)]
pub(crate) struct TrainingEvent {
    pub gather: Gather,
    pub solution: Solution,
    pub weight: f64,
}

impl TrainingEvent {
    /// Its arrivals that may have been picked, with their rays.
    fn rays<'a>(&'a self, waves: &'a Waves) -> impl Iterator<Item = (&'a FittedArrival, Ray)> {
        let unknowns = self.solution.front.unknowns.into();
        self.solution.arrivals.iter().filter(|arrival| arrival.probability > 0.02).map(move |arrival| {
            let station = &self.gather.stations[arrival.station];
            (arrival, Shape::Point.ray(waves, &unknowns, station.offsets, station.depth))
        })
    }
}

/// The weighted mean of some values, as if `prior` had been seen `count` times.
fn shrunk(prior: f64, count: f64, values: impl Iterator<Item = (f64, f64)>) -> f64 {
    let (sum, total) = values
        .fold((count * prior, count), |sums, (weight, value)| (sums.0 + weight * value, sums.1 + weight));
    sum / total
}

/// All but what is particular to stations and places. `label_shares` is each label's share of all picks.
pub(crate) fn learn_waves(
    waves: &Waves,
    label_shares: &[f64; LABELS],
    events: &[TrainingEvent],
) -> Propagation {
    let mut model = waves.model.clone();
    let (mut picked, mut expected, mut labels) = ([0.0; 2], [0.0; 2], [[0.0; LABELS]; 2]);
    for event in events {
        for arrival in &event.solution.arrivals {
            picked[arrival.wave] += event.weight * arrival.probability;
            expected[arrival.wave] += event.weight * arrival.chance;
            if arrival.probability > 0.0 {
                labels[arrival.wave][usize::from(event.gather.picks[arrival.pick].label)] +=
                    event.weight * arrival.probability;
            }
        }
    }
    let shares =
        [P, S].map(|wave| (picked[wave] + PRIOR_PICKS * model.shares[wave]) / (expected[wave] + PRIOR_PICKS));
    // The sizes set the overall strength, so only the ratio of the shares is theirs to keep.
    model.shares = shares.map(|share| (share / shares[P].max(shares[S])).max(0.01));
    model.labels = LabelRatios::learn(label_shares, &labels, 5.0 * PRIOR_PICKS);
    model.sizes.learn(events.iter().map(|event| (event.weight, &event.solution.posterior)));
    model.depth = learn_depths(waves, events);
    model.repeat_seconds = learn_repeats(waves, events);
    learn_speeds(waves, events, &mut model);
    learn_timing(waves, events, &mut model);
    model
}

/// The time that holds most of the picks beside arrivals that are not arrivals themselves, if chance cannot give
/// so many.
fn learn_repeats(waves: &Waves, events: &[TrainingEvent]) -> f64 {
    let (longest, mut lags, mut by_chance) = (0.035 * waves.crossing(), Vec::new(), 0.0);
    for TrainingEvent { gather, solution, .. } in events.iter().filter(|event| event.weight > 0.5) {
        let own = solution.numbers(gather);
        for arrival in solution.picked() {
            let (station, seconds) = (&gather.stations[arrival.station], gather.picks[arrival.pick].seconds);
            let others =
                gather.picks_of(station).iter().filter(|pick| own.binary_search(&pick.number).is_err());
            lags.extend(others.map(|pick| (pick.seconds - seconds).abs()).filter(|&lag| lag <= longest));
            by_chance += 0.005 + 2.0 * longest * f64::from(station.rate);
        }
    }
    // Picks of a coda are spread evenly, and repeats crowd towards their arrival.
    let near = lags.iter().filter(|&&lag| lag < 0.5 * longest).count() as f64;
    let far = lags.len() as f64 - near;
    if near > 2.0 * far.max(by_chance) { quantile(lags, 0.85).unwrap_or(0.0) } else { 0.0 }
}

fn learn_depths(waves: &Waves, events: &[TrainingEvent]) -> DepthPrior {
    let (geometry, before) = (&waves.geometry, waves.model.depth);
    let depths = || {
        let front = |event: &'_ TrainingEvent| {
            (
                event.weight,
                event.solution.front.unknowns[DEPTH],
                event.solution.front.covariance[DEPTH][DEPTH],
            )
        };
        events.iter().map(front)
    };
    // The first step takes every event for a usual one, so that the normal part can move to any depth.
    (0..5).fold(before, |prior, step| {
        let usual = |depth: f64| if step == 0 { 1.0 } else { prior.at(depth, geometry).is_usual };
        let mean = shrunk(
            before.mean,
            0.1 * PRIOR_EVENTS,
            depths().map(|(weight, depth, _)| (weight * usual(depth), depth)),
        );
        let squares = depths()
            .map(|(weight, depth, variance)| (weight * usual(depth), (depth - mean).powi(2) + variance));
        let deviation = shrunk(before.deviation.powi(2), PRIOR_EVENTS, squares).sqrt();
        let floor =
            shrunk(0.5, 3.0 * PRIOR_EVENTS, depths().map(|(weight, depth, _)| (weight, 1.0 - usual(depth))));
        DepthPrior { mean, deviation: deviation.max(0.15 * geometry.spacing), floor: floor.max(UNSEEN_SHARE) }
    })
}

/// A Gauss-Newton step in the two slownesses and the gradient, with each event's own unknowns eliminated.
fn learn_speeds(waves: &Waves, events: &[TrainingEvent], model: &mut Propagation) {
    let [p, s] = model.slowness.map(|prior| prior.mean);
    // The gradient is held near none: one standard deviation makes speeds a tenth higher at the usual depth.
    let depth_scale = (model.depth.mean - waves.geometry.datum).abs().max(waves.geometry.spacing);
    // A given model has its own gradients, and so has a crust over a mantle where the network is wide enough to see it.
    let has_layers = waves.table.is_some() || model.head_wave && waves.geometry.radius > CROSSOVER_KM;
    let deviations = Vector3::new(0.2 * p, 0.2 * s, if has_layers { 1e-12 } else { 0.1 / depth_scale });
    let mut normal = Matrix3::from_diagonal(&deviations.map(|deviation| deviation.powi(-2)));
    let mut right_side = Vector3::new(0.0, 0.0, -model.gradient * normal[(2, 2)]);
    for event in events {
        let (unknowns, (precision, mut own_pull)) =
            (Unknowns::from(event.solution.front.unknowns), event.solution.prior);
        let (mut own, mut across) = (Matrix6::from_diagonal(&precision), Matrix6x3::zeros());
        for (arrival, ray) in event.rays(waves) {
            let path = ray.path(waves, unknowns[DEPTH], arrival.wave, arrival.by_other_path);
            let gradient = Shape::Point.gradient(&ray, path, &unknowns, arrival.wave);
            let per_gradient = path.per_gradient * unknowns[SLOWNESS + arrival.wave];
            let slopes = Vector3::new(gradient[SLOWNESS + P], gradient[SLOWNESS + S], per_gradient);
            let weight = arrival.probability * timing_weight(arrival.error, arrival.variance);
            own += gradient * gradient.transpose() * weight;
            across += gradient * slopes.transpose() * weight;
            own_pull += gradient * (weight * arrival.error);
            normal += slopes * slopes.transpose() * (weight * event.weight);
            right_side += slopes * (weight * arrival.error * event.weight);
        }
        if let Some(factor) = own.cholesky() {
            normal -= across.transpose() * factor.solve(&across) * event.weight;
            right_side -= across.transpose() * factor.solve(&own_pull) * event.weight;
        }
    }
    let Some(factor) = normal.cholesky() else { return };
    let mut change = factor.solve(&right_side);
    if change[2] < -model.gradient {
        let along = factor.solve(&Vector3::z());
        change += along * ((-model.gradient - change[2]) / along[2]);
    }
    change /= (change[P].abs() / deviations[P]).max(change[S].abs() / deviations[S]).max(1.0);
    model.gradient = if has_layers {
        0.0
    } else {
        Some(model.gradient + change[2]).filter(|gradient| gradient * depth_scale > 1e-9).unwrap_or(0.0)
    };
    for (wave, prior) in model.slowness.iter_mut().enumerate() {
        let own = || events.iter().map(|event| (event.weight, &event.solution.front));
        let usual =
            shrunk(prior.mean, 1e-9, own().map(|(weight, front)| (weight, front.unknowns[SLOWNESS + wave])));
        let squares = own().map(|(weight, front)| {
            (
                weight,
                (front.unknowns[SLOWNESS + wave] - usual).powi(2)
                    + front.covariance[SLOWNESS + wave][SLOWNESS + wave],
            )
        });
        prior.mean += change[wave];
        let deviation = shrunk(prior.deviation.powi(2), 0.3 * PRIOR_EVENTS, squares).sqrt();
        prior.deviation = deviation.clamp(0.01 * prior.mean, 0.05 * prior.mean);
    }
    // Vp/Vs is the square root of two when Poisson's ratio is zero, and no rock has less.
    model.slowness[S].mean = model.slowness[S].mean.max(std::f64::consts::SQRT_2 * model.slowness[P].mean);
}

/// The spread of the events' error scales, and then each source of error, scaled by how well it predicts the
/// residuals that it dominates.
fn learn_timing(waves: &Waves, events: &[TrainingEvent], model: &mut Propagation) {
    let picks = |event: &TrainingEvent| {
        event.solution.arrivals.iter().map(|arrival| arrival.probability).sum::<f64>()
    };
    // Fitting a source takes up the errors of four picks.
    let spare = |event: &TrainingEvent| (picks(event) - 4.0).max(0.0);
    let log_error = |event: &TrainingEvent| event.solution.front.log_error;
    let usual = shrunk(0.0, 0.1 * PRIOR_EVENTS, events.iter().map(|event| (event.weight, log_error(event))));
    let squares = events.iter().map(|event| {
        (
            event.weight,
            (log_error(event) - usual).powi(2) + (spare(event) + waves.model.error_spread.powi(-2)).recip(),
        )
    });
    model.error_spread = shrunk(0.25, PRIOR_EVENTS, squares).sqrt().clamp(0.15, 0.7);

    let mut residuals = Vec::new();
    for event in events.iter().filter(|event| spare(event) > 1.0) {
        let (share, scale) = (spare(event) / picks(event), (usual - log_error(event)).exp());
        residuals.extend(event.rays(waves).map(|(arrival, ray)| {
            (
                event.weight * arrival.probability * share,
                arrival.wave,
                ray.travels[arrival.wave],
                arrival.error * scale / share.sqrt(),
            )
        }));
    }
    // Times that were rounded, or computed, must not shrink the errors without end.
    let least = (1e-4 * waves.crossing()).max(1e-6);
    model.pick_error = model.pick_error.map(|error| error * usual.exp());
    for _ in 0..16 {
        let mut sums = [(PRIOR_PICKS, PRIOR_PICKS); 3];
        for &(weight, wave, travel, error) in &residuals {
            let variance = model.variance(wave, travel);
            let (squared, near) =
                (error * error * timing_weight(error, variance), model.pick_error[wave].powi(2) / variance);
            for (part, share) in [(wave, near), (2, 1.0 - near)] {
                sums[part] = (sums[part].0 + weight * share * squared, sums[part].1 + weight * share);
            }
        }
        let scales = sums.map(|(squares, weight)| squares / weight);
        model.pick_error = [P, S].map(|wave| (scales[wave] * model.pick_error[wave]).max(least));
        model.path_error = (scales[2] * model.path_error).clamp(0.001, 0.1);
    }
    // A wave that is seldom picked cannot show its own error.
    let (common, rare) = if model.shares[P] >= model.shares[S] { (P, S) } else { (S, P) };
    let slack = 2.0 + 5.0 * model.shares[rare];
    model.pick_error[rare] =
        model.pick_error[rare].clamp(model.pick_error[common] / slack, slack * model.pick_error[common]);
    // Errors are measured on the picks that fits chose, which flatters them.
    model.pick_error = model.pick_error.map(|error| error * 1.3);
}

/// Each station's gain and delay, given the shares of the new `model`.
pub(crate) fn learn_corrections(
    waves: &Waves,
    model: &Propagation,
    events: &[TrainingEvent],
) -> Vec<StationCorrection> {
    #[derive(Clone, Copy, Default)]
    struct StationSums {
        picked: f64,
        expected: f64,
        weight: f64,
        residual: f64,
    }
    let mut sums = vec![[StationSums::default(); 2]; waves.geometry.points.len()];
    for event in events {
        for arrival in &event.solution.arrivals {
            let (sensor, wave) = (event.gather.stations[arrival.station].sensor, arrival.wave);
            let weight = event.weight * arrival.probability * timing_weight(arrival.error, arrival.variance);
            let sums = &mut sums[sensor as usize][wave];
            sums.picked += event.weight * arrival.probability;
            sums.expected += event.weight * arrival.chance * model.shares[wave];
            sums.weight += weight;
            sums.residual += weight * (arrival.error + f64::from(waves.model.correction(sensor).delay[wave]));
        }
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

/// The rate of the picks that are left in the events' codas, beyond those of chance.
pub(crate) fn learn_coda(waves: &Waves, events: &[TrainingEvent]) -> Coda {
    let (mut excess, mut exposure) = (Coda::default().0.map(|rate| rate * PRIOR_PICKS), [PRIOR_PICKS; 4]);
    for TrainingEvent { gather, solution, weight } in events {
        let own = solution.numbers(gather);
        for station in &gather.stations {
            // Far sensors would add only the noise of their counts.
            let passage = solution.front.passage_over(waves, station);
            let (weight, now) = (weight * passage.chance, passage.coda_time(gather.now));
            for (stretch, edges) in Coda::EDGES.windows(2).enumerate() {
                let seen = (edges[1].min(now) - edges[0]).max(0.0);
                exposure[stretch] += weight * passage.chance * seen;
                excess[stretch] -= weight * f64::from(station.rate) * seen * passage.coda_seconds;
            }
            let left = gather
                .picks_of(station)
                .iter()
                .filter(|pick| pick.is_free && own.binary_search(&pick.number).is_err());
            left.filter_map(|pick| Coda::stretch(passage.coda_time(pick.seconds)))
                .for_each(|stretch| excess[stretch] += weight);
        }
    }
    // A coda fades. Picks that rise again after it are those of a swarm's next quake.
    let mut highest = f64::MAX;
    Coda(std::array::from_fn(|stretch| {
        highest = (excess[stretch] / exposure[stretch]).clamp(0.01, highest);
        highest
    }))
}
