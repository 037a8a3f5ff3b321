"""Spreads time slides, days of picks and test replicates over a Dask cluster.

Models pickle, and every draw depends only on its seed and number, so the result is that of one process.
Run it as it is for a local cluster, or pass your own `Client` to these functions.
"""

import functools
import operator
from typing import Any

import pandas as pd
from dask.distributed import Client

import sparsense


def recalibrate(
    client: Client, model: sparsense.StreamModel, picks: pd.DataFrame, slides: int, per_task: int
) -> sparsense.StreamModel:
    """The model with its threshold set on this many time slides."""
    shared_model, shared_picks = client.scatter([model, picks], broadcast=True)
    ranges = [range(first, min(first + per_task, slides)) for first in range(0, slides, per_task)]
    tasks = [client.submit(sparsense.StreamModel.slide, shared_model, shared_picks, part) for part in ranges]
    return model.with_background(functools.reduce(operator.add, client.gather(tasks)))


def events_of(day: Any, model: sparsense.StreamModel) -> pd.DataFrame:
    return model.detect(day).events


def detect_days(client: Client, model: sparsense.StreamModel, days: list[Any]) -> pd.DataFrame:
    """The events of separate recordings, each a DataFrame or a path that the workers can read."""
    tasks = client.map(events_of, days, model=client.scatter(model, broadcast=True))
    return pd.concat(client.gather(tasks), ignore_index=True)


def alarms_in_noise(seed: int, detector: sparsense.Detector, snapshots: int) -> int:
    assert detector.noise_ is not None
    quiet = [[0.0] * detector.n_features_in_] * snapshots
    return int(detector.predict(sparsense.simulate.add_noise(quiet, detector.noise_, seed=seed)).sum())


def false_alarm_share(client: Client, detector: sparsense.Detector, seeds: range, per_seed: int) -> float:
    """Checks a snapshot threshold on fresh noise, one task per seed."""
    tasks = client.map(alarms_in_noise, seeds, detector=client.scatter(detector), snapshots=per_seed)
    return float(sum(client.gather(tasks))) / (len(seeds) * per_seed)


def local_client() -> Client:
    return Client(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        worker_dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    )


if __name__ == "__main__":
    network = sparsense.simulate.Quakes(40)
    days = [network.record("6h", seed=seed).picks for seed in range(4)]
    with local_client() as cluster:
        deep = recalibrate(
            cluster, sparsense.train(days[0], network.sensors), days[0], slides=400, per_task=50
        )
        print(deep, detect_days(cluster, deep, days), sep="\n")
