"""The weights that a cabin model starts from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from roadtell.cabin.checkpoints import start_from, width_of
from roadtell.cabin.model import CabinModel
from roadtell.errors import UsageError
from roadtell.road.whole_frame.checkpoints import read_kinetics
from roadtell.runtime.checkpoints import load_strictly, read_tensors
from roadtell.runtime.model_folder import WEIGHTS_FILE, digest


@dataclass(frozen=True)
class Start:
    arguments: dict[str, Any] = field(default_factory=dict)  # that the network needs for these weights
    load: Callable[[Any], object] = lambda network: None
    digest: str | None = None


def read_start(architecture: str, source: str | None, labels: Sequence[str]) -> Start:
    """From a Kinetics checkpoint, or from a model folder, whose classifier is kept if it has these labels."""
    if source is None or source == "scratch":
        return Start()
    model = CabinModel(source) if Path(source).is_dir() else None
    if model and model.config.architecture != architecture:
        raise UsageError(f"{source} is {model.config.architecture}, which {architecture} cannot start from")
    path, same_labels = (model.folder / WEIGHTS_FILE, model.labels == tuple(labels)) if model else (Path(source), False)
    if architecture == "a2stnet":
        weights = read_tensors(path)
        load = partial(start_from, weights=weights, path=path, same_labels=same_labels)
        return Start({"width": width_of(weights, path)}, load, digest(path)[:12])
    if model:
        weights, arguments = read_tensors(path), model.config.arguments | {"classes": len(labels)}
    else:
        kinetics, arguments = read_kinetics(path)
        weights = kinetics.state_dict()
    spared = [] if same_labels else [r"fc\."]
    return Start(
        arguments, partial(load_strictly, weights=weights, path=path, kind="I3D", spared=spared), digest(path)[:12]
    )
