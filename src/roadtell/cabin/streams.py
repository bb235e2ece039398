"""Compiled cabin networks, fed one frame at a time."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from roadtell.arrays import Floats, Image
from roadtell.cabin.framing import SHARED_STEP_FRAMES, Framing
from roadtell.runtime.network import AnyNetwork, Network

EARLY_FILE = "early.xml"


@dataclass(frozen=True)
class Networks:
    framing: Framing
    late: AnyNetwork  # the whole of it, if there is no `early`
    early: Network | None = None

    @classmethod
    def compiled(cls, folder: Path, framing: Framing) -> Self:
        early = Network(folder, name=EARLY_FILE) if (folder / EARLY_FILE).exists() else None
        return cls(framing, Network(folder), early)

    def score(self, window: Image) -> Floats:
        """One window by itself, as (frames, height, width, channels)."""
        if window.shape != self.framing.shape or window.dtype != np.uint8:
            raise ValueError(f"expected bytes in the shape {self.framing.shape}, not {window.dtype} in {window.shape}")
        if self.early is None:
            return self.late(np.ascontiguousarray(window[None]))[0][0]
        shared = _SharedSteps(self.early, self.framing.frames, window[0])
        for start in range(0, len(window), SHARED_STEP_FRAMES):
            shared.add(list(window[start : start + SHARED_STEP_FRAMES]))
        return self.late(*shared.window())[0][0]


class _SharedSteps:
    """The early layers' results for each step of a window. They are exact, at the window's edges too."""

    def __init__(self, early: Network, frames: int, first: Image) -> None:
        self._early, self._last_two = early, [first, first]
        self._pasts: Sequence[Floats] = [np.zeros(shape, np.float32) for shape in early.input_shapes[1:]]
        self._steps: deque[Sequence[Floats]] = deque(maxlen=frames // SHARED_STEP_FRAMES)

    def add(self, frames: Sequence[Image]) -> None:
        narrow, kept, *self._pasts = self._early(np.stack([*self._last_two, *frames]), *self._pasts)
        self._last_two = list(frames[-2:])
        self._steps.append((narrow, kept))

    def hold(self) -> None:
        """As if the first picture had been showing for a whole window."""
        for _ in range(2):
            self.add(self._last_two[:1] * SHARED_STEP_FRAMES)
        self._steps.extend([self._steps[-1]] * (self._steps.maxlen or 0))

    def window(self) -> list[Floats]:
        return [
            np.concatenate([first[:, :, :1], *(step[:, :, 1:3] for step in later), later[-1][:, :, 3:]], 2)
            for first, *later in zip(*self._steps, strict=True)
        ]


class WindowStream:
    """Scores the first frame and then every `step_frames` more. The first frame stands for all before it."""

    def __init__(self, networks: Networks) -> None:
        self._networks, self._framing = networks, networks.framing
        self._frames: deque[Image] = deque(maxlen=self._framing.frames)
        self._shared: _SharedSteps | None = None
        self._waiting = 0

    @property
    def window(self) -> Image:
        return np.stack(self._frames)

    def add(self, frame: Image) -> bool:
        """Whether a step is due, which `scores` then gives. Frames come from `Framing.fit`."""
        early, step_frames = self._networks.early, self._framing.step_frames
        if not self._frames:
            self._frames.extend([frame] * self._framing.frames)
            if early:
                self._shared = _SharedSteps(early, self._framing.frames, frame)
                self._shared.hold()
            return True
        self._frames.append(frame)
        self._waiting = (self._waiting + 1) % step_frames
        if self._shared and not self._waiting:
            self._shared.add(list(self._frames)[-step_frames:])
        return not self._waiting

    def scores(self) -> Floats:
        return self._networks.late(*self._shared.window())[0][0] if self._shared else self._networks.score(self.window)
