"""Events as the catalogues that seismologists exchange."""

import io
import json
from typing import TYPE_CHECKING, Any

from . import _native
from ._tables import Path

if TYPE_CHECKING:
    from ._streams import Detections


def _bulletin(detections: "Detections", path: Path | None) -> str:
    events = [record for record in detections.records if record["type"] != "health"]
    return _native.bulletin(json.dumps(events), detections.model._native.sensors(), path)


def to_obspy(detections: "Detections") -> Any:
    """The located quakes as an ObsPy `Catalog`, with origins, errors, magnitudes, picks and arrivals."""
    import obspy

    return obspy.read_events(io.BytesIO(_bulletin(detections, None).encode()), format="QUAKEML")


def write_catalog(detections: "Detections", path: Path) -> None:
    """Writes the located quakes as QuakeML if the name ends in `.xml`, or as HypoDD phases for `.pha`."""
    _bulletin(detections, path)
