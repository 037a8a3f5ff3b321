//! Scans of tables, and their reports.

use criterion::Criterion;
use ndarray::Array2;
use rand::RngExt;
use sparsense::{
    Frame, Positions, Seed, Sensors, Silent,
    report::{Feature, Format, Layer, Report, Tone},
    scan::{Cap, Search, Settings, Table, scan},
};

fn sites(count: usize) -> Sensors {
    let mut rng = Seed(1).trial(0);
    let places = (0..count).map(|_| [rng.random(), rng.random()]).collect();
    Sensors::at(Positions::new(Frame::Planar, places).unwrap()).unwrap()
}

/// Each value is the number of heads in twenty tosses of a coin that seldom shows them, plus `offset`.
fn table(periods: usize, sensors: usize, offset: f64) -> Table {
    let mut rng = Seed(2).trial(0);
    let heads = |_| (0..20).filter(|_| rng.random_bool(0.1)).count() as f64 + offset;
    Table::new(sites(sensors), Array2::from_shape_fn((periods, sensors), heads)).unwrap()
}

pub fn benches(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("scan");
    for (name, table, search, replicates) in [
        ("circles, 1,000 sites, 999 replicates", table(1, 1000, 0.0), Search::Circles(Cap::default()), 999),
        ("subsets, 1,000 sites, 99 replicates", table(1, 1000, 0.0), Search::Subsets { neighbours: 20 }, 99),
        ("default, 1,000 sites, 99 replicates", table(1, 1000, 0.0), Search::Auto, 99),
        ("default, 24 periods of 50 readings, 99 replicates", table(24, 50, 0.5), Search::Auto, 99),
    ] {
        let settings = Settings { search, replicates, ..Settings::default() };
        group.bench_function(name, |bencher| bencher.iter(|| scan(&table, &settings, &Silent).unwrap()));
    }

    let sensors = sites(100_000);
    let finding = Feature { sensors: (0..1000).collect(), ..Feature::new("1") };
    let layers = vec![Layer::new("Clusters", Tone::Alert, vec![finding])];
    let report = Report { sensors: Some(&sensors), layers, ..Report::new("Sites") };
    group.bench_function("page of 100,000 sensors", |bencher| {
        bencher.iter(|| report.render(Format::Html).unwrap())
    });
    group.finish();
}
