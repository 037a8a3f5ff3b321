"""Threads, signals, forks and Dask."""

import importlib
import multiprocessing
import signal
import threading
from pathlib import Path

import networkx as nx
import numpy as np
import pytest

import sparsense
from sparsense import Detections, Detector
from sparsense.simulate import Recording


def test_ctrl_c_stops_work_that_would_take_hours(recording: Recording, found: Detections) -> None:
    # A shell's background jobs start with the signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # The timer's thread can only run because the GIL is released.
    threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        found.model.slide(recording.picks, range(20_000_000))


def threshold() -> float:
    fitted = Detector(noise="binary:0.1", graph=nx.path_graph(50), false_alarms=1e-6).fit()
    assert fitted.threshold_ is not None
    return fitted.threshold_.level


def test_any_number_of_threads_gives_one_result() -> None:
    sparsense.set_threads(1)
    alone = threshold()
    nested = sparsense.compare({"max": Detector("max").fit(np.eye(4))}, np.eye(4), "gaussian:0.1", trials=100)
    sparsense.set_threads(3)
    assert threshold() == alone and nested["auc"]["max"] == 1


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="no fork here")
def test_a_forked_child_gets_threads_of_its_own() -> None:
    here = threshold()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(threshold).get(timeout=120) == here


def test_dask_gives_the_result_of_one_process(
    recording: Recording, found: Detections, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "examples")
    example = importlib.import_module("on_dask")
    days = [recording.picks[:1000], recording.picks[1000:]]
    detector = Detector("avg", noise="gaussian:1", false_alarms=0.05).fit(np.eye(4))
    with example.local_client() as client:
        spread = example.recalibrate(client, found.model, recording.picks, slides=100, per_task=30)
        events = example.detect_days(client, spread, days)
        share = example.false_alarm_share(client, detector, range(4), 500)

    alone = found.model.with_background(found.model.slide(recording.picks, range(100)))
    assert spread.threshold == alone.threshold
    assert events["score"].tolist() == [score for day in days for score in alone.detect(day).events["score"]]
    assert share == sum(example.alarms_in_noise(seed, detector, 500) for seed in range(4)) / 2000
