"""A model without a recording, its coverage, and a monitor that runs it."""

import pickle
import time
from pathlib import Path

import pandas as pd
import pytest

import sparsense

SENSORS = pd.DataFrame([{"id": f"s{n}", "x": n % 4 * 5, "y": n // 4 * 5} for n in range(16)])


@pytest.fixture(scope="module")
def model() -> sparsense.StreamModel:
    return sparsense.train_without_recording(SENSORS, "10/hour", false_alarms="1/hour")


def push_noise_and_a_quake(monitor: sparsense.Monitor) -> list[str]:
    travel = ((SENSORS.x - 7) ** 2 + (SENSORS.y - 8) ** 2 + 36) ** 0.5 / 6
    noise = [(f"s{n % 16}", 23.0 * n) for n in range(300)]
    quake = sorted(zip(SENSORS.id, 6900 + travel, strict=True), key=lambda pick: pick[1])
    pushes = [monitor.push(sensor, 1.7e9 + seconds) for sensor, seconds in noise + quake[:7]]
    return [record["type"] for records in pushes for record in records]


def test_an_alarm_comes_with_its_last_pick_or_from_a_poll(model: sparsense.StreamModel) -> None:
    assert push_noise_and_a_quake(sparsense.Monitor(model, lateness=0)).count("event") == 1
    monitor = sparsense.Monitor(model)
    kinds = push_noise_and_a_quake(monitor)
    time.sleep(0.11)
    assert [*kinds, *(record["type"] for record in monitor.poll())].count("event") == 1


def test_joins_must_be_allowed_and_stay_so_in_a_pickle(model: sparsense.StreamModel) -> None:
    for allow_joins, kind in [(False, "unmatched"), (True, "joined")]:
        monitor = pickle.loads(pickle.dumps(sparsense.Monitor(model, allow_joins=allow_joins)))
        assert [record["kind"] for record in monitor.push("new", 1.7e9, x=1, y=2)] == [kind]


def test_coverage_is_best_inside_the_network(model: sparsense.StreamModel, tmp_path: Path) -> None:
    coverage = sparsense.coverage(model, cells=3)
    assert list(coverage.cells) == ["x", "y", "magnitude", "delay_s", "strong_quake_delay_s"]
    assert coverage.cells.magnitude.idxmin() == 4
    deaf = sparsense.coverage(model, cells=3, trigger=2e-3).cells
    assert (deaf.magnitude - coverage.cells.magnitude).between(1.0, 1.15).all()
    coverage.report(tmp_path / "map.html")
    assert "Smallest magnitude" in (tmp_path / "map.html").read_text()
    with pytest.raises(sparsense.InputError, match="30/hour"):
        sparsense.train_without_recording(SENSORS, "30")
