//! Times every feature through the crates.

mod bases;
mod detectors;
mod files;
mod graphs;
mod scan;
mod stream;

use std::time::Duration;

criterion::criterion_group! {
    name = features;
    config = criterion::Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_secs(1));
    targets = bases::benches, detectors::benches, graphs::benches, files::benches, scan::benches, stream::benches
}
criterion::criterion_main!(features);
