//! Times every feature through the crates.

mod bases;
mod detectors;
mod files;
mod graphs;
mod scan;
mod stream;

criterion::criterion_group!(
    features,
    bases::benches,
    detectors::benches,
    graphs::benches,
    files::benches,
    scan::benches,
    stream::benches,
);
criterion::criterion_main!(features);
