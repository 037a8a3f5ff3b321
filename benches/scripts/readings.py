"""Delay and speed against mdFOCuS, on independent Gaussian readings one second apart.

mdFOCuS is told the true mean and variance. Its threshold is set on its own null runs, to the rate of false
alarms that `shift` is measured to have.
"""

import json
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from changepoint_online import MDFocus, MDGaussian
from changepoint_online.mdfocus import get_2d_pruning_dimentions
from harness import QUICK, Comparison, command, our_cpu_seconds
from numpy.typing import NDArray

Table = NDArray[np.float64]
INTERVAL = 100 if QUICK else 1000
TRIALS = 3 if QUICK else 200
BEFORE, LONGEST_DELAY = 50, 400


def write(path: Path, values: Table) -> Path:
    frame = pd.DataFrame(values.round(3)).add_prefix("s")
    frame.set_axis(pd.RangeIndex(len(frame), name="time") + 1_700_000_000).to_csv(path, index_label="time")
    return path


def our_alarms(readings: Path, model: Path) -> list[int]:
    records = map(json.loads, command("detect", readings, "--model", model).splitlines())
    times = (pd.Timestamp(record["time"]) for record in records if record["type"] == "event")
    return [int(moment.timestamp()) - 1_700_000_000 for moment in times]


def peer_scores(values: Table) -> Iterator[float]:
    sensors = values.shape[1]
    pruning = get_2d_pruning_dimentions(sensors) if sensors > 5 else None
    detector = MDFocus(MDGaussian(loc=np.zeros(sensors)), pruning_dimensions=pruning)
    for row in values:
        detector.update(row)
        yield detector.statistic()


def mean_delay(first_alarms: list[int]) -> float:
    """Readings until the alarm, counting the first that is changed, in the trials with no earlier alarm."""
    delays = [alarm - BEFORE + 1 for alarm in first_alarms if alarm >= BEFORE]
    return sum(delays) / len(delays) if delays else np.nan


def compare(folder: Path, shifts: dict[str, Table], layout: list[object], runs: int) -> Iterator[Comparison]:
    """Each of `shifts` has one row for each trial. `runs` null runs set the peer's threshold."""
    rng, sensors = np.random.default_rng(1), next(iter(shifts.values())).shape[1]
    model, file = folder / "model", folder / "readings.csv"
    training = write(file, rng.normal(size=(20 * INTERVAL, sensors)))
    command("train", training, *layout, "--false-alarms", f"{86_400 / INTERVAL}/day", "-o", model)
    null = rng.normal(size=(runs * INTERVAL, sensors))
    rate = max(len(our_alarms(write(file, null), model)), 1) / len(null)
    ours = our_cpu_seconds("detect", file, "--model", model)
    start = time.process_time()
    highest = [max(peer_scores(run)) for run in np.split(null, runs)]
    theirs = time.process_time() - start
    job = f"Watch {sensors} sensors for {len(null):,} rounds"
    yield Comparison(job, "command line", "mdFOCuS", ours, theirs, 10, "processor seconds")

    threshold = np.quantile(highest, np.exp(-rate * INTERVAL))
    for name, rows in shifts.items():
        our_first, their_first = [], []
        for shift in rows:
            values = rng.normal(size=(BEFORE + LONGEST_DELAY, sensors))
            values[BEFORE:] += shift
            our_first.append([*our_alarms(write(file, values), model), len(values)][0])
            above = (row for row, score in enumerate(peer_scores(values)) if score > threshold)
            their_first.append(next(above, len(values)))
        note = f"mean delay, at one false alarm in {1 / rate:,.0f} s"
        delays = mean_delay(our_first), mean_delay(their_first)
        yield Comparison(f"Find {name}", "command line", "mdFOCuS", *delays, 2 if layout else 1, note)


def comparisons(folder: Path) -> Iterator[Comparison]:
    rng = np.random.default_rng(0)
    directions = rng.normal(size=(TRIALS, 3))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    shifts = {f"a step of length {size} in any direction of 3": size * directions for size in (0.5, 1, 2)}
    shifts["a step of 1 on one sensor of 3"] = np.eye(3)[rng.integers(3, size=TRIALS)]
    yield from compare(folder, shifts, [], 3 if QUICK else 200)

    for side in [8] if QUICK else [8, 16]:
        x, y = np.divmod(np.arange(side * side), side)
        sensors = folder / "sensors.csv"
        pd.DataFrame({"sensor": [f"s{index}" for index in range(len(x))], "x": x, "y": y}).to_csv(
            sensors, index=False
        )
        centres = rng.integers(1, side - 1, size=(2, TRIALS // 3, 1))
        patches = (abs(x - centres[0]) <= 1) & (abs(y - centres[1]) <= 1)
        shifts = {f"a step of 0.3 on a 3 x 3 patch of {side} x {side}": 0.3 * patches}
        yield from compare(folder, shifts, ["--sensors", sensors], 2 if QUICK else 30)
