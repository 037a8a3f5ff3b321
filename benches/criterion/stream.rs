//! Training on picks, and the cost of a pick as the network grows.

use criterion::{BatchSize, Criterion, Throughput};
use sparsense::{
    Seed, Silent,
    models::quake::{Scenario, Waves},
    picks::{self, Training},
    simulate,
    stream::{Observation, Scorer, replay},
};

const PICKS: f64 = 200_000.0;

pub fn benches(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("stream");
    for (count, detector) in
        [(60, "wavefront"), (60, "count:sensors=8"), (60, "ss-k"), (1000, "wavefront"), (30_000, "wavefront")]
    {
        let sensors = simulate::scatter(count, 8.0, Seed(1)).unwrap();
        let simulator = simulate::simulator(&sensors, Waves::default(), None, [2.5, 4.0]).unwrap();
        let recording = Scenario { duration: PICKS / count as f64 * 120.0, ..Scenario::default() };
        let picks: Vec<Observation> =
            simulator.stream(&recording, Seed(1)).unwrap().map(Into::into).collect();
        let training = Training { detector: detector.parse().ok(), slides: Some(2), ..Training::default() };
        let model = picks::train(sensors.into(), picks.clone(), &training, &Silent).unwrap();
        let scorer = model.scorer().unwrap();
        group.throughput(Throughput::Elements(picks.len() as u64));
        group.bench_function(format!("{detector} on {count} sensors"), |bench| {
            let run = |mut scorer: Box<dyn Scorer>| {
                replay(&mut *scorer, picks.iter().copied(), model.threshold()).unwrap()
            };
            bench.iter_batched(|| scorer.for_slides(), run, BatchSize::PerIteration);
        });
    }
    group.finish();
}
