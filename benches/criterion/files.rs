//! Reading files, simulating quakes, picking and inspecting.

use std::{fmt::Write, fs};

use criterion::Criterion;
use ndarray::Array2;
use rand::RngExt;
use sparsense::{
    Pick, Seed, Silent, Time, io,
    models::{
        graphs,
        quake::{Scenario, Waves},
    },
    picker::{PickOptions, Samples, StationPicker},
    simulate,
    stream::inspect::inspect,
};

pub fn benches(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("files");
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);

    let sensors = simulate::scatter(500, 8.0, Seed(1)).unwrap();
    let simulator = simulate::simulator(&sensors, Waves::default(), None, [2.5, 5.0]).unwrap();
    let stream = || simulator.stream(&Scenario::default(), Seed(1)).unwrap();
    simulate::write_recording(folder.path(), &sensors, &simulator, &Scenario::default(), Seed(1), &Silent)
        .unwrap();
    let picks: Vec<Pick> = stream().collect();
    group.bench_function("simulate 360,000 picks", |bench| bench.iter(|| stream().count()));
    group.bench_function("read 360,000 picks", |bench| {
        bench.iter(|| io::read_picks(path("picks.csv"), &sensors, &Silent).unwrap());
    });
    group.bench_function("inspect 360,000 picks", |bench| {
        bench.iter(|| inspect(&picks, &sensors, &Silent).unwrap())
    });
    group.bench_function("parse a JSON message", |bench| {
        let mut parser = io::MessageParser::default();
        let line = br#"{"sensor":"CI.CCC","time":"2025-01-01T00:00:03.371Z","phase":"P"}"#;
        bench.iter(|| parser.parse(line).unwrap().len());
    });

    let mut edges = String::new();
    for edge in graphs::lattice(500, 500).unwrap().edges() {
        writeln!(edges, "{} {}", edge.from, edge.to).unwrap();
    }
    fs::write(path("edges.txt"), edges).unwrap();
    group.bench_function("read 500,000 edges", |bench| {
        bench.iter(|| io::read_graph(path("edges.txt")).unwrap())
    });

    let mut rng = Seed(1).trial(0);
    let readings = Array2::from_shape_simple_fn((1000, 1000), || rng.random::<f64>());
    for name in ["readings.npy", "readings.csv"] {
        io::write_snapshots(path(name), readings.view(), None, None).unwrap();
        group.bench_function(format!("read a million {name}"), |bench| {
            bench.iter(|| io::read_snapshots(path(name), None).unwrap());
        });
    }
    let samples = readings.as_slice().unwrap();
    group.bench_function("pick a million samples", |bench| {
        bench.iter(|| {
            let (mut picker, mut messages) = (StationPicker::new(0, PickOptions::default()), Vec::new());
            picker.feed(&Samples::new(Time(0), 100.0, "Z", samples), &mut messages).unwrap();
            messages.len()
        });
    });
    group.finish();
}
