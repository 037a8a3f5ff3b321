"""The methods by name, and model files of either kind."""

import pathlib

import pandas as pd

from . import _native
from ._detector import Detector
from ._streams import StreamModel
from ._tables import Path
from .errors import ModelFileError


def methods() -> pd.DataFrame:
    """Every method: the `job` it serves, its `name`, a `summary`, and its `keys` with their help."""
    rows = [(job, name, summary, dict(keys)) for job, name, summary, keys in _native.methods()]
    return pd.DataFrame(rows, columns=["job", "name", "summary", "keys"])


def load(path: Path) -> Detector | StreamModel:
    """Reads and checks a model file, from `save` or from `sparsense train`."""
    stored = pathlib.Path(path).read_bytes()
    try:
        if _native.model_kind(stored) == "snapshot":
            return Detector._from_native(_native.SnapshotModel(stored))
        return StreamModel(_native.StreamModel(stored))
    except ModelFileError as cause:
        raise ModelFileError(f"{path}: {cause}") from None
