"""Runs `detect` on the real waveforms in SPARSENSE_DATA, and scores it against their catalogues.

python benches/scripts/catalogues.py [rutford] [ridgecrest] [openeew]
"""

import gzip
import json
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from harness import DATA, WORDS, command, our_cpu_seconds
from scipy.optimize import linear_sum_assignment

# How close in seconds and kilometres a match must be.
TOLERANCES = {"rutford": (0.25, 0.5), "ridgecrest": (2.5, 10.0)}
CHANCE_SHIFTS_S = [-83, -59, -37, 37, 59, 83]
SLIDES = 12
FRESH_START_S = 5


def seconds(times: Any) -> Any:
    return (pd.to_datetime(times, utc=True, format="ISO8601") - pd.Timestamp(0, tz="UTC")).dt.total_seconds()


def detect(*arguments: object) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The alarms, and the same events at their end."""
    records = pd.DataFrame(map(json.loads, command("detect", *arguments).splitlines()))
    records = records.reindex(
        columns=records.columns.union(["type", "id", "time", "origin_time", "magnitude"])
    )
    alarms, updates = (records[records["type"] == kind].set_index("id") for kind in ["event", "update"])
    return alarms, updates.loc[alarms.index]


def kilometres(one: pd.DataFrame, other: pd.DataFrame) -> Any:
    """Between each epicentre of the one and each of the other."""
    north, east = (
        np.subtract.outer(one[axis].values, other[axis].values) for axis in ["latitude", "longitude"]
    )
    return 111.195 * np.hypot(north, east * np.cos(np.radians(other["latitude"].values)))


def matches(
    quakes: pd.DataFrame, found: pd.DataFrame, tolerances: tuple[float, float], shift: float = 0
) -> int:
    """The most pairs that are close, with no event in two."""
    late = np.subtract.outer(seconds(quakes["time"]).values, seconds(found["origin_time"]).values + shift)
    close = (abs(late) <= tolerances[0]) & (kilometres(quakes, found) <= tolerances[1])
    return int(close[linear_sum_assignment(close, maximize=True)].sum())


def false_alarms_per_hour(picks: Path, model: Path) -> str:
    """With each sensor's picks turned round the recording by an amount of its own."""
    table, rng, alarms = pd.read_csv(picks), np.random.default_rng(1), 0
    times = seconds(table["time"])
    start, span = times.min(), times.max() - times.min()
    for _ in range(SLIDES):
        shifts = table["sensor"].map({sensor: rng.uniform(0, span) for sensor in table["sensor"].unique()})
        slid = table.assign(time=start + (times - start + shifts * (table["type"] == "pick")) % span)
        slid.to_csv(path := picks.with_name("slid.csv"), index=False)
        alarms += len(detect(path, "--model", model)[0])
    return f"{alarms} alarms in {SLIDES * span / 3600:.1f} hours of fresh slides"


def local(data: Path, folder: Path) -> None:
    inputs, model = [data / "waveforms", "--sensors", data / "stations.csv"], folder / "model"
    spent = our_cpu_seconds("train", *inputs, "--false-alarms", "2/hour", "-o", model)
    quakes, found, within = (
        pd.read_csv(data / "catalog.csv"),
        detect(*inputs, "--model", model)[1],
        TOLERANCES[data.name],
    )
    chance = np.mean([matches(quakes, found, within, shift) for shift in CHANCE_SHIFTS_S])
    print(f"{data.name}: {matches(quakes, found, within)} of {len(quakes)} in {within}; chance {chance:.1f}")
    print(f"  {len(found)} events; trained in {spent:.1f} processor seconds", flush=True)
    command("pick", *inputs, "-o", folder / "picks.csv")
    print(" ", false_alarms_per_hour(folder / "picks.csv", model))


def outcome(quake: Any, alarms: pd.DataFrame, updates: pd.DataFrame) -> dict[str, float]:
    """How many alarms came in a quake's clip, and how the first after its origin did."""
    delays = seconds(alarms["time"]) - pd.Timestamp(quake.time).timestamp()
    row = {"alarms": (abs(delays) < 900).sum()}
    if len(after := delays[delays.between(0, 900)]):
        last = updates.loc[[after.idxmin()]]
        error = kilometres(last, pd.DataFrame([quake._asdict()]))[0, 0]
        row |= {"delay": after.min(), "km": error, "magnitude_error": last["magnitude"].iloc[0] - quake.mag}
    return row


def openeew(data: Path, folder: Path) -> None:
    quakes, sensors = pd.read_csv(data / "catalog.csv"), ["--sensors", data / "stations.csv"]
    (fresh := folder / "fresh").mkdir()
    for quake, clip in zip(quakes.itertuples(), sorted((data / "traces").iterdir()), strict=True):
        start = pd.Timestamp(quake.time).timestamp() - FRESH_START_S
        with gzip.open(clip, "rt") as lines:
            (fresh / clip.stem).write_text(
                "".join(line for line in lines if json.loads(line)["cloud_t"] > start)
            )
    command("train", data / "traces", *sensors, "--catalog", data / "catalog.csv", "-o", folder / "model")
    runs = {
        name: [detect(traces, "--model", folder / "model")] * len(quakes)
        for name, traces in {"whole catalogue": data / "traces", "fresh start": fresh}.items()
    }
    runs["each quake left out"] = []
    for index in quakes.index:
        quakes.drop(index).to_csv(folder / "others.csv", index=False)
        runs["each quake left out"].append(
            detect(data / "traces", *sensors, "--catalog", folder / "others.csv")
        )
    for name, results in runs.items():
        rows = [outcome(quake, *result) for quake, result in zip(quakes.itertuples(), results, strict=True)]
        table = pd.DataFrame(rows, index=quakes["mag"])
        print(f"openeew, {name}:", table.T.assign(median=table.abs().median()).round(2).to_string(), sep="\n")


if __name__ == "__main__":
    assert DATA, "set SPARSENSE_DATA"
    for name in WORDS or [*TOLERANCES, "openeew"]:
        with tempfile.TemporaryDirectory() as scratch:
            (local if name in TOLERANCES else openeew)(DATA / name, Path(scratch))
