"""Snapshot detectors."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from . import _native
from ._arrays import Floats, as_rows, blocks, float_rows, in_order, numbers
from ._estimator import Estimator, noise_text, spec
from ._tables import Path
from .errors import InputError


@dataclass(frozen=True)
class Threshold:
    """A score above `level` is an alarm. Noise alone gives one with probability `estimate`."""

    level: float
    budget: float
    estimate: float
    standard_error: float
    sampling: str


class Detector(Estimator):
    """Any snapshot detector that `methods()` lists, with scikit-learn's interface.

    Args:
        method: A name such as `"mixture"`, or a whole spec such as `"ss-k:k=20"`.
        noise: `"binary:0.1"`, `"gaussian:1"` or `"poisson:2"`, or a pair such as `("gaussian", levels)`
            with a level per sensor.
        false_alarms: The false-alarm probability per snapshot, which `predict` needs.
        sensors: A DataFrame or file of ids and coordinates, or an array of x and y.
        graph: A NetworkX graph, an adjacency matrix or a file.
        seed: The source of all randomness.
        **settings: The method's own keys, such as `k=20`. Write `lambda` as `lambda_`.

    Attributes:
        threshold_: The `Threshold`, or `None` without `false_alarms`.
        noise_: The noise that was given or estimated, as text.
        n_features_in_: The number of sensors.
        sensor_ids_: Their names, if they have any.
    """

    def __init__(
        self,
        method: str = "mixture",
        *,
        noise: str | tuple[str, Any] | None = None,
        false_alarms: float | None = None,
        sensors: Any = None,
        graph: Any = None,
        seed: int = 0,
        **settings: Any,
    ) -> None:
        self.method = method
        self.noise = noise
        self.false_alarms = false_alarms
        self.sensors = sensors
        self.graph = graph
        self.seed = seed
        self._settings = settings

    def fit(self, X: Any = None, y: Any = None) -> "Detector":
        """Learns from example events, one per row, or from `sensors` or `graph` alone.

        With labels `y`, the rows labelled 1 are the events, and those labelled 0 give the noise if it
        was not stated.
        """
        noise = None if self.noise is None else noise_text(self.noise)
        if y is not None:
            labels, X = numbers(y), X if isinstance(X, pd.DataFrame) else as_rows(X)
            if labels.shape != (len(X),) or not np.isin(labels, (0, 1)).all():
                raise InputError("y must hold a 0 or a 1 for each row of X")
            if noise is None and not labels.all():
                noise = _native.estimate_noise(float_rows(X[labels == 0]))
            X = X[labels == 1]
        inputs, ids = self._inputs(X, noise)
        return self._adopt(
            _native.SnapshotModel.train(spec(self.method, self._settings), inputs, self.false_alarms, ids)
        )

    def _adopt(self, model: _native.SnapshotModel) -> "Detector":
        facts = json.loads(model.describe())
        self._fitted = model
        self.threshold_: Threshold | None = facts["threshold"] and Threshold(**facts["threshold"])
        self.noise_: str | None = facts["noise"]
        self.n_features_in_: int = facts["sensors"]
        self.sensor_ids_: list[str] | None = facts["ids"]
        self.classes_ = np.array([0, 1])
        return self

    @classmethod
    def _from_native(cls, model: _native.SnapshotModel) -> "Detector":
        facts = json.loads(model.describe())
        budget = facts["threshold"] and facts["threshold"]["budget"]
        return cls(facts["spec"], noise=facts["noise"], false_alarms=budget)._adopt(model)

    def _score(self, X: Any, explain: bool) -> list[tuple[Floats, list[list[int]]]]:
        self._check_fitted()
        return [
            self._fitted.score(rows, first, explain) for first, rows in blocks(in_order(X, self.sensor_ids_))
        ]

    def decision_function(self, X: Any) -> Floats:
        """The score of each row; higher means more evidence of an event."""
        return np.concatenate([scores for scores, _ in self._score(X, explain=False)])

    def predict(self, X: Any) -> NDArray[np.int64]:
        """1 for each row that raises an alarm, and 0 for the others."""
        self._check_fitted()
        if self.threshold_ is None:
            raise InputError("predict needs a threshold: give `false_alarms`, and fit again")
        return (self.decision_function(X) > self.threshold_.level).astype(np.int64)

    def sensors_behind(self, X: Any) -> list[list[int]]:
        """For each row, the sensors behind its score. With a threshold, only alarms name any."""
        return [row for _, rows in self._score(X, explain=True) for row in rows]

    def save(self, path: Path) -> None:
        """Writes the model file that `sparsense score --model` and `load` read."""
        self._check_fitted()
        self._fitted.save(path)

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags

        return Tags(
            estimator_type="classifier",
            target_tags=TargetTags(required=False),
            classifier_tags=ClassifierTags(multi_class=False),
            input_tags=InputTags(sparse=True, allow_nan=True),
        )
