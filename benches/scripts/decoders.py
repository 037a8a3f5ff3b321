"""Compares our decoders with ObsPy's, sample for sample, on the test files that ObsPy ships.

cargo build --release -p sparsense-io --example print_samples
python benches/scripts/decoders.py target/release/examples/print_samples
"""

import json
import subprocess
import sys
import warnings
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import obspy


def difference(printer: str, path: Path) -> str | None:
    """How the two readings differ, or `None` if ObsPy finds no samples there."""
    lines = subprocess.run([printer, path], check=True, capture_output=True, text=True).stdout.splitlines()
    try:
        stream = obspy.read(path, format="SAC" if "sac" in path.parts else "MSEED")
    except Exception:
        return None
    traces = [
        trace
        for trace in stream
        if trace.data.dtype.kind in "iuf" and len(trace) and trace.stats.sampling_rate
    ]
    if not traces:
        return None
    ours, theirs = defaultdict(list), defaultdict(list)
    for name, start, rate, values in map(json.loads, lines):
        ours[name].append((start, rate, values))
    for trace in sorted(traces, key=lambda trace: trace.stats.starttime):
        theirs[trace.id].append((trace.stats.starttime.ns / 1000, trace.stats.sampling_rate, trace.data))
    if len(ours) != len(theirs):
        return f"channels {sorted(ours)} against {sorted(theirs)}"
    for (name, own), (_, other) in zip(sorted(ours.items()), sorted(theirs.items()), strict=True):
        samples = [np.concatenate([values for *_, values in pieces]) for pieces in (own, other)]
        if not np.array_equal(samples[0], samples[1]):
            return f"{name}: {len(samples[0])} samples against {len(samples[1])}"
        if abs(own[0][0] - other[0][0]) > 1 or abs(own[0][1] / other[0][1] - 1) > 1e-6:
            return f"{name}: start and rate {own[0][:2]} against {other[0][:2]}"
    return ""


def main() -> None:
    warnings.simplefilter("ignore")
    tally: Counter[str] = Counter()
    for kind in ["mseed", "sac"]:
        for path in sorted(
            filter(Path.is_file, (Path(obspy.__path__[0]) / f"io/{kind}/tests/data").rglob("*"))
        ):
            found = difference(sys.argv[1], path)
            tally["no samples for ObsPy" if found is None else "different" if found else "the same"] += 1
            if found:
                print(f"{path.name}: {found}")
    print(dict(tally))


if __name__ == "__main__":
    main()
