"""Road models by name or folder."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from roadtell.assets import SHIPPED_AGENTS
from roadtell.errors import RoadtellError, UsageError
from roadtell.road.behaviour.agents import AgentsScorer
from roadtell.road.behaviour.rules import Rules
from roadtell.road.behaviour.scores import Scorer
from roadtell.road.behaviour.settings import STEP_S
from roadtell.road.behaviour.tokens import TOKEN_VERSION
from roadtell.road.labels import LABELS
from roadtell.runtime.cache import built_once, entry_name
from roadtell.runtime.model_folder import WEIGHTS_FILE, read_config
from roadtell.runtime.network import Network

_RECIPE = "1"  # raise when compile.py changes what it builds


@dataclass(frozen=True)
class RoadModel:
    labels: tuple[str, ...]
    thresholds: tuple[float, ...]
    scorer: Callable[[], Scorer]  # makes one for each run of scenes


def load_road_model(name: str | None = None) -> RoadModel:
    """`agents`, which is the default, `rules`, or a model folder."""
    if name == "rules":
        return RoadModel(LABELS, (0.5,) * len(LABELS), Rules)
    folder = SHIPPED_AGENTS if name is None or name == "agents" else Path(name)
    if not folder.is_dir():
        raise UsageError(f"road model {name!r} is not known; choose agents, rules or a model folder")
    config = read_config(folder)
    expected = "agents", list(LABELS), STEP_S, {"token_version": TOKEN_VERSION}
    if (config.architecture, config.labels, config.step_s, config.preprocessing) != expected:
        raise RoadtellError(f"{folder}: its architecture, labels, step or tokens are not ones that this version runs")
    contents: list[str | bytes] = [repr(config.arguments), _RECIPE, (folder / WEIGHTS_FILE).read_bytes()]
    compiled = built_once(entry_name("agents", contents), "roadtell.road.behaviour.compile", str(folder))
    return RoadModel(LABELS, tuple(config.thresholds), partial(AgentsScorer, Network(compiled, threads=1)))
