"""What `Detector` and `Basis` share: scikit-learn's conventions, without depending on it."""

import inspect
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from . import _native, _tables
from ._arrays import column_ids, float_rows, floats
from ._graphs import native_graph, opened, vertex_names
from .errors import InputError, NotFittedError

Self = TypeVar("Self", bound="Estimator")


def spec(name: str, settings: dict[str, Any]) -> str:
    """`name:key=value,...`. A key may end in `_`, as `lambda_` must."""
    pairs = [f"{key.rstrip('_')}={value}" for key, value in settings.items() if value is not None]
    return name + ("," if ":" in name else ":") + ",".join(pairs)


def noise_text(noise: Any) -> str:
    """From text such as `binary:0.1`, or from a kind and its levels."""
    if isinstance(noise, str):
        return noise
    if not isinstance(noise, tuple | list) or len(noise) != 2:
        raise InputError(f"noise must be text such as 'binary:0.1' or a pair (kind, levels), not {noise!r}")
    return f"{noise[0]}:" + ",".join(map(repr, floats(noise[1]).ravel().tolist()))


class Estimator:
    """Named arguments are kept as attributes, and the method's own settings in `_settings`."""

    _settings: dict[str, Any]
    sensors: Any
    graph: Any
    seed: int

    @classmethod
    def _parameters(cls) -> dict[str, Any]:
        parameters = list(inspect.signature(cls.__init__).parameters.values())[1:-1]
        return {parameter.name: parameter.default for parameter in parameters}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's arguments, with the method's own settings."""
        return {name: getattr(self, name) for name in self._parameters()} | self._settings

    def set_params(self: Self, **params: Any) -> Self:
        """Changes arguments or settings. They are checked by the next `fit`."""
        for name, value in params.items():
            if name in self._parameters():
                setattr(self, name, value)
            else:
                self._settings = self._settings | {name: value}
        return self

    def __repr__(self) -> str:
        defaults = self._parameters()
        changed = {
            name: value for name, value in self.get_params().items() if value is not defaults.get(name)
        }
        shown = [
            f"{name}={value!r}"
            if isinstance(value, str | int | float)
            else f"{name}=<{type(value).__name__}>"
            for name, value in changed.items()
        ]
        return f"{type(self).__name__}({', '.join(shown)})"

    def __sklearn_is_fitted__(self) -> bool:
        return "_fitted" in vars(self)

    def _check_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"call fit before using this {type(self).__name__}")

    def _inputs(self, examples: Any, noise: str | None) -> tuple[_native.Inputs, list[str] | None]:
        """What is known of the network, lined up with the examples' columns, and the sensors' names."""
        rows = None if examples is None else float_rows(examples)
        listed = None if self.sensors is None else _tables.sensors(self.sensors)
        is_named = _tables.is_path(self.sensors) or isinstance(self.sensors, pd.DataFrame)
        named_columns = column_ids(examples)
        ids = named_columns or (listed.ids if listed and is_named else None)
        columns = rows.shape[1] if rows is not None else len(listed.ids) if listed else None
        links = opened(self.graph)
        graph = None if links is None else native_graph(links, columns, ids)
        if columns is None:
            if graph is None:
                raise InputError("fit needs example events, or else `sensors` or `graph`")
            columns, names = graph.vertices, vertex_names(links)
            numbered = names is None or all(name.isdigit() for name in names)
            ids = None if numbered else names
        events = rows if rows is not None and np.shape(rows)[0] else None
        by_name = named_columns if is_named else None
        return _native.Inputs(columns, by_name, events, listed, graph, noise, self.seed), ids
