"""Waveforms from files and from ObsPy, which is also the oracle of the formats."""

import importlib
import re
import shutil
from pathlib import Path

import numpy as np
import obspy
import pandas as pd
import pytest
from obspy.core.inventory import Channel, Inventory, Network, Response, Station
from obspy.core.inventory.response import InstrumentSensitivity
from obspy.io.quakeml.core import _validate

import sparsense

MIDNIGHT = obspy.UTCDateTime(2025, 1, 2)
START, SECONDS, RATE = MIDNIGHT - 600, 1200, 50.0
# The waves of the fifth arrive on both sides of midnight.
ORIGINS = [MIDNIGHT - 2.5 + 110 * step for step in range(-4, 5)]
PLACES = {f"S{3 * row + column}": (0.08 * row, 0.08 * column) for row in range(3) for column in range(3)}
EPICENTRE, DEPTH_KM = (0.05, 0.06), 6.0


@pytest.fixture(scope="module")
def inventory() -> Inventory:
    response = Response(instrument_sensitivity=InstrumentSensitivity(1e8, 1.0, "M/S", "COUNTS"))
    stations = [
        Station(
            code, *place, 0, [Channel(f"HH{axis}", "", *place, 0, 0, response=response) for axis in "ZNE"]
        )
        for code, place in PLACES.items()
    ]
    return Inventory([Network("XX", stations)])


@pytest.fixture(scope="module")
def stream() -> obspy.Stream:
    rng, times, traces = np.random.default_rng(1), np.arange(SECONDS * RATE) / RATE, []
    for code, place in PLACES.items():
        path = np.hypot(111.19 * np.hypot(*np.subtract(place, EPICENTRE)), DEPTH_KM)
        for axis, sizes in {"Z": (2000, 1000), "N": (400, 5000), "E": (400, 5000)}.items():
            counts = rng.normal(300, 50, len(times))
            for origin in ORIGINS:
                for speed, size in zip((6.0, 3.5), sizes, strict=True):
                    age = np.clip(times - (origin - START) - path / speed, 0, 99)
                    counts += size * np.sin(35 * age) * np.exp(-2 * age)
            header = {"network": "XX", "station": code, "channel": f"HH{axis}"}
            traces.append(
                obspy.Trace(counts.astype(np.int32), header | {"starttime": START, "delta": 1 / RATE})
            )
    return obspy.Stream(traces)


@pytest.mark.parametrize(
    "options",
    [{"format": "SAC", "byteorder": order} for order in "<>"]
    + [
        {"format": "MSEED", "encoding": encoding, "byteorder": order, "reclen": 512}
        for encoding in ["STEIM1", "STEIM2", "INT16", "INT32", "FLOAT32", "FLOAT64"]
        for order in "<>"
    ],
)
def test_a_file_gives_the_picks_of_its_stream(
    stream: obspy.Stream, options: dict[str, str], tmp_path: Path
) -> None:
    station = stream.select(station="S0").slice(START, START + 300)
    kind = {"INT16": np.int16, "FLOAT32": np.float32, "FLOAT64": np.float64}.get(options.get("encoding", ""))
    for trace in station.copy():
        trace.data = trace.data.astype(kind or np.int32)
        trace.write(str(tmp_path / trace.id), **options)
    picks = sparsense.pick(station)
    assert (picks["score"] > 100).sum() == 4
    pd.testing.assert_frame_equal(sparsense.pick(tmp_path), picks)


def test_a_masked_gap_makes_no_pick(stream: obspy.Stream) -> None:
    station = stream.select(station="S0").slice(START, START + 150).copy().cutout(START + 40, START + 70)
    picks = sparsense.pick(station.copy().merge(), min_score=15)
    assert picks["type"].eq("heartbeat").all()
    pd.testing.assert_frame_equal(sparsense.pick(station.merge(fill_value=0), min_score=15), picks)


def test_a_stream_and_an_inventory_give_a_valid_catalog(
    stream: obspy.Stream, inventory: Inventory, tmp_path: Path
) -> None:
    found = sparsense.detect(stream, inventory, false_alarms="1/hour", slides=20)
    catalog = sparsense.to_obspy(found)
    assert len(catalog) == len(ORIGINS) == sparsense.evaluate(found, catalog)["found"]
    for event, time in zip(catalog, ORIGINS, strict=True):
        origin = event.preferred_origin()
        assert abs(origin.time - time) < 0.5 and abs(origin.depth - 1000 * DEPTH_KM) < 3000
        assert (origin.latitude, origin.longitude) == pytest.approx(EPICENTRE, abs=0.02)
        assert (
            origin.origin_uncertainty.horizontal_uncertainty > 0 and 1 < event.preferred_magnitude().mag < 3
        )
        assert len(origin.arrivals) >= 16 and origin.arrivals[0].pick_id.get_referred_object() in event.picks
    for name in ["events.xml", "events.pha"]:
        sparsense.write_catalog(found, tmp_path / name)
    assert _validate(tmp_path / "events.xml")
    phases = obspy.read_events(tmp_path / "events.pha", format="HYPODDPHA")
    assert [len(event.picks) for event in phases] == [len(event.picks) for event in catalog]
    assert abs(phases[0].picks[0].time - catalog[0].picks[0].time) < 1e-3


def test_dask_gives_the_catalogue_of_one_process_across_midnight(
    stream: obspy.Stream, inventory: Inventory, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    for day, half in enumerate([stream.slice(None, MIDNIGHT), stream.slice(MIDNIGHT)]):
        (tmp_path / str(day)).mkdir()
        for trace in half:
            trace.write(str(tmp_path / str(day) / trace.id), format="MSEED")
    inventory.write(str(tmp_path / "stations.xml"), format="STATIONXML")
    shutil.copy(__file__, tmp_path)
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "examples")
    monkeypatch.setattr("sparsense._waveforms.FILES_PER_TASK", 7)
    with importlib.import_module("on_dask").local_client() as client:
        picks = sparsense.pick(tmp_path, inventory, client=client)
        spread = sparsense.detect(tmp_path, client=client, false_alarms="1/hour", slides=20)

    pd.testing.assert_frame_equal(picks, sparsense.pick(stream, inventory))
    assert spread.records == sparsense.detect(tmp_path, false_alarms="1/hour", slides=20).records
    assert len(spread.events) == len(ORIGINS)


def test_the_examples_of_the_manual_run(
    stream: obspy.Stream, inventory: Inventory, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    page = Path(__file__).parents[3] / "docs/waveforms.md"
    examples = re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
    assert len(examples) == 2
    monkeypatch.chdir(tmp_path)
    Path("sim/waveforms").mkdir(parents=True)
    stream.write("sim/waveforms/all", format="MSEED")
    inventory.write("sim/stations.xml", format="STATIONXML")
    exec(compile("\n".join(examples), page, "exec"), {})
