"""Picks per CPU second against PyOcto, on the degraded Italy day or a simulated stand-in."""

import time
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import pyocto
from harness import DATA, QUICK, Comparison, command, our_cpu_seconds


def pyocto_cpu_seconds(picks_file: Path, sensors_file: Path) -> float:
    picks, stations = pd.read_csv(picks_file), pd.read_csv(sensors_file)
    picks = picks.set_axis(["station", "time"], axis=1)
    seconds = (pd.to_datetime(picks["time"]) - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
    if "latitude" in stations:
        stations["x"] = (stations["longitude"] - stations["longitude"].mean()) * 81.6
        stations["y"] = (stations["latitude"] - stations["latitude"].mean()) * 111.2
    stations = stations.assign(id=stations.iloc[:, 0], z=0.0)
    associator = pyocto.OctoAssociator(
        xlim=(stations["x"].min(), stations["x"].max()),
        ylim=(stations["y"].min(), stations["y"].max()),
        zlim=(0, 20),
        velocity_model=pyocto.VelocityModel0D(5.8, 3.3, tolerance=0.6, association_cutoff_distance=45),
        time_before=60,
        n_picks=17,
        n_p_picks=17,
        n_s_picks=0,
        n_p_and_s_picks=0,
        n_threads=1,
    )
    start = time.process_time()
    associator.associate(picks.assign(time=seconds, phase="P"), stations)
    return time.process_time() - start


def comparisons(folder: Path) -> Iterator[Comparison]:
    data = None if QUICK else DATA
    if data:
        picks, sensors = data / "italy/picks-degraded.csv.gz", data / "italy/stations.csv"
    else:
        noise = ["--false-picks-per-hour", 200, "--no-phases", "--duration", "1h" if QUICK else "24h"]
        command("simulate", "picks", "--sensors", 60, *noise, "-o", folder)
        picks, sensors = folder / "picks.csv", folder / "sensors.csv"
    model = folder / "stream.model"
    command("train", picks, "--sensors", sensors, "--slides", 8, "-o", model)
    ours = min(our_cpu_seconds("detect", picks, "--model", model) for _ in range(3))
    job = f"Find quakes in {'an hour' if QUICK else 'a day'} of noisy picks" + (
        "" if data else " (simulated)"
    )
    note = "processor seconds"
    yield Comparison(job, "command line", "PyOcto", ours, pyocto_cpu_seconds(picks, sensors), 200, note)
