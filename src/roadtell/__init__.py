"""Tells what happened in dashcam video, who did it and why it thinks so."""

from importlib import import_module
from typing import TYPE_CHECKING

from roadtell.errors import RoadtellError, UsageError, naming_the_torch_extra

if TYPE_CHECKING:
    from roadtell.analysis.batch import analyze
    from roadtell.analysis.explanation import explain
    from roadtell.analysis.extraction import extract
    from roadtell.analysis.models import load_model
    from roadtell.analysis.rebuilding import rebuild
    from roadtell.events.results import Results, VideoResult, read_results
    from roadtell.events.types import Agent, CabinExplanation, Doing, Event, Explanation, Influence, Trip, Unknown
    from roadtell.live.monitor import Monitor, Notice
    from roadtell.training.ablation import ablate
    from roadtell.training.evaluation import evaluate
    from roadtell.training.export import export
    from roadtell.training.train import train
    from roadtell.training.verdicts.tuning import tune

__all__ = [
    "Agent",
    "CabinExplanation",
    "Doing",
    "Event",
    "Explanation",
    "Influence",
    "Monitor",
    "Notice",
    "Results",
    "RoadtellError",
    "Trip",
    "Unknown",
    "UsageError",
    "VideoResult",
    "ablate",
    "analyze",
    "evaluate",
    "explain",
    "export",
    "extract",
    "load_model",
    "read_results",
    "rebuild",
    "train",
    "tune",
]

# Imported on first use, so that the command line starts without NumPy and the models.
_HOMES = {
    "Agent": "events.types",
    "CabinExplanation": "events.types",
    "Doing": "events.types",
    "Event": "events.types",
    "Explanation": "events.types",
    "Influence": "events.types",
    "Monitor": "live.monitor",
    "Notice": "live.monitor",
    "Results": "events.results",
    "Trip": "events.types",
    "Unknown": "events.types",
    "VideoResult": "events.results",
    "ablate": "training.ablation",
    "analyze": "analysis.batch",
    "evaluate": "training.evaluation",
    "explain": "analysis.explanation",
    "export": "training.export",
    "extract": "analysis.extraction",
    "load_model": "analysis.models",
    "read_results": "events.results",
    "rebuild": "analysis.rebuilding",
    "train": "training.train",
    "tune": "training.verdicts.tuning",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    with naming_the_torch_extra():
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
