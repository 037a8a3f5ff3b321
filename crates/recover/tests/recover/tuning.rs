//! Settings chosen from the data, against the best that knowing the signal could choose.

use ndarray::Array1;
use sparsense_basis::laplacian::Eigenbasis;
use sparsense_core::{Edge, Graph, Seed, Silent};
use sparsense_linalg::laplacian::Laplacian;
use sparsense_models::{graphs, noise::Noise, patterns};
use sparsense_recover::{EdgeLasso, LowPass, NoiseLevel, Observations};

fn corrupted(signal: &Array1<f64>, noise: &Noise, missing_every: usize) -> (Array1<f64>, Observations) {
    let mut readings = signal.to_vec();
    noise.corrupt(&mut readings, &mut Seed(1).trial(0));
    readings.iter_mut().skip(missing_every).step_by(missing_every).for_each(|reading| *reading = f64::NAN);
    (
        signal.mapv(|level| noise.mean_with(0, level)),
        Observations::new(Array1::from(readings).view()).unwrap(),
    )
}

fn patch(graph: &Graph) -> Array1<f64> {
    let members = patterns::low_cut_patch(graph, graph.vertices() / 2 + 20, graph.vertices() / 4).unwrap();
    patterns::indicator(graph.vertices(), &members, 1.0).unwrap()
}

#[test]
fn the_chosen_lambda_is_nearly_the_best() {
    for graph in [graphs::lattice(50, 50).unwrap(), graphs::path(2500).unwrap()] {
        for (noise, missing_every) in
            [("gaussian:0.5", usize::MAX), ("gaussian:1", 7), ("binary:0.1", usize::MAX)]
        {
            let (truth, observations) = corrupted(&patch(&graph), &noise.parse().unwrap(), missing_every);
            let error = |values: Array1<f64>| (values - &truth).pow2().mean().unwrap();
            let fit = |step: i32| {
                EdgeLasso::new(1.3_f64.powi(step)).unwrap().fit(&graph, &observations, &Silent).unwrap()
            };
            let best = (-10..15).map(|step| error(fit(step).values)).fold(f64::MAX, f64::min);
            let level = NoiseLevel::estimate(&graph, &observations).unwrap();
            let tuned =
                error(EdgeLasso::fit_tuned(&graph, &observations, level, Seed(1), &Silent).unwrap().values);
            assert!(tuned < 1.5 * best + 0.01 * level.deviation.powi(2), "{noise}: {tuned} for {best}");
        }
    }
}

#[test]
fn the_chosen_number_of_eigenvectors_is_nearly_the_best() {
    let laplacian = Laplacian::new(graphs::lattice(24, 25).unwrap());
    let basis = Eigenbasis::at_most(&laplacian, 600, &Silent).unwrap();
    for missing_every in [usize::MAX, 7] {
        let (truth, observations) =
            corrupted(&patch(laplacian.graph()), &Noise::gaussian(0.5).unwrap(), missing_every);
        let low_pass = LowPass::new(&laplacian, &observations, &Silent).unwrap();
        let error = |size: usize| (low_pass.estimate(&basis, size).unwrap() - &truth).pow2().sum();
        let best = basis.sizes()[..150].iter().map(|&size| error(size)).fold(f64::MAX, f64::min);
        let deviation = NoiseLevel::estimate(laplacian.graph(), &observations).unwrap().deviation;
        assert!(
            (deviation - 0.5).abs() < 0.06
                && error(low_pass.best_size(&basis, deviation).unwrap()) < 1.3 * best
        );
    }
}

#[test]
fn a_weighted_projection_leaves_a_weighted_residual_outside_the_span() {
    let laplacian = Laplacian::new(graphs::path(40).unwrap());
    let basis = Eigenbasis::at_least(&laplacian, 6, &Silent).unwrap();
    let readings = Array1::from_shape_fn(40, |at| (at as f64).sin());
    let weights = Array1::from_shape_fn(40, |at| 1.0 + (at % 5 * at) as f64);
    let observations = Observations::weighted(readings.view(), weights.view()).unwrap();
    let estimate = LowPass::new(&laplacian, &observations, &Silent).unwrap().estimate(&basis, 6).unwrap();
    assert!((basis.project(estimate.view(), 6).unwrap() - &estimate).iter().all(|entry| entry.abs() < 1e-10));
    assert!(
        basis
            .project(((readings - estimate) * weights).view(), 6)
            .unwrap()
            .iter()
            .all(|entry| entry.abs() < 1e-7)
    );
}

#[test]
fn very_heavy_edges_do_not_stop_the_search_for_lambda() {
    let lattice = graphs::lattice(30, 30).unwrap();
    let paired = |edge: Edge| Edge {
        weight: if edge.to == edge.from + 1 && edge.to % 2 == 1 { 1e12 } else { 1.0 },
        ..edge
    };
    let graph = Graph::new(900, lattice.edges().map(paired)).unwrap();
    let (truth, observations) = corrupted(&patch(&lattice), &Noise::gaussian(1.0).unwrap(), usize::MAX);
    let level = NoiseLevel::estimate(&graph, &observations).unwrap();
    let fit = EdgeLasso::fit_tuned(&graph, &observations, level, Seed(1), &Silent).unwrap();
    assert!((fit.values - truth).pow2().mean().unwrap() < 0.1, "lambda {}", fit.lambda);
}

#[test]
fn a_choice_of_size_is_not_settled_while_signal_lies_past_the_basis() {
    let laplacian = Laplacian::new(graphs::path(900).unwrap());
    let basis = Eigenbasis::at_most(&laplacian, 33, &Silent).unwrap();
    let snapshots = [5.0, 60.0].map(|mode| {
        let wave =
            Array1::from_shape_fn(900, |at| (std::f64::consts::PI * mode * (at as f64 + 0.5) / 900.0).cos());
        let (_, observations) = corrupted(&wave, &Noise::gaussian(0.5).unwrap(), usize::MAX);
        LowPass::new(&laplacian, &observations, &Silent).unwrap()
    });
    let choices = LowPass::choose_sizes(&snapshots, &basis, &[0.5, 0.5]).unwrap();
    assert!(choices[0].settled && choices[0].size >= 6 && !choices[1].settled, "{choices:?}");
    let together = LowPass::estimate_all(&snapshots, &basis, &[6, 20]).unwrap();
    assert!(
        (&together[0] - snapshots[0].estimate(&basis, 6).unwrap()).iter().all(|error| error.abs() < 1e-12)
    );
}
