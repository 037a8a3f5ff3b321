import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.io

import sparsense
from sparsense import compressive, simulate

GRID = nx.convert_node_labels_to_integers(nx.grid_2d_graph(16, 16))
PATCH = [row * 16 + column for row in range(4, 8) for column in range(9, 13)]
SIGNAL = np.isin(np.arange(256), PATCH) * 1.0


def test_denoising_is_the_command_lines(command: Callable[..., str], tmp_path: Path) -> None:
    readings = simulate.add_noise(SIGNAL * 3, "gaussian:1")
    np.save(tmp_path / "y.npy", readings)
    scipy.io.mmwrite(tmp_path / "grid.mtx", nx.to_scipy_sparse_array(GRID))
    command(
        "denoise",
        tmp_path / "y.npy",
        "--graph",
        tmp_path / "grid.mtx",
        "--method",
        "edge-lasso:lambda=1",
        "-o",
        tmp_path / "x.npy",
    )
    denoised = sparsense.denoise(readings[0], GRID, lambda_=1)
    assert np.array_equal(denoised.estimates, np.load(tmp_path / "x.npy")[0])
    assert denoised.fits["lambda"][0] == 1


def test_a_scan_is_the_command_lines(command: Callable[..., str], tmp_path: Path) -> None:
    counts = np.random.default_rng(0).poisson(5 + 10 * SIGNAL)
    table = pd.DataFrame(
        {"id": range(256), "x": np.arange(256) % 16, "y": np.arange(256) // 16, "cases": counts}
    )
    table.to_csv(tmp_path / "table.csv", index=False)
    printed = [
        json.loads(line) for line in command("scan", tmp_path / "table.csv", "--replicates", 99).splitlines()
    ]
    findings = sparsense.scan(table, replicates=99)
    assert findings.clusters["score"].tolist() == [cluster["score"] for cluster in printed]
    findings.report(tmp_path / "report.html")
    assert "<html" in (tmp_path / "report.html").read_text()

    layouts: list[dict[str, Any]] = [
        {"graph": GRID},
        {"graph": nx.to_scipy_sparse_array(GRID)},
        {"sensors": table[["x", "y"]].to_numpy()},
    ]
    for layout in layouts:
        best = sparsense.scan(counts, replicates=99, **layout).clusters.iloc[0]
        assert best["p_value"] == 0.01 and len(set(map(int, best["sensors"])) ^ set(PATCH)) <= 6


@pytest.mark.parametrize(
    ("search", "known"),
    [
        (compressive.direct_search, {"active": 16}),
        (compressive.sequential_search, {"active": 16, "level": 1}),
        (compressive.adaptive_block_search, {"lattice": (16, 16), "block": (4, 4), "level": 1}),
        (compressive.passive_block_search, {"lattice": (16, 16), "block": (4, 4), "measurements": 200}),
        (compressive.exact_search, {"graph": GRID, "level": 1, "cut": 16}),
        (compressive.approximate_search, {"graph": GRID, "deviation": 0.005}),
    ],
)
def test_each_search_finds_the_patch_within_its_energy(search: Any, known: dict[str, Any]) -> None:
    found = search(compressive.Simulated(SIGNAL, 0.005), 256, **known)
    assert len(set(found.sensors) ^ set(PATCH)) <= (8 if search is compressive.approximate_search else 0)
    assert found.energy_left >= 0 and found.measurements > 0


def test_an_instruments_exception_comes_through() -> None:
    class Unplugged(compressive.Simulated):
        def measure(self, sensors: Any, weights: Any) -> float:
            raise TimeoutError("no answer")

    assert compressive.detect(compressive.Simulated(SIGNAL, 0.1), 256, deviation=0.1) > 100
    with pytest.raises(TimeoutError, match="no answer"):
        compressive.direct_search(Unplugged(SIGNAL), 256, active=1)


def test_cascades_follow_the_arcs() -> None:
    outbreaks = simulate.cascades(nx.path_graph(5, nx.DiGraph), 50, probability=1, decay=1)
    assert np.array_equal(outbreaks.sizes, 5 - outbreaks.vertices[outbreaks.starts[:-1]])
    assert np.array_equal(outbreaks.to_dense().sum(axis=1), outbreaks.sizes)


def test_surveillance_takes_dates_and_covariates() -> None:
    weeks = pd.date_range("2023-01-02", periods=30, freq="7D")
    index = pd.MultiIndex.from_product([range(12), weeks, ["old", "young"]], names=["site", "date", "band"])
    rows = index.to_frame(index=False).assign(population=1000, x=lambda rows: rows.site, y=0)
    raised = (rows.site == 3) & (rows.date >= weeks[-2])
    rows["cases"] = np.random.default_rng(0).poisson(np.where(rows.band == "old", 8, 2) * (1 + 4 * raised))
    rows["name"] = "Town " + rows.site.astype(str)
    options: dict[str, Any] = {"covariates": "band", "replicates": 99, "level": 0.01, "max_radius": 3}

    replayed = sparsense.scan(rows, replay=weeks[-3], baseline=(None, "2023-W20"), **options).clusters
    assert replayed["as_of"].tolist() == weeks[-2:].tz_localize("UTC").tolist()
    assert replayed["status"].tolist() == ["new", "ongoing"]
    then = sparsense.scan(rows, latest=True, end=weeks[-2].date(), **options).clusters
    assert then.loc[0, ["names", "status", "population"]].tolist() == [["Town 3"], "new", 2000]
