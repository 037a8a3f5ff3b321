import os
import subprocess
from collections.abc import Callable
from pathlib import Path

import pytest

import sparsense

ROOT = Path(__file__).parents[3]


@pytest.fixture(scope="session")
def command() -> Callable[..., str]:
    """Runs the command line, which `cargo build` makes, and returns what it printed."""
    binary = os.environ.get("SPARSENSE_BINARY", ROOT / "target/debug/sparsense")

    def run(*arguments: object) -> str:
        return subprocess.run(
            [binary, *map(str, arguments)], check=True, capture_output=True, text=True
        ).stdout

    return run


@pytest.fixture(scope="session")
def recording() -> sparsense.simulate.Recording:
    return sparsense.simulate.Quakes(30).record("2h", quakes_per_day=150)


@pytest.fixture(scope="session")
def found(recording: sparsense.simulate.Recording) -> sparsense.Detections:
    return sparsense.detect(recording.picks, recording.sensors)
