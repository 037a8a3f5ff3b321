"""Denoising on a graph."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from . import _native
from ._arrays import Floats, column_ids, float_rows, floats
from ._estimator import spec
from ._graphs import native_graph


@dataclass(frozen=True)
class Denoised:
    """The `estimates`, shaped like the readings and with nothing missing, and how each row was fitted."""

    estimates: Floats
    fits: pd.DataFrame


def denoise(
    readings: Any,
    graph: Any,
    method: str = "edge-lasso",
    *,
    weights: Any = None,
    seed: int = 0,
    **settings: Any,
) -> Denoised:
    """Estimates the signal behind noisy readings, given which sensors are expected to agree.

    Args:
        readings: One snapshot, or one per row. NaN is a missing reading.
        graph: A NetworkX graph, an adjacency matrix or a file.
        method: A name from `methods()`, or a whole spec.
        weights: How much each sensor is trusted: the inverse of its noise variance, up to a factor.
        seed: The source of all randomness.
        **settings: The method's own keys. Write `lambda` as `lambda_`; by default the data choose it.
    """
    rows = float_rows(readings)
    links = native_graph(graph, rows.shape[1], column_ids(readings))
    trust = None if weights is None else floats(weights).ravel()
    estimates, fits = _native.denoise(spec(method, settings), rows, links, trust, seed)
    return Denoised(estimates[0] if np.ndim(readings) == 1 else estimates, pd.DataFrame(json.loads(fits)))
