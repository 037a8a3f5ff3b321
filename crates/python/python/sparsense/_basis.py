"""Orthonormal bases in which events are sparse."""

from typing import Any

import numpy as np

from . import _native
from ._arrays import Floats, column_ids, float_rows, in_order
from ._estimator import Estimator, spec


class Basis(Estimator):
    """An orthonormal basis, with scikit-learn's transformer interface.

    Args:
        method: `"haar"`, `"wavelet"`, `"ica"` or `"slsa"`.
        sensors: A DataFrame or file of ids and coordinates, or an array of x and y.
        graph: A NetworkX graph, an adjacency matrix or a file.
        seed: The source of all randomness.
        **settings: The keys of the detector of the same name. Write `lambda` as `lambda_`.
    """

    def __init__(
        self, method: str = "haar", *, sensors: Any = None, graph: Any = None, seed: int = 0, **settings: Any
    ) -> None:
        self.method = method
        self.sensors = sensors
        self.graph = graph
        self.seed = seed
        self._settings = settings

    def fit(self, X: Any = None, y: Any = None) -> "Basis":
        """Learns from example events, one per row, or from `sensors` or `graph` alone. `y` is ignored."""
        inputs, ids = self._inputs(X, None)
        return self._adopt(_native.Basis.fit(spec(self.method, self._settings), inputs), ids)

    @classmethod
    def from_similarity(cls, similarity: Any) -> "Basis":
        """The Haar basis of the average-linkage clustering of a square matrix of similarities."""
        return cls()._adopt(_native.Basis.of_similarity(float_rows(similarity)), column_ids(similarity))

    def _adopt(self, basis: _native.Basis, ids: list[str] | None) -> "Basis":
        self._fitted = basis
        self.n_features_in_ = basis.sensors
        self.sensor_ids_ = ids
        return self

    def transform(self, X: Any) -> Floats:
        """The coefficients of each row."""
        self._check_fitted()
        return self._fitted.transform(float_rows(in_order(X, self.sensor_ids_)), False)

    def fit_transform(self, X: Any, y: Any = None) -> Floats:
        """`fit`, then `transform`."""
        return self.fit(X).transform(X)

    def inverse_transform(self, X: Any) -> Floats:
        """The readings that have each row as their coefficients."""
        self._check_fitted()
        return self._fitted.transform(float_rows(X), True)

    @property
    def components_(self) -> Floats:
        """The basis vectors, one per row. For p sensors this takes p² numbers, which `transform` need not."""
        self._check_fitted()
        return self.inverse_transform(np.eye(self.n_features_in_))

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags, TransformerTags

        return Tags(
            estimator_type=None,
            target_tags=TargetTags(required=False),
            transformer_tags=TransformerTags(),
            input_tags=InputTags(sparse=True),
        )
