"""Prints one Markdown table of sparsense against its peers. Name modules to run only those."""

import importlib
import os
import tempfile
from pathlib import Path

from harness import THREADS, TITLE, WORDS

MODULES = ["stream", "readings", "bases", "detectors", "graphs", "scan", "files", "waveforms"]


def main() -> None:
    # The peers read these when they are first imported.
    for library in ["OMP", "OPENBLAS", "RAYON"]:
        os.environ[f"{library}_NUM_THREADS"] = str(THREADS)
    print(f"{TITLE}.\n")
    print("| Job | Through | Ours | Peer | Its time | Ratio | Target | Note |\n" + "|---" * 8 + "|")
    for name in WORDS or MODULES:
        with tempfile.TemporaryDirectory() as folder:
            for row in importlib.import_module(name).comparisons(Path(folder)):
                ratio = row.peer_seconds / row.our_seconds
                target = f"{row.target:g}x" + ("" if ratio >= row.target else ", missed")
                cells = [
                    row.job,
                    row.interface,
                    f"{row.our_seconds:.3g}",
                    row.peer,
                    f"{row.peer_seconds:.3g}",
                ]
                print("| " + " | ".join([*cells, f"{ratio:.1f}x", target, row.note]) + " |", flush=True)


if __name__ == "__main__":
    main()
