"""Road models by name or folder."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from roadtell.arguments import StrPath, as_text
from roadtell.assets import SHIPPED_AGENTS
from roadtell.errors import RoadtellError, UsageError
from roadtell.road.behaviour.agents import AgentsMemory, AgentsNetworks, AgentsScorer
from roadtell.road.behaviour.rules import Rules
from roadtell.road.behaviour.scores import Scorer
from roadtell.road.behaviour.settings import STEP_S
from roadtell.road.behaviour.tokens import TOKEN_VERSION
from roadtell.road.labels import LABELS
from roadtell.road.whole_frame.model import WholeFrameModel
from roadtell.runtime.cache import built_once, entry_name
from roadtell.runtime.device import Device
from roadtell.runtime.model_folder import CABIN_ARCHITECTURES, WEIGHTS_FILE, ModelConfig, read_config

_RECIPE = "3"  # raise when compile.py changes what it builds


@dataclass(frozen=True)
class VehicleModel:
    """Scores each vehicle of a scene."""

    labels: tuple[str, ...]
    thresholds: tuple[float, ...]
    scorer: Callable[[], Scorer]  # makes one for each run of scenes
    memory: Callable[[], AgentsMemory] | None = None  # likewise, to explain saved steps; None if it cannot


RoadModel = VehicleModel | WholeFrameModel
RULES = VehicleModel(LABELS, (0.5,) * len(LABELS), Rules)


def road_model_folder(name: str | None) -> Path:
    folder = SHIPPED_AGENTS if name is None or name == "agents" else Path(name)
    if name == "rules":
        raise UsageError("`rules` is no network; choose agents or a model folder")
    if not folder.is_dir():
        raise UsageError(f"road model {name!r} is not known; choose agents, rules or a model folder")
    return folder


def read_road_config(name: str | None) -> ModelConfig:
    config = read_config(folder := road_model_folder(name))
    if config.architecture in CABIN_ARCHITECTURES:
        raise UsageError(f"{folder}: {config.architecture} is no road model; give it as --cabin-model")
    return config


def read_agents_config(folder: Path) -> ModelConfig:
    config = read_config(folder)
    if (config.architecture, config.step_s, config.preprocessing) != (
        "agents",
        STEP_S,
        {"token_version": TOKEN_VERSION},
    ):
        raise RoadtellError(f"{folder}: its architecture, step or tokens are not those of `agents` in this version")
    if config.arguments.get("labels") != len(config.labels):
        raise RoadtellError(f"{folder}: its labels are not as many as its network's")
    return config


def load_model(name: StrPath | None = None, device: Device = "cpu") -> RoadModel:
    """`agents`, which is the default, `rules`, or a model folder. Only a backbone is large enough for `device`."""
    if name == "rules":
        return RULES
    folder = road_model_folder(as_text(name))
    is_agents = read_road_config(as_text(name)).architecture == "agents"
    return load_agents(folder) if is_agents else WholeFrameModel(folder, device)


def compiled_agents(folder: Path) -> Path:
    config = read_agents_config(folder)
    contents: list[str | bytes] = [repr(config.arguments), _RECIPE, (folder / WEIGHTS_FILE).read_bytes()]
    return built_once(entry_name("agents", contents), "roadtell.road.behaviour.compile", str(folder))


def load_agents(folder: Path) -> VehicleModel:
    config = read_agents_config(folder)
    networks = AgentsNetworks(compiled_agents(folder), config.labels)
    scorer, memory = partial(AgentsScorer, networks), partial(AgentsMemory, networks)
    return VehicleModel(tuple(config.labels), tuple(config.thresholds), scorer, memory)
