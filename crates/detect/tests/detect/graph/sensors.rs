//! What each detector names, stores and refuses.

use std::{f64::consts::SQRT_2, fmt::Debug};

use ndarray::{Array1, array};
use serde::{Serialize, de::DeserializeOwned};
use sparsense_core::{Dendrogram, Detector, Seed, Silent};
use sparsense_detect::{
    Calibrate, Calibration,
    graph::{BlockScan, ExhaustiveScan, FourierScan, HigherCriticism, Less, PatternClass, SpectralScan},
};
use sparsense_models::{graphs, noise::Noise, patterns};
use statrs::function::erf::erfc;

fn check<D: Detector + Debug + Serialize + DeserializeOwned>(
    detector: D,
    readings: &Array1<f64>,
    patch: &[usize],
) {
    let reloaded: D = serde_json::from_str(&serde_json::to_string(&detector).unwrap()).unwrap();
    assert_eq!(reloaded.score(readings.view()), detector.score(readings.view()));
    assert_eq!(detector.sensors_behind(readings.view()).unwrap(), patch, "{}", std::any::type_name::<D>());
    assert!(detector.sensors_behind(array![1.0].view()).is_err());
    assert!(detector.sensors_behind((readings * f64::NAN).view()).is_err());
}

#[test]
fn every_detector_names_a_strong_patch_at_any_scale() {
    let (graph, patch) = (graphs::lattice(4, 5).unwrap(), [0, 1, 5, 6]);
    for scale in [1.0, 1e-9] {
        let noise = Noise::gaussian(scale).unwrap();
        let mut readings = patterns::indicator(20, &patch, 50.0 * scale).unwrap();
        noise.corrupt(readings.as_slice_mut().unwrap(), &mut Seed(1).trial(0));
        let class = PatternClass::typical(&graph, None).unwrap();
        check(SpectralScan::new(&graph, class.laplacian_budget(20)).unwrap(), &readings, &patch);
        check(FourierScan::new(&graph, class.laplacian_budget(20)).unwrap(), &readings, &patch);
        check(Less::new(&graph, Some(4), class.cut).unwrap(), &readings, &patch);
        check(Less::new(&graph, None, class.cut).unwrap(), &readings, &patch);
        check(ExhaustiveScan::new(&graph, Some(4), class.cut).unwrap(), &readings, &patch);
        check(HigherCriticism::new(20, &noise).unwrap(), &readings, &patch);
    }
}

#[test]
fn the_block_scan_charges_for_the_pieces_at_each_depth() {
    let hierarchy = Dendrogram::new(vec![[0, 1], [2, 3], [4, 5]]).unwrap();
    let pieces = [(6, 0), (4, 1), (5, 1), (0, 2), (1, 2), (2, 2), (3, 2)];
    let noise = Noise::gaussian(2.0).unwrap();
    let (scan, readings) =
        (BlockScan::new(hierarchy.clone(), pieces, &noise).unwrap(), array![0.0, -2.0, 6.0, 6.0]);
    assert!((scan.score(readings.view()).unwrap() - (18_f64.sqrt() - 4_f64.ln().sqrt())).abs() < 1e-12);
    check(scan, &readings, &[2, 3]);
    assert!(BlockScan::new(hierarchy, [(7, 0)], &noise).is_err());
}

#[test]
fn higher_criticism_matches_a_worked_value() {
    let detector = HigherCriticism::new(4, &Noise::gaussian(1.0).unwrap()).unwrap();
    let tail = 0.022_750_131_948_179_2_f64;
    let expected = 2.0 * (0.25 - tail) / (tail * (1.0 - tail)).sqrt();
    assert!((detector.score(array![0.0, 2.0, -1.0, 0.5].view()).unwrap() - expected).abs() < 1e-8);
    assert!(detector.score(Array1::from_elem(4, -1e9).view()).unwrap().is_finite());
}

#[test]
fn higher_criticism_is_the_best_over_every_rank() {
    let detector = |sensors| HigherCriticism::new(sensors, &Noise::gaussian(1.0).unwrap()).unwrap();
    for (noise, shift) in
        [("gaussian:1", 0.0), ("gaussian:3", 1.0), ("gaussian:1", -3.0), ("poisson:1", -1.0)]
    {
        for sensors in [1, 2, 7, 500] {
            for row in (noise.parse::<Noise>().unwrap().sample(20, sensors, Seed(1)).unwrap() + shift).rows()
            {
                let mut tails: Vec<f64> = row.iter().map(|reading| erfc(reading / SQRT_2) / 2.0).collect();
                tails.sort_by(f64::total_cmp);
                let total = sensors as f64;
                let score = |(tail, rank): (&f64, i32)| {
                    (f64::from(rank) - total * tail) / (total * tail * (1.0 - tail)).sqrt()
                };
                let best = tails[..(sensors / 2).max(1)].iter().zip(1..).map(score).fold(f64::MIN, f64::max);
                assert!((detector(sensors).score(row).unwrap() - best).abs() < 1e-7 * best.abs().max(1.0));
            }
        }
    }
}

#[test]
fn the_threshold_of_less_is_that_of_solving_every_draw() {
    for (noise, size) in [("gaussian:2", None), ("gaussian:2", Some(6)), ("binary:0.2", Some(6))] {
        let (less, noise) =
            (Less::new(&graphs::torus(6, 7).unwrap(), size, 10.0).unwrap(), noise.parse().unwrap());
        let calibration =
            Calibration { noise: &noise, budget: 0.1.try_into().unwrap(), seed: Seed(1), progress: &Silent };
        let [quick, plain] =
            [less.threshold(&calibration), calibration.monte_carlo(&less)].map(Result::unwrap);
        assert_eq!(quick, plain);
    }
}

#[test]
fn impossible_settings_are_refused() {
    let graph = graphs::ring(30).unwrap();
    for (size, cut) in [(0, 1.0), (31, 1.0), (3, -1.0), (3, f64::NAN)] {
        assert!(Less::new(&graph, Some(size), cut).is_err());
    }
    assert!(SpectralScan::new(&graph, -1.0).is_err() && FourierScan::new(&graph, f64::NAN).is_err());
    assert!(ExhaustiveScan::new(&graph, None, 2.0).is_err());
    assert!(ExhaustiveScan::new(&graphs::ring(6).unwrap(), Some(2), 1.0).is_err());
}
