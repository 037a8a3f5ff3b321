//! Snapshot detectors and their thresholds.

use criterion::{Criterion, Throughput};
use sparsense::{
    Projection, Seed, Silent,
    catalogue::{self, FitInput, Spec},
    detect::{Calibration, Linear},
    models::{graphs, latent_tree::LatentTree, noise::Noise},
    simulate::{self, Events},
};

const SENSORS: usize = 1296;
const SNAPSHOTS: usize = 4096;

pub fn benches(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("detectors");

    let noise = Noise::binary(0.02).unwrap();
    let examples =
        simulate::snapshots(&Events::LatentTree(LatentTree::paper()), 2000, 1.0, None, Seed(1), &Silent)
            .unwrap();
    let (apart, lattice) =
        (sparsense::Network::of_size(SENSORS).unwrap(), graphs::lattice(36, 36).unwrap().into());
    let from_examples =
        FitInput { examples: Some(examples.view()), noise: Some(&noise), ..FitInput::new(&apart) };
    let from_graph = FitInput { examples: None, network: &lattice, ..from_examples };
    let fit = |name, input| catalogue::fit(&Spec::named(name), input).unwrap();
    group.bench_function("learn a mixture from 2,000 examples", |bencher| {
        bencher.iter(|| fit("mixture", &from_examples))
    });
    group.bench_function("make a mixture from a graph", |bencher| {
        bencher.iter(|| fit("mixture", &from_graph))
    });

    let mixture = fit("mixture", &from_graph);
    let calibration =
        Calibration { noise: &noise, budget: "1e-8".parse().unwrap(), seed: Seed(2), progress: &Silent };
    group.bench_function("set its threshold at 1e-8", |bencher| {
        bencher.iter(|| mixture.threshold(&calibration).unwrap())
    });

    let vectors = Noise::gaussian(1.0).unwrap().sample(SENSORS, SENSORS, Seed(3)).unwrap();
    let picks = noise.sample(SNAPSHOTS, SENSORS, Seed(4)).unwrap().mapv(|pick| pick as u8);
    group.throughput(Throughput::Elements(SNAPSHOTS as u64));
    for (name, detector) in [
        ("a dense basis", Linear::basis(Projection::Dense(vectors), &noise).unwrap().into()),
        ("tree wavelets", fit("wavelet", &from_graph)),
        ("ss-k", fit("ss-k", &from_graph)),
        ("a learned mixture", fit("mixture", &from_examples)),
        ("a graph's mixture", mixture),
    ] {
        group.bench_function(format!("score picks with {name}"), |bencher| {
            bencher.iter(|| detector.score_rows(picks.view()).unwrap())
        });
    }
    group.finish();
}
