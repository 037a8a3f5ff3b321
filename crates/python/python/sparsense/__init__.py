"""Finds weak, spread-out events in large networks of noisy sensors, at a stated false-alarm budget.

`detect` goes from waveforms or picks to events, and `Detector` scores snapshots. Long calls release the GIL
and stop on Ctrl-C. Remarks on the data go to the logger `sparsense`.
"""

from . import _native, compressive, simulate
from ._basis import Basis
from ._bulletin import to_obspy, write_catalog
from ._catalogue import load, methods
from ._compare import compare
from ._coverage import Coverage, coverage, train_without_recording
from ._denoise import Denoised, denoise
from ._detector import Detector, Threshold
from ._monitor import Monitor
from ._native import Background
from ._scan import Findings, scan
from ._streams import Detections, StreamModel, detect, evaluate, train
from ._waveforms import pick
from .errors import BudgetError, InputError, ModelFileError, NotFittedError, SolverError, SparsenseError

__version__ = _native.VERSION

__all__ = [
    "Background",
    "Basis",
    "BudgetError",
    "Coverage",
    "Denoised",
    "Detections",
    "Detector",
    "Findings",
    "InputError",
    "ModelFileError",
    "Monitor",
    "NotFittedError",
    "SolverError",
    "SparsenseError",
    "StreamModel",
    "Threshold",
    "compare",
    "compressive",
    "coverage",
    "denoise",
    "detect",
    "evaluate",
    "load",
    "methods",
    "pick",
    "scan",
    "set_threads",
    "simulate",
    "to_obspy",
    "train",
    "train_without_recording",
    "write_catalog",
]


def set_threads(threads: int) -> None:
    """Sets how many threads later calls use; 0 means one per core. Results do not depend on it."""
    _native.set_threads(threads)
