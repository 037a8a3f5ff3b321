use sparsense_core::Seed;

use super::*;

const KINDS: [&str; 3] = ["binary:0.05,0.3", "gaussian:2,1.5", "poisson:0.7,4"];

fn average(mut draw: impl FnMut() -> f64) -> f64 {
    (0..100_000).map(|_| draw()).sum::<f64>() / 1e5
}

#[test]
fn text_round_trips_and_bad_text_is_refused() {
    for text in KINDS {
        assert_eq!(text.parse::<Noise>().unwrap().to_string(), text);
    }
    for text in ["binary", "binary:", "binary:0", "binary:0.6", "gaussian:nan", "poisson:-1", "pink:1"] {
        assert!(text.parse::<Noise>().is_err(), "{text}");
    }
}

#[test]
fn samples_have_each_sensors_mean_and_deviation() {
    for noise in KINDS.map(|text| text.parse::<Noise>().unwrap()) {
        let quiet = noise.sample(40_000, 2, Seed(1)).unwrap();
        for (sensor, readings) in quiet.columns().into_iter().enumerate() {
            assert!((readings.mean().unwrap() - noise.mean(sensor)).abs() < 0.04, "{noise}");
            assert!((readings.std(0.0) / noise.deviation(sensor) - 1.0).abs() < 0.04, "{noise}");
        }
        assert!(noise.sample(1, 3, Seed(1)).is_err());
    }
}

#[test]
fn the_ratio_and_the_tilt_reweight_noise_into_signal() {
    let mut rng = Seed(2).trial(0);
    for noise in KINDS.map(|text| text.parse::<Noise>().unwrap()) {
        let (ratio, mean) = (noise.log_ratio(1, 0.8), noise.mean_with(1, 0.8));
        let reweighted = average(|| {
            let reading = noise.read(1, 0.0, &mut rng);
            reading * ratio.at(reading).exp()
        });
        assert!((reweighted / mean - 1.0).abs() < 0.04, "{noise}");
        assert!((noise.tilted_mean(1, ratio.slope) - mean).abs() < 1e-12, "{noise}");
        assert!((noise.cumulant(1, ratio.slope) + ratio.offset).abs() < 1e-12, "{noise}");
    }
}

#[test]
fn a_markov_step_leaves_the_noise_as_it_was() {
    let mut rng = Seed(3).trial(0);
    for noise in KINDS.map(|text| text.parse::<Noise>().unwrap()) {
        let mut reading = 0.0;
        let spread = average(|| {
            reading = noise.markov_step(1, reading, 0.4, &mut rng);
            (reading - noise.mean(1)).powi(2)
        });
        assert!((spread.sqrt() / noise.deviation(1) - 1.0).abs() < 0.02, "{noise}");
    }
}
