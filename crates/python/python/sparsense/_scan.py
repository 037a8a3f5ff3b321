"""Clusters in a table of readings or counts, with p-values that cover the whole search."""

import json
from typing import Any

import numpy as np
import pandas as pd

from . import _native, _tables
from ._arrays import float_rows, floats
from ._graphs import edge_list, native_graph
from ._tables import Duration, Path

CLUSTER_COLUMNS = ["rank", "sensors", "score", "p_value", "observed", "expected"]


class Findings:
    """What `scan` found.

    Attributes:
        clusters: One row per cluster, best first, with the fields that `sparsense scan` prints.
        power: How strong an event of each size must be to be found, if that was asked.
        summary: The result and the null behind it, in words.
    """

    def __init__(self, native: _native.Scan) -> None:
        self._native: _native.Scan | None = native
        clusters, power, self.summary = native.results()
        self.clusters = pd.DataFrame(json.loads(clusters) or {name: [] for name in CLUSTER_COLUMNS})
        for name in self.clusters.columns.intersection(["start", "end"]):
            if not pd.api.types.is_numeric_dtype(self.clusters[name]):
                self.clusters[name] = pd.to_datetime(self.clusters[name], utc=True, format="ISO8601")
        self.power = pd.DataFrame(json.loads(power)).drop(columns="type", errors="ignore")

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_native": None}

    def __repr__(self) -> str:
        return f"<Findings: {self.summary}>"

    def report(self, path: Path, title: str = "Clusters") -> None:
        """Writes a self-contained `.html` page, or `.geojson` or `.csv`. A pickled copy cannot."""
        if self._native is None:
            raise TypeError("pickled findings leave their table behind; write the report before pickling")
        self._native.report(path, title)


def _is_table(data: Any) -> bool:
    return _tables.is_path(data) or isinstance(data, pd.DataFrame)


def _values(data: Any) -> Any:
    """An array becomes a long table whose sensors and periods are numbered from 0."""
    if isinstance(data, pd.Series):
        return pd.DataFrame({"sensor": data.index, "value": data.to_numpy()})
    if _is_table(data):
        return data
    rows = float_rows(data)
    periods, sensors = np.indices(rows.shape).reshape(2, -1)
    long = pd.DataFrame({"time": periods, "sensor": sensors, "value": rows.ravel()})
    return long if len(rows) > 1 else long.drop(columns="time")


def scan(
    table: Any,
    sensors: Any = None,
    *,
    graph: Any = None,
    population: Any = None,
    detector: str | None = None,
    replicates: int = 999,
    direction: str = "high",
    model: str | None = None,
    latest: bool = False,
    max_periods: int | None = None,
    level: float = 0.05,
    power: bool = False,
    value: str | None = None,
    period: Duration | None = None,
    ignore_time: bool = False,
    seed: int = 0,
) -> Findings:
    """Finds clusters, as `sparsense scan` does.

    Args:
        table: A DataFrame or file with a row per sensor, or wide or long over time; or an array of
            periods by sensors.
        sensors: A DataFrame or file of ids and coordinates, or an array of x and y.
        graph: A NetworkX graph, an adjacency matrix or a file.
        population: A DataFrame or file of the sensors' populations, or one number per sensor of an array.
        detector: What to search for, as a spec such as `"kulldorff:max-share=0.1"`.
        replicates: The number of null tables behind each p-value.
        direction: `"high"`, `"low"` or `"both"`.
        model: `"poisson"`, `"bernoulli"`, `"normal"` or `"permutation"`; by default learned from the table.
        latest: Only clusters that last into the latest period.
        max_periods: The most periods in a cluster.
        level: The p-value at or below which a cluster is significant.
        power: Also work out how strong an event must be to be found.
        value: The column of values, where its name does not give it away.
        period: Pool the rows into periods of this length.
        ignore_time: Pool all times, for a purely spatial scan.
        seed: The source of the null tables.
    """
    if population is not None and not _is_table(population):
        names = population.index if isinstance(population, pd.Series) else range(len(population))
        population = pd.DataFrame({"sensor": names, "population": floats(population)})
    edges = None if graph is None else edge_list(graph)
    options = {
        "table": _tables.table(_values(table), "table"),
        "sensors": None if sensors is None else _tables.sensor_table(sensors),
        "population": None if population is None else _tables.table(population, "population"),
        "edges": None if edges is None else _tables.table(edges, "graph"),
        "matrix": native_graph(graph) if graph is not None and edges is None else None,
        "value": value,
        "period": _tables.optional_duration(period),
        "ignore_time": ignore_time,
        "detector": detector,
        "model": model,
        "direction": direction,
        "latest": latest,
        "max_periods": max_periods,
        "replicates": replicates,
        "level": level,
        "power": power,
        "seed": seed,
    }
    return Findings(_native.Scan(options))
