"""How a cabin model is trained when the user does not say."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from roadtell.cabin.framing import MIN_SIDE_PX, MIN_WINDOW_S, Framing
from roadtell.cabin.labels import STATE_FARM
from roadtell.datasets.cabin.clips import ClipSet
from roadtell.errors import UsageError
from roadtell.nn.i3d import MIN_FRAMES as I3D_MIN_FRAMES
from roadtell.training.cabin.survey import Survey
from roadtell.training.fit import Recipe
from roadtell.training.options import Options

_WINDOW_S = 3.0
_PAPER_SIDE_PX, _PAPER_CROP_SHARE, _PAPER_FRAMES = 224, 0.875, 64
_SMALL_PIXELS, _SMALL_FRAMES = 128 * 96, 8
_STILL_SHARE = 0.3
_I3D_MIN_SIDE_PX = 32
_VIEWS_A_WINDOW, _SHORT_EPOCH, _USUAL_EPOCHS = 8, 4000, 25
_BYTES_A_PIXEL = 280  # of the maps that training keeps in float32, at width 1
_BATCH_BYTES = {"cpu": 8e9, "cuda": 16e9}  # a GPU keeps them at half the size
_TOTAL_WINDOWS, _EPOCHS = (12_000, 64_000), (10, 100)  # the least and the most of each


@dataclass(frozen=True)
class Plan:
    name: str
    framing: Framing
    arguments: dict[str, Any]  # of the network
    balance: float  # 0 draws classes as often as they occur, and 1 equally often
    mirror: bool
    still: float  # the share of windows that are frozen or slowed

    @property
    def is_paper(self) -> bool:
        return self.name == "paper"

    def epoch_windows(self, windows: int) -> int:
        """A small set is seen several times an epoch, each time cut and distorted anew."""
        return windows if self.is_paper else max(min(_VIEWS_A_WINDOW * windows, _SHORT_EPOCH), windows)

    def recipe(self, architecture: str, windows: int, device: str = "cpu") -> Recipe:
        window_bytes = _BYTES_A_PIXEL * math.prod(self.framing.shape[:3]) * self.arguments.get("width", 2)
        batch = int(np.clip(_BATCH_BYTES[device] // window_bytes, 1, 8 if self.is_paper else 32))
        if self.is_paper:
            return Recipe(250, batch, 0.04, 1e-3, "sgd", patience=0, seed=20)
        total = np.clip(_USUAL_EPOCHS * self.epoch_windows(windows), *_TOTAL_WINDOWS)
        epochs = int(np.clip(round(total / self.epoch_windows(windows)), *_EPOCHS))
        if architecture == "i3d":  # too wide for Muon on a CPU
            return Recipe(epochs, batch, 1e-3, 0.05, "ours", patience=0, seed=20)
        return Recipe(epochs, batch, 4e-3, 0.2, "muon", patience=0, seed=20, kept_from=0.75)


def choose_plan(architecture: str, clips: ClipSet, seen: Survey, options: Options, start: dict[str, Any]) -> Plan:
    """`start` has the arguments that the weights to start from need."""
    paper = options.recipe == "paper" or (options.recipe != "small" and clips.kind == "Drive&Act")
    arguments: dict[str, Any] = {"classes": len(clips.labels)}
    framing = _framing(architecture, seen, options, paper)
    if architecture == "a2stnet":
        arguments |= {"frames": framing.frames, "size": framing.size}
        arguments |= options.over({"width": 2.0 if paper else 1.0, "attention": True} | start)
        if start and arguments["width"] != start["width"]:
            raise UsageError(f"--width {options.width} does not fit {options.start_from}, of width {start['width']}")
    else:
        arguments |= start
    if options.mirror and (sided := _sided(clips.labels)):
        raise UsageError(f"--mirror would confuse labels that tell left from right, such as {sided[0]}")
    if paper and options.still:
        raise UsageError("--still does not apply to the paper's recipe")
    still = options.still if options.still is not None else 0.0 if paper else _STILL_SHARE
    # A teacher's rarest classes are mostly its mistakes.
    balance = options.balance if options.balance is not None else 0.5 if paper or clips.kind == "unlabelled" else 1.0
    return Plan("paper" if paper else "small", framing, arguments, balance, bool(options.mirror), still)


def _framing(architecture: str, seen: Survey, options: Options, paper: bool) -> Framing:
    least_frames, least_side = (I3D_MIN_FRAMES, _I3D_MIN_SIDE_PX) if architecture == "i3d" else (1, MIN_SIDE_PX)
    # Nothing is enlarged unless the user asks.
    if paper:
        size = [min(_PAPER_SIDE_PX, round(min(seen.width, seen.height) * _PAPER_CROP_SHARE))] * 2
    else:
        scale = min(math.sqrt(_SMALL_PIXELS / (seen.width * seen.height)), 1)
        size = [round(side * scale) for side in (seen.width, seen.height)]
    size = [max(side, least_side) for side in size] if options.size is None else _size(options.size)
    if not seen.clip_s:  # images have no time to look along
        window_s, frames = 0.5, 1
    else:
        window_s = _WINDOW_S if paper else max(min(round(seen.clip_s, 2), _WINDOW_S), MIN_WINDOW_S)
        frames = _PAPER_FRAMES if paper else _SMALL_FRAMES
    frames = options.frames or max(frames, least_frames)
    try:
        if frames < least_frames or min(size) < least_side:
            raise ValueError(f"{architecture} needs at least {least_frames} frames of {least_side} pixels a side")
        return Framing(size, _PAPER_CROP_SHARE if paper else 1.0, seen.colour, frames, options.window_s or window_s)
    except ValueError as error:
        raise UsageError(str(error)) from error


def _size(size: str | int | Sequence[int]) -> list[int]:
    text = str(size) if isinstance(size, str | int) else "x".join(map(str, size))
    if not (found := re.fullmatch(r"\s*(\d{1,5})(?:\s*[x\u00d7,]\s*(\d{1,5}))?\s*", text, re.IGNORECASE)):
        raise UsageError(f"--size must be a side or a width and height, such as 224 or 160x120, not {text!r}")
    return [int(found[1]), int(found[2] or found[1])]


def _sided(labels: Sequence[str]) -> list[str]:
    if {label.casefold() for label in labels} <= set(STATE_FARM):
        return list(labels)
    return [label for label in labels if re.search("left|right", label, re.IGNORECASE)]
