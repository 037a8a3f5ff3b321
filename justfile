# Real data is read from the folder in SPARSENSE_DATA; without it, generated stand-ins are used.
# The benchmarks and figures take --quick, which only shows that they run.

# OpenBLAS where the system has it, and otherwise the pure Rust back end.
linalg := if `pkg-config --exists openblas 2>/dev/null && echo yes || true` == "yes" { "--features openblas" } else { "" }
# CI sets `profile=dev linalg=`. The recipes then use what the tests built, since with sparsense-cli they select
# the same features.
profile := "release"
peers := justfile_directory() / "target/peers/bin"
built := env("CARGO_TARGET_DIR", "target") / replace(profile, "dev", "debug")
export SPARSENSE_BINARY := env("SPARSENSE_BINARY", built / "sparsense")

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
bench *FILTER: && (bench-peers "bases detectors" + if FILTER =~ "--quick" { " --quick" } else { "" })
    cargo bench --profile {{ profile }} -p sparsense-benches -p sparsense-cli {{ linalg }} --bench features -- {{ replace(FILTER, "--quick", "--test") }}

# Install the peers and print one table of ratios; set SATSCAN to a SaTScan binary to include it
bench-peers *MODULES: _python
    {{ peers }}/python benches/scripts/peers.py {{ MODULES }}

# Time each job through the crate, the command line and Python, at three sizes; words select jobs
bench-sizes *WORDS: _python
    {{ peers }}/python benches/scripts/sizes.py {{ WORDS }}

_python:
    cargo build --profile {{ profile }} -p sparsense-cli -p sparsense-benches -p sparsense-cut --bins --examples
    test -d {{ peers }} || python3 -m venv target/peers
    {{ peers }}/pip install --quiet -r benches/scripts/requirements.txt
    PATH="{{ peers }}:$PATH" MATURIN_PEP517_ARGS="--profile {{ profile }}" pip install --quiet --no-build-isolation .

# Draw the figures into target/figures; takes names, --list, --quick and --out DIR
figures *ARGUMENTS:
    cargo build --profile {{ profile }} -p sparsense-figures -p sparsense-cli {{ linalg }} --bin figures
    {{ built }}/figures {{ ARGUMENTS }}
