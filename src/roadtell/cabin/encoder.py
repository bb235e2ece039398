"""SigLIP, compiled once: pictures and phrases as points in one space."""

import json
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib.metadata import version
from typing import Protocol

import cv2
import numpy as np

from roadtell.arrays import Floats, Image
from roadtell.assets import SHIPPED_PHRASES
from roadtell.errors import RoadtellError
from roadtell.runtime.cache import built_once, entry_name, source_stamps
from roadtell.runtime.device import Device
from roadtell.runtime.network import AnyNetwork, Network

HUB_NAME = "google/siglip-base-patch16-224"
SIDE_PX = 224
PHRASES_FILE = "phrases.npy"
PLAIN = ("{}",)
_RECIPE = "3"  # raise when compile_encoder.py or compile_phrases.py changes what it builds
_CLOSER = np.array([0.08, 0, 0.94, 0.76])  # of a crop
_MIDDLE_GREY, _MIN_GAMMA, _MIN_RANGE = 0.4, 0.6, 40


@dataclass(frozen=True)
class View:
    embedding: Floats  # of length 1
    patches: Floats  # (places, channels) from a middle layer, which still knows where things are
    closer: Callable[[], View] | None = None  # encodes the face and the hands alone, if they can be had


class Scorer(Protocol):
    def __call__(self, view: View, learn: bool = True) -> Floats:
        """A probability for each label. Without `learn`, later scores do not depend on this picture."""


@dataclass(frozen=True)
class Encoder:
    source: str = HUB_NAME  # or a folder with the same files
    device: Device = field(default="cpu", repr=False)  # stored digests are of the repr, and hold on either

    @cached_property
    def network(self) -> AnyNetwork:
        if self.device == "cuda":
            from roadtell.cabin.towers import on_gpu

            return on_gpu(self.source)
        entry = entry_name("siglip", [self.source, _RECIPE, version("openvino"), *source_stamps(self.source)])
        return Network(built_once(entry, "roadtell.cabin.compile_encoder", self.source), int8_activations=True)

    def __call__(self, picture: Image) -> View:
        """Of a picture from `fitted`."""
        embedding, patches = self.network(picture[None])
        return View(embedding[0], patches[0])

    def of_driver(self, crop: Image) -> View:
        """Of a crop of any size, which can be looked at more closely."""
        left, top, right, bottom = (_CLOSER * np.tile(crop.shape[1::-1], 2)).astype(int)
        return replace(self(fitted(crop)), closer=lambda: self(fitted(crop[top : bottom + 1, left : right + 1])))

    def phrases(self, phrases: Sequence[str], templates: Sequence[str] = PLAIN) -> dict[str, Floats]:
        """Each one's mean over the templates, of length 1."""
        with np.load(SHIPPED_PHRASES) as stored:
            shipped = (
                dict(zip(stored["keys"].tolist(), stored["points"], strict=True)) if self.source == HUB_NAME else {}
            )
        known = {one: shipped[key] for one in phrases if (key := phrase_key(one, templates)) in shipped}
        rest = [one for one in phrases if one not in known]
        return known | (self.encode_phrases(rest, templates) if rest else {})

    def encode_phrases(self, phrases: Sequence[str], templates: Sequence[str]) -> dict[str, Floats]:
        """A set of phrases is encoded once and kept."""
        distinct = sorted({*phrases})
        request = json.dumps([self.source, distinct, list(templates)])
        entry = entry_name("siglip-phrases", [request, _RECIPE, *source_stamps(self.source)])
        folder = built_once(entry, "roadtell.cabin.compile_phrases", request)
        try:
            return dict(zip(distinct, np.load(folder / PHRASES_FILE), strict=True))
        except (OSError, ValueError, EOFError) as error:
            raise RoadtellError(f"{folder}: it is damaged; delete the folder to rebuild it") from error


def phrase_key(phrase: str, templates: Sequence[str]) -> str:
    return "|".join(template.replace("{}", phrase) for template in templates)


def fitted(image: Image) -> Image:
    """At the encoder's size, and with its levels evened out: cabins are dark, and infrared is flat."""
    method = cv2.INTER_AREA if min(image.shape[:2]) > SIDE_PX else cv2.INTER_LINEAR
    picture = cv2.resize(image, (SIDE_PX, SIDE_PX), interpolation=method)
    low, middle, high = np.percentile(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)[::2, ::2], [1, 50, 99])
    span = max(high - low, _MIN_RANGE)
    gamma = np.clip(math.log(_MIDDLE_GREY) / math.log(np.clip((middle - low) / span, 0.02, 0.9)), _MIN_GAMMA, 1)
    return cv2.LUT(picture, (255 * ((np.arange(256) - low) / span).clip(0, 1) ** gamma).round().astype(np.uint8))
