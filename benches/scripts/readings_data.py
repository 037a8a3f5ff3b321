"""Prints the figures of docs/readings.md from the data in SPARSENSE_DATA. Name checks to run only those.

Each is measured through the command line with default settings, beside Mahalanobis distance with CUSUM.
"""

import json
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from harness import DATA, WORDS, command, our_cpu_seconds
from numpy.typing import NDArray

Table = NDArray[np.float64]
Events = list[dict[str, Any]]
HOUR, WEEK, MONTH = 3600, 604_800, 2_629_800
# Alarms of the baseline this close together are one, as they are for `shift`.
QUIET_ROUNDS = 12


def seconds(times: Any) -> Table:
    if pd.api.types.is_numeric_dtype(times):
        return np.asarray(times, float)
    return np.array([pd.Timestamp(time).timestamp() for time in times])


def train(folder: Path, readings: pd.DataFrame, budget: str, *layout: object) -> None:
    readings.to_csv(folder / "train.csv")
    command("train", folder / "train.csv", "--false-alarms", budget, *layout, "-o", folder / "model")


def detect(folder: Path, readings: pd.DataFrame) -> Events:
    readings.to_csv(folder / "test.csv")
    lines = command("detect", folder / "test.csv", "--model", folder / "model").splitlines()
    events = [record for record in map(json.loads, lines) if record["type"] == "event"]
    return [event | {"time": pd.Timestamp(event["time"]).timestamp()} for event in events]


def mahalanobis_cusum(training: pd.DataFrame, test: pd.DataFrame, interval: float) -> Table:
    """The times of its alarms, at the lowest threshold that keeps the budget on the training data."""
    mean, scale = training.mean(), training.std().replace(0, 1)
    before, after = (((part - mean) / scale).fillna(0).to_numpy() for part in (training, test))
    precision = np.linalg.inv(np.cov(before.T) + 1e-6 * np.eye(len(mean)))
    usual, distances = (np.sqrt(((part @ precision) * part).sum(axis=1)) for part in (before, after))
    allowance = usual.mean() + usual.std() / 2

    def alarms(values: Table, threshold: float) -> list[int]:
        total, last, rows = 0.0, -np.inf, []
        for row, excess in enumerate((values - allowance).tolist()):
            total = max(0.0, total + excess)
            if total > threshold:
                rows += [row] * (row - last > QUIET_ROUNDS)
                total, last = 0.0, row
        return rows

    allowed, threshold = np.ptp(seconds(training.index)) / interval, 1e4
    while len(alarms(usual, threshold / 1.1)) <= allowed and threshold > 0.1:
        threshold /= 1.1
    return seconds(test.index)[alarms(distances, threshold)]


def score(alarms: Any, labels: pd.DataFrame, early: float = 0) -> tuple[list[float], int]:
    """The delay of each interval found, and the alarms outside all. They may come `early` by so much."""
    times, starts, ends = np.sort(alarms), seconds(labels["start"]), seconds(labels["end"])
    inside = (times >= starts[:, None] - early) & (times <= ends[:, None])
    delays = [max(times[row][0] - start, 0) for row, start in zip(inside, starts, strict=True) if row.any()]
    return delays, int((~inside.any(axis=0)).sum())


def batadal(data: Path, folder: Path) -> None:
    clean, attacked = (pd.read_csv(data / f"{name}.csv.gz", index_col=0) for name in ("clean", "attacked"))
    labels, analogue = (
        pd.read_csv(data / "attacks.csv"),
        [name for name in clean if not name.startswith("S_")],
    )
    print(f"BATADAL at 1/month, {np.ptp(seconds(attacked.index)) / MONTH:.1f} false alarms allowed")
    found = {"Mahalanobis": list(mahalanobis_cusum(clean, attacked, MONTH))}
    variants: list[tuple[str, list[str], list[object]]] = [
        ("shift", list(clean), []),
        ("shift, with positions", list(clean), ["--sensors", data / "sensors.csv"]),
        ("shift, analogue channels", analogue, []),
    ]
    for name, columns, layout in variants:
        train(folder, clean[columns], "1/month", *layout)
        found[name] = [event["time"] for event in detect(folder, attacked[columns])]
        print(f"  {name}: {len(detect(folder, clean[columns]))} alarms in the year of training")
    for name, alarms in found.items():
        for early in (0, HOUR):
            delays, false = score(alarms, labels, early)
            hours = np.array(delays) / HOUR
            print(f"  {name}, {early} s early: {len(hours)} of 7, median {np.median(hours)} h, {false} false")


def servers(data: Path, folder: Path) -> None:
    print("Servers at 1/week, 2.1 false alarms allowed on each")
    for name, labels in pd.read_csv(data / "anomalies.csv").groupby("file"):
        readings = pd.read_csv(data / f"{name}.csv.gz", index_col=0)
        is_test = readings.index >= labels["test_starts"].iloc[0]
        train(folder, readings[~is_test], "1/week")
        ours = [event["time"] for event in detect(folder, readings[is_test])]
        theirs = list(mahalanobis_cusum(readings[~is_test], readings[is_test], WEEK))
        for method, alarms in [("shift", ours), ("Mahalanobis", theirs)]:
            delays, false = score(alarms, labels)
            print(f"  {name}, {method}: {len(delays)} of {len(labels)}, {false} false")


def weather(data: Path, folder: Path) -> None:
    readings = pd.read_csv(data / "temperature.csv", index_col=0)
    stations = (
        pd.read_csv(data / "sensors.csv", dtype={"sensor": str}).set_index("sensor").loc[readings.columns]
    )
    places = stations[["latitude", "longitude"]].to_numpy() * [1, np.cos(np.radians(48))]
    nearest = np.argsort(np.linalg.norm(places[:, None] - places, axis=2))
    halves = readings.iloc[: len(readings) // 2], readings.iloc[len(readings) // 2 :]
    for name, (training, test) in {"first": halves, "second": halves[::-1]}.items():
        train(folder, training, "1/week", "--sensors", data / "sensors.csv")
        times, false, rng = seconds(test.index), detect(folder, test), np.random.default_rng(2014)
        print(f"Weather at 1/week, trained on the {name} half: {len(false)} false of 2.2 allowed")
        for kelvin, count in [(5, 6), (20, 6), (100, 1)]:
            hours, right, plain = [], [], 0
            for _ in range(40):
                start, chosen = rng.integers(len(test) - 6), nearest[rng.integers(len(places)), :count]
                warmed = test.copy()
                warmed.iloc[start : start + 6, chosen] += kelvin
                first, last = times[start], times[start + 5]
                plain += any(first <= time <= last for time in mahalanobis_cusum(training, warmed, WEEK))
                events = [event for event in detect(folder, warmed) if event not in false]
                for event in [event for event in events if first <= event["time"] <= last][:1]:
                    hours.append((event["time"] - first) / HOUR)
                    right.append(np.isin(event["sensors"], readings.columns[chosen]).mean())
            found = (
                f"{len(hours)} of 40, {hours.count(0)} at once, {np.mean(right):.0%} of named stations right"
            )
            print(f"  +{kelvin} K on {count} for 6 h: {found}; Mahalanobis {plain}")


def large(_: Path, folder: Path) -> None:
    """Generated: 100,000 scattered sensors that share a swing, with a step on 30 of them in round 60."""
    sensors, rounds, rng = 100_000, 100, np.random.default_rng(0)
    names, places = [f"s{index}" for index in range(sensors)], rng.uniform(0, 300, (sensors, 2))
    pd.DataFrame(places, pd.Index(names, name="sensor"), ["x", "y"]).to_csv(folder / "sensors.csv")
    patch = np.argsort(np.linalg.norm(places - 150, axis=1))[:30]
    for name, step in [("train", 0), ("test", 100)]:
        values = 100 * (rng.normal(size=(rounds, sensors)) + rng.normal(size=(rounds, 1)))
        values[60:, patch] += step
        rows = np.column_stack([np.arange(rounds), values.round().astype(int)])
        np.savetxt(folder / f"{name}.csv", rows, "%d", ",", header=",".join(["time", *names]), comments="")
    layout = ["--sensors", folder / "sensors.csv", "--false-alarms", "1/day"]
    training = our_cpu_seconds("train", folder / "train.csv", *layout, "-o", folder / "model")
    detection = ["detect", folder / "test.csv", "--model", folder / "model"]
    rate = sensors * rounds / our_cpu_seconds(*detection)
    print(
        f"100,000 sensors: {training:.0f} processor seconds to train, {rate:,.0f} readings a second to detect"
    )
    for event in map(json.loads, command(*detection).splitlines()):
        right = np.isin(event.get("sensors", []), [names[index] for index in patch])
        print(f"  {event['type']} at {event['time']}: {right.sum()} of {len(right)} named sensors right")


if __name__ == "__main__":
    if DATA is None:
        sys.exit("set SPARSENSE_DATA to the folder that holds batadal, servers and weather")
    checks = {check.__name__: check for check in (batadal, servers, weather, large)}
    for name in WORDS or checks:
        with tempfile.TemporaryDirectory() as scratch:
            checks[name](DATA / name, Path(scratch))
