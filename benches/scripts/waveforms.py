"""From miniSEED to picks against ObsPy, and to a catalogue against QuakeMigrate, on Rutford or a stand-in."""

import contextlib
import io
import logging
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import obspy
import pandas as pd
from harness import DATA, QUICK, THREADS, Comparison, command, our_cpu_seconds
from obspy.signal.trigger import recursive_sta_lta, trigger_onset
from pyproj import Proj
from quakemigrate import QuakeScan
from quakemigrate.io import Archive
from quakemigrate.lut import compute_traveltimes
from quakemigrate.signal.onsets import STALTAOnset

# The bands, windows, speeds and grid are those of QuakeMigrate's own example for Rutford.
BANDS_HZ = {"P": [20, 200, 4], "S": [10, 125, 4]}
WINDOWS_S = {"P": [0.01, 0.25], "S": [0.05, 0.5]}
SPEEDS = {"vp": 3.841, "vs": 1.970}
HALF_WIDTH_KM, DEPTHS_KM, SPACING_KM = 4.9, (-0.35, 3.55), 1.0 if QUICK else 0.1
# Its work is the same for every step of 0.75 s, so a stretch is timed and scaled to the recording.
STEP_S, STEPS = 0.75, 2 if QUICK else 20


def cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def obspy_picks(files: list[Path], band: list[int], windows: list[float]) -> None:
    for file in files:
        for trace in obspy.read(file).detrend("demean").filter("bandpass", freqmin=band[0], freqmax=band[1]):
            short, long = (int(window * trace.stats.sampling_rate) for window in windows)
            trigger_onset(recursive_sta_lta(trace.data, short, long), 3, 1)


def picking(name: str, waveforms: Path, band: list[int], windows: list[float]) -> Comparison:
    files, runs = sorted(waveforms.iterdir()), range(1 if QUICK else 5)
    times = [
        (our_cpu_seconds("pick", waveforms), cpu_seconds(lambda: obspy_picks(files, band, windows)))
        for _ in runs
    ]
    ours, theirs = map(min, zip(*times, strict=True))
    return Comparison(f"Read and pick {name}", "command line", "ObsPy", ours, theirs, 5, "processor seconds")


def quakemigrate_cpu_seconds(waveforms: Path, sensors: Path, folder: Path) -> float:
    """Its detection stage alone, without the travel-time table before it or the location after."""
    listed, stream = pd.read_csv(sensors), obspy.read(waveforms / "*")
    stations = pd.DataFrame({"Name": listed.iloc[:, 0].str.split(".").str[-1]}).assign(
        Latitude=listed["latitude"],
        Longitude=listed["longitude"],
        Elevation=-listed.get("elevation_m", 0) / 1000,
    )
    local = Proj(proj="tmerc", units="km", lon_0=listed["longitude"].mean(), lat_0=listed["latitude"].mean())
    low, high = (
        [*local(side * HALF_WIDTH_KM, side * HALF_WIDTH_KM, inverse=True), depth]
        for side, depth in zip((-1, 1), DEPTHS_KM, strict=True)
    )
    grid = obspy.core.AttribDict(
        ll_corner=low,
        ur_corner=high,
        node_spacing=[SPACING_KM] * 3,
        grid_proj=local,
        coord_proj=Proj(proj="longlat"),
    )
    # It reads its files again at every step, so it gets short ones.
    start, seconds = stream[0].stats.starttime + 10, stream[0].stats.endtime - stream[0].stats.starttime
    (short := folder / "short").mkdir()
    for trace in stream.slice(None, start + STEPS * STEP_S + 10):
        trace.write(str(short / f"{trace.stats.station}.{trace.stats.channel}"), format="MSEED")
    with contextlib.redirect_stdout(io.StringIO()):
        table = compute_traveltimes(grid, stations, method="homogeneous", phases=["P", "S"], **SPEEDS)
        onset = STALTAOnset(sampling_rate=1000, bandpass_filters=BANDS_HZ, sta_lta_windows=WINDOWS_S)
        archive = Archive(archive_path=short, stations=stations, format="{station}.*")
        scan = QuakeScan(archive, table, onset, str(folder), "peer", timestep=STEP_S, threads=THREADS)
        logging.disable(logging.INFO)
        spent = cpu_seconds(lambda: scan.detect(str(start), str(start + STEPS * STEP_S)))
    return float(spent * seconds / (STEPS * STEP_S))


def comparisons(folder: Path) -> Iterator[Comparison]:
    """Every comparison of this area."""
    if DATA and not QUICK:
        name, waveforms, sensors = "Rutford", DATA / "rutford/waveforms", DATA / "rutford/stations.csv"
        yield picking("Ridgecrest", DATA / "ridgecrest/waveforms", [2, 20], [0.2, 2.5])
    else:
        name, waveforms, sensors = "simulated waveforms", folder / "waveforms", folder / "sensors.csv"
        network = ["--sensors", 10, "--spacing", 1, "--sample-rate", 1000, "--quakes-per-day", 4000]
        command("simulate", "waveforms", *network, "--duration", "2min" if QUICK else "15min", "-o", folder)
    yield picking(name, waveforms, BANDS_HZ["P"], WINDOWS_S["P"])
    options = ["--sensors", sensors, "--false-alarms", "2/hour", "--report", folder / "events.xml"]
    ours = our_cpu_seconds("detect", waveforms, *options, *(["--slides", 4] if QUICK else []))
    theirs = quakemigrate_cpu_seconds(waveforms, sensors, folder)
    note = f"processor seconds; its time for {STEPS * STEP_S:g} s, scaled"
    yield Comparison(f"Files to a catalogue, {name}", "command line", "QuakeMigrate", ours, theirs, 100, note)
