"""The circular Poisson scan beside SaTScan, whose batch binary is named by SATSCAN."""

import json
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from harness import QUICK, THREADS, Comparison, command, seconds

REPLICATES = 999
CASES_PER_SITE = 10

# Every setting not given here keeps SaTScan's default.
PARAMETERS = """\
[Input]
CaseFile={stem}.cas
PopulationFile={stem}.pop
CoordinatesFile={stem}.geo
PrecisionCaseTimes=0
CoordinatesType=0
StartDate=2000/1/1
EndDate=2000/12/31
[Analysis]
AnalysisType=1
ModelType=0
ScanAreas=1
[Output]
ResultsFile={stem}.txt
MostLikelyClusterEachCentroidASCII=y
[Spatial Window]
MaxSpatialSizeInPopulationAtRisk={percent}
[Inference]
PValueReportType=1
MonteCarloReps={replicates}
[Spatial Output]
ReportHierarchicalClusters=y
ReportGiniClusters=n
[Run Options]
NumberParallelProcesses={threads}
LogRunToHistoryFile=n
[System]
Version=10.3.2
"""


def write_sites(stem: Path, sites: int) -> None:
    """Uniform sites with log-normal populations and no cluster, in SaTScan's files."""
    rng = np.random.default_rng(sites)
    places = rng.uniform(0, 100, (sites, 2))
    people = np.ceil(rng.lognormal(8, 1, sites)).astype(int)
    cases = rng.multinomial(CASES_PER_SITE * sites, people / people.sum())
    columns = {
        ".geo": [f"{x:.6f} {y:.6f}" for x, y in places],
        ".pop": [f"2000 {count}" for count in people],
        ".cas": [str(count) for count in cases],
    }
    for suffix, lines in columns.items():
        stem.with_suffix(suffix).write_text("".join(f"s{site} {line}\n" for site, line in enumerate(lines)))


def compare(binary: str, stem: Path, sites: int, percent: int) -> Comparison:
    parameters = stem.with_suffix(".prm")
    parameters.write_text(
        PARAMETERS.format(stem=stem, percent=percent, replicates=REPLICATES, threads=THREADS)
    )
    theirs = seconds(lambda: subprocess.run([binary, parameters], check=True, capture_output=True), 1)

    def ours() -> str:
        search = f"kulldorff:max-share={percent / 100}"
        return command("scan", stem.with_suffix(".cas"), "--detector", search, "--replicates", REPLICATES)

    score = json.loads(ours().splitlines()[0])["score"]
    results = stem.with_suffix(".txt").read_text()
    their_score = float(results.split("Log likelihood ratio")[1].split(":")[1].split()[0])
    if abs(score - their_score) > 1e-5:
        raise ValueError(f"the best cluster scores {score}, and {their_score} in SaTScan")
    return Comparison(
        job=f"Poisson circles, {sites:,} sites, clusters up to {percent}%",
        interface="command line",
        peer="SaTScan",
        our_seconds=seconds(ours),
        peer_seconds=theirs,
        target=10.0 if sites >= 5000 else 2.0,
        note=f"{REPLICATES} replicates; the same best score",
    )


def comparisons(folder: Path) -> Iterator[Comparison]:
    binary = os.environ.get("SATSCAN")
    if not binary:
        return
    for sites in [100] if QUICK else [1000, 5000]:
        stem = folder.resolve() / f"sites{sites}"
        write_sites(stem, sites)
        for percent in (50, 5):
            yield compare(binary, stem, sites, percent)
