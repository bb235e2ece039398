"""Tells what happened in dashcam video, who did it and why it thinks so."""

from importlib import import_module
from typing import TYPE_CHECKING

from roadtell.errors import RoadtellError, UsageError

if TYPE_CHECKING:
    from roadtell.analysis.batch import analyze
    from roadtell.events.results import Results, VideoResult, read_results
    from roadtell.events.types import Agent, Event, Unknown

__all__ = [
    "Agent",
    "Event",
    "Results",
    "RoadtellError",
    "Unknown",
    "UsageError",
    "VideoResult",
    "analyze",
    "read_results",
]

# Imported on first use, so that the command line starts without NumPy and the models.
_HOMES = {
    "Agent": "events.types",
    "Event": "events.types",
    "Results": "events.results",
    "Unknown": "events.types",
    "VideoResult": "events.results",
    "analyze": "analysis.batch",
    "read_results": "events.results",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
