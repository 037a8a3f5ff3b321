"""Picking waveform files, against ObsPy."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from harness import QUICK, Comparison, command, seconds
from numpy.typing import NDArray
from obspy.signal.filter import highpass
from obspy.signal.trigger import recursive_sta_lta, trigger_onset

RATE_HZ = 100
SAMPLES = 64_000 if QUICK else 2_000_000
SAMPLES_PER_MESSAGE = 32
START = 1_700_000_000
THRESHOLD = 3.0


def obspy_onsets(channels: NDArray[np.float64]) -> int:
    """The same work as `sparsense pick`: a high-pass filter, summed energy, recursive STA/LTA."""
    energy = sum(highpass(channel, 1.0, RATE_HZ, corners=1) ** 2 for channel in channels.T)
    ratio = recursive_sta_lta(np.sqrt(energy), RATE_HZ // 2, 10 * RATE_HZ)
    return len(trigger_onset(ratio, THRESHOLD, 1.0))


def waveform() -> NDArray[np.float64]:
    """Three channels of noise with a burst every ten minutes."""
    channels = np.random.default_rng(1).standard_normal((SAMPLES, 3))
    channels[np.arange(SAMPLES) % (600 * RATE_HZ) > 595 * RATE_HZ] *= 5
    return channels.round(3)


def picking(job: str, path: Path, peer: str, peer_seconds: float, peer_picks: int) -> Comparison:
    """Times `sparsense pick` on a file that the peer has been timed on."""
    arguments = ("pick", path, "--threshold", THRESHOLD)
    picks = len(command(*arguments).splitlines()) - 1
    ours = seconds(lambda: command(*arguments))
    return Comparison(
        job, "command line", peer, ours, peer_seconds, note=f"{picks} picks against {peer_picks}"
    )


def table_of_samples(folder: Path) -> Comparison:
    """A CSV file with a time and three channels."""
    path = folder / "waveform.csv"
    table = pd.DataFrame(waveform(), columns=["x", "y", "z"])
    table.insert(0, "time", START + np.arange(SAMPLES) / RATE_HZ)
    table.to_csv(path, index=False)

    def peer() -> int:
        return obspy_onsets(pd.read_csv(path)[["x", "y", "z"]].to_numpy())

    return picking(f"Pick {SAMPLES:,} samples, CSV", path, "ObsPy with pandas", seconds(peer), peer())


def openeew_messages(folder: Path) -> Comparison:
    """The same samples as JSON lines."""
    path = folder / "openeew.jsonl"
    with path.open("w") as file:
        for index, block in enumerate(waveform().reshape(-1, SAMPLES_PER_MESSAGE, 3), start=1):
            time = START + (index * SAMPLES_PER_MESSAGE - 1) / RATE_HZ
            axes = dict(zip("xyz", block.T.tolist(), strict=True))
            print(
                json.dumps({"device_id": "a", **axes, "sr": RATE_HZ, "device_t": time, "cloud_t": time}),
                file=file,
            )

    def peer() -> int:
        messages = [json.loads(line) for line in path.read_text().splitlines()]
        return obspy_onsets(np.array([np.ravel([message[axis] for message in messages]) for axis in "xyz"]).T)

    return picking(f"Pick {SAMPLES:,} samples, OpenEEW", path, "ObsPy with json", seconds(peer), peer())


def comparisons(folder: Path) -> Iterator[Comparison]:
    """Every comparison of this area."""
    yield table_of_samples(folder)
    yield openeew_messages(folder)
