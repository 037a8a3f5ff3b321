# Real data is read from the folder in SPARSENSE_DATA; without it, generated stand-ins are used.

# OpenBLAS where the system has it, and otherwise the pure Rust back end.
linalg := if `pkg-config --exists openblas 2>/dev/null && echo yes || true` == "yes" { "--features openblas" } else { "" }
peers := "target/peers/bin"

# List the recipes
default:
    @just --list

# Simulate a noisy network and compare the detectors
demo:
    cargo run --release -- demo

# Run the tests that need nothing but Rust
test:
    cargo test

# Run everything that CI runs
ci:
    bash .ci/run

# Time every feature through the crates, then learning and scoring beside NumPy and scikit-learn
bench *FILTER:
    cargo bench -p sparsense-benches {{ linalg }} --bench features -- {{ FILTER }}
    just bench-peers bases detectors

# Install the peers and print one table of ratios; set SATSCAN to a SaTScan binary to include it
bench-peers *MODULES: _python
    {{ peers }}/python benches/scripts/peers.py {{ MODULES }}

# Time each job through the crate, the command line and Python, at three sizes; words select jobs
bench-sizes *WORDS: _python
    {{ peers }}/python benches/scripts/sizes.py {{ WORDS }}

_python:
    cargo build --release -p sparsense-cli -p sparsense-benches -p sparsense-cut --bins --examples
    test -d {{ peers }} || python3 -m venv target/peers
    {{ peers }}/pip install --quiet -r benches/scripts/requirements.txt .

# Draw the figures into target/figures; takes names, --list, --quick and --out DIR
figures *ARGUMENTS:
    cargo run --release -p sparsense-eval {{ linalg }} --example figures -- {{ ARGUMENTS }}
