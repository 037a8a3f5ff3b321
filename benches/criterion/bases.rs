//! Dense linear algebra, the bases and the event models.

use criterion::Criterion;
use ndarray::Array2;
use rand::RngExt;
use sparsense::{
    Digraph, Seed, Silent,
    basis::{Ica, Slsa, Stop, TreeWavelets, haar},
    distance, linalg,
    models::{cascade::Cascade, graphs, latent_tree::LatentTree},
};

pub fn benches(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("bases");
    let mut rng = Seed(1).trial(0);

    let matrix = Array2::from_shape_simple_fn((512, 512), || rng.random_range(-1.0..1.0));
    group.bench_function("product 512", |b| b.iter(|| linalg::product(matrix.view(), matrix.view())));
    group.bench_function("polar 512", |b| b.iter(|| linalg::polar(matrix.view()).unwrap()));

    let tree = LatentTree::new(6, 3, 0.5, 0.95).unwrap();
    let mut examples = Array2::zeros((20_000, tree.sensors()));
    for mut example in examples.outer_iter_mut() {
        tree.sample(&mut rng).into_iter().for_each(|sensor| example[sensor] = 1.0);
    }
    let stop = Stop { iterations: 5, tolerance: 0.0 };
    let (slsa, ica) = (Slsa { stop, ..Slsa::default() }, Ica { stop, ..Ica::default() });
    let examples = examples.view();
    group.bench_function("slsa 20000x216, 5 steps", |b| {
        b.iter(|| slsa.fit(examples, Seed(1), &Silent).unwrap())
    });
    group.bench_function("ica 20000x216, 5 steps", |b| {
        b.iter(|| ica.fit(examples, Seed(1), &Silent).unwrap())
    });
    group.bench_function("haar from 20000x216", |b| {
        b.iter(|| haar::from_examples(examples, &Silent).unwrap())
    });

    let points = graphs::uniform_points(100_000, &mut rng).unwrap();
    group.bench_function("haar from 100000 points", |b| b.iter(|| haar::from_points(&points).unwrap()));
    let similarity =
        Array2::from_shape_fn((2000, 2000), |(one, other)| -distance(points[one], points[other]));
    group.bench_function("linkage 2000", |b| b.iter(|| haar::from_similarity(similarity.view()).unwrap()));

    let lattice = graphs::lattice(300, 300).unwrap();
    group.bench_function("tree wavelets 300x300", |b| b.iter(|| TreeWavelets::new(&lattice, Seed(1))));
    let hierarchy = TreeWavelets::new(&lattice, Seed(1)).dendrogram;
    let (readings, mut coefficients) = (vec![1.0; lattice.vertices()], vec![0.0; lattice.vertices()]);
    group.bench_function("haar transform 300x300", |b| {
        b.iter(|| hierarchy.transform(&readings, &mut coefficients))
    });

    let arcs = Digraph::from(&lattice);
    let cascade = Cascade::new(&arcs, 0.45, 1.0).unwrap();
    group.bench_function("cascade 300x300", |b| b.iter(|| cascade.sample(&mut rng)));
    let (tree, ratios) = (LatentTree::paper(), [-0.5; 1296]);
    group.bench_function("latent tree sample", |b| b.iter(|| tree.sample(&mut rng)));
    group.bench_function("latent tree ratio", |b| b.iter(|| tree.log_likelihood_ratio(&ratios).unwrap()));
    group.finish();
}
