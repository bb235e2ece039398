"""A trained whole-frame model, run one step at a time."""

from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from importlib.metadata import version
from pathlib import Path

import numpy as np

from roadtell.arrays import Floats
from roadtell.errors import RoadtellError
from roadtell.road.whole_frame.backbone import Backbone
from roadtell.runtime.cache import built_once, entry_name
from roadtell.runtime.device import Device
from roadtell.runtime.model_folder import WEIGHTS_FILE, digest, read_config
from roadtell.runtime.network import Network

ARCHITECTURES = ("oadtr", "colar", "hybrid", "probe", "custom")
GRAPH_FILE = "model.onnx"  # of a custom module, whose code is not ours to import
EMBED_FILE = "embed.xml"
MAX_WINDOW = 2048
_RECIPE = "1"  # raise when compile_head.py changes what it builds


class WholeFrameModel:
    """Scores each step from the features of the `window` steps up to it. Networks are compiled on first use."""

    def __init__(self, folder: Path, device: Device = "cpu") -> None:
        self.folder, self.config, self._device = folder, read_config(folder), device
        self.labels, self.thresholds = tuple(self.config.labels), tuple(self.config.thresholds)
        if self.config.architecture not in ARCHITECTURES:
            raise RoadtellError(f"{folder}: this version has no road architecture {self.config.architecture!r}")
        window, classes = self.config.arguments.get("window"), self.config.arguments.get("classes")
        if not isinstance(window, int) or not 1 <= window <= MAX_WINDOW or classes != len(self.labels) + 1:
            raise RoadtellError(f"{folder}: its window or its labels do not fit its network")
        self.window = window

    @cached_property
    def backbone(self) -> Backbone:
        return replace(Backbone.stored(self.config.preprocessing, self.folder), device=self._device)

    @cached_property
    def _networks(self) -> tuple[Network | None, Network]:
        if self.config.architecture == "custom":
            return None, Network(self._compiled(GRAPH_FILE))
        folder = self._compiled(WEIGHTS_FILE)
        return Network(folder, name=EMBED_FILE), Network(folder)

    def prepare(self) -> None:
        """Compile what scoring a video needs, now and not at its first step."""
        self.score([self.embed(np.zeros(self.backbone.width))])

    def _compiled(self, file: str) -> Path:
        contents = [repr(self.config.arguments), _RECIPE, version("openvino"), digest(self.folder / file)]
        entry = entry_name(self.config.architecture, contents)
        return built_once(entry, "roadtell.road.whole_frame.compile_head", str(self.folder))

    def embed(self, features: Floats) -> Floats:
        """All that is needed of one step, for as long as it is in the window."""
        network, features = self._networks[0], np.array(features, np.float32)
        if features.shape != (width := self.config.arguments["features"],):
            raise ValueError(f"expected the {width} features of one step, not an array of shape {features.shape}")
        return features if network is None else network(features[None])[0][0]

    def score(self, embedded: Sequence[Floats]) -> Floats:
        """The last step's scores, Background first."""
        window = np.zeros((1, self.window, len(embedded[0])), np.float32)
        window[0, -len(embedded) :] = embedded
        return self._networks[1](window, np.arange(self.window)[None] >= self.window - len(embedded))[0][0]

    def stream(self, features: Iterable[Floats]) -> Iterable[Floats]:
        """Each step's scores, Background first, as soon as its features arrive."""
        window: deque[Floats] = deque(maxlen=self.window)
        for step in features:
            window.append(self.embed(step))
            yield self.score(window)
