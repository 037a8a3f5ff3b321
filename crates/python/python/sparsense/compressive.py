"""Finds a raised pattern by measuring weighted sums of sensors, within a budget of energy.

A measurement costs the sum of its squared weights. One that the budget cannot cover never reaches the
instrument, and an exception that the instrument raises comes through unchanged.
"""

from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._arrays import Floats, floats
from ._graphs import native_graph


class Instrument(Protocol):
    """Anything that measures weighted sums of its sensors."""

    @property
    def sensors(self) -> int:
        """The number of sensors."""

    def measure(self, sensors: NDArray[np.int64], weights: Floats) -> float:
        """The sum of weight times signal over these sensors, plus noise that the weights do not change."""


class Simulated:
    """An instrument that reads a known signal through Gaussian noise of this deviation."""

    def __init__(self, signal: Any, deviation: float = 1.0, seed: int = 0) -> None:
        self._signal = floats(signal).ravel()
        self._deviation = deviation
        self._random = np.random.default_rng(seed)
        self.sensors = len(self._signal)

    def measure(self, sensors: NDArray[np.int64], weights: Floats) -> float:
        """See `Instrument.measure`."""
        return float(self._signal[sensors] @ weights + self._random.normal(0, self._deviation))


@dataclass(frozen=True)
class Found:
    """The `sensors` found to be raised, with the `energy_left` and the number of `measurements` taken."""

    sensors: list[int]
    energy_left: float
    measurements: int


def _search(instrument: Instrument, energy: float, seed: int = 0, **plan: Any) -> Found:
    return Found(*_native.search(instrument, instrument.sensors, energy, SimpleNamespace(**plan), seed))


def detect(instrument: Instrument, energy: float, *, deviation: float) -> float:
    """One sum of all sensors, in deviations of the noise: standard normal if nothing is raised."""
    return float(
        _native.search(instrument, instrument.sensors, energy, SimpleNamespace(deviation=deviation), 0)[0]
    )


def direct_search(instrument: Instrument, energy: float, *, active: int) -> Found:
    """Measures every sensor alone, and keeps the `active` highest."""
    return _search(instrument, energy, active=active)


def sequential_search(
    instrument: Instrument, energy: float, *, active: int, level: float, seed: int = 0
) -> Found:
    """Finds about `active` scattered sensors at `level`, by rounds that each discard quiet ones."""
    return _search(instrument, energy, seed, active=active, level=level)


def adaptive_block_search(
    instrument: Instrument, energy: float, *, lattice: tuple[int, int], block: tuple[int, int], level: float
) -> Found:
    """Finds a block of known size at `level` in a lattice, whose sensors are numbered row by row."""
    return _search(instrument, energy, lattice=lattice, block=block, level=level)


def passive_block_search(
    instrument: Instrument,
    energy: float,
    *,
    lattice: tuple[int, int],
    block: tuple[int, int],
    measurements: int,
    seed: int = 0,
) -> Found:
    """Finds such a block from measurements with random weights, all chosen in advance."""
    return _search(instrument, energy, seed, lattice=lattice, block=block, measurements=measurements)


def exact_search(
    instrument: Instrument, energy: float, *, graph: Any, level: float, cut: int, seed: int = 0
) -> Found:
    """Finds a patch at `level` that at most `cut` edges leave, down a random spanning tree of the graph."""
    return _search(
        instrument, energy, seed, graph=native_graph(graph, instrument.sensors), level=level, cut=cut
    )


def approximate_search(
    instrument: Instrument, energy: float, *, graph: Any, deviation: float, seed: int = 0
) -> Found:
    """Finds most of a patch on a graph, knowing only the deviation of the noise."""
    return _search(
        instrument, energy, seed, graph=native_graph(graph, instrument.sensors), deviation=deviation
    )
