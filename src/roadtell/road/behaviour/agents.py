"""Streams scenes through a compiled `agents` network, keeping its attention state from step to step."""

from collections import deque
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from roadtell.arrays import Floats, Ints
from roadtell.road.behaviour.scores import Scores
from roadtell.road.behaviour.settings import STEP_S
from roadtell.road.behaviour.tokens import SLOTS, Tokenizer, Tokens
from roadtell.road.scene import EGO_ID, NO_TARGET, UNKNOWN_SIDE, Scene
from roadtell.runtime.network import Network

REPLAY_FILE = "replay.xml"
_DONE_TO_ANOTHER = ("overtaking", "cutting", "tailgating")


class AgentsNetworks:
    def __init__(self, folder: Path, labels: Sequence[str]) -> None:
        self.labels, self._folder = np.array(labels), folder
        self.step = Network(folder, threads=1)
        blocks, _, past_steps, _ = self.step.input_shapes[2]
        self.reach_steps = blocks * past_steps + 1  # nothing earlier has a say in the present

    @cached_property
    def replay(self) -> Network:
        """Takes all the steps within reach at once. Only explanations need it."""
        return Network(self._folder, threads=1, name=REPLAY_FILE)


class AgentsMemory:
    """The recent tokens of a run of scenes, from which its latest step can be scored again without some vehicles."""

    def __init__(self, networks: AgentsNetworks) -> None:
        self._networks, self._tokenizer = networks, Tokenizer()
        self._recent: deque[tuple[Tokens, Ints]] = deque(maxlen=networks.reach_steps)
        self.reach_s = STEP_S * networks.reach_steps

    def see(self, scene: Scene) -> Tokens:
        tokens = self._tokenizer(scene)
        self._recent.append((tokens, scene.ids[tokens.rows]))
        return tokens

    def pass_over(self, scene: Scene) -> None:
        """Quicker, for a scene that will be out of reach by the step that matters."""
        self._tokenizer.pass_over(scene)
        self._recent.clear()

    def without(self, scene: Scene, scores: Floats) -> Callable[[list[int]], Floats]:
        """For the scene that was seen last, which had these scores."""
        return partial(self._without, scene, scores, tuple(self._recent))

    def _without(self, scene: Scene, scores: Floats, recent: Sequence[tuple[Tokens, Ints]], ids: list[int]) -> Floats:
        values, tracks = (np.zeros(shape, np.float32) for shape in self._networks.replay.input_shapes)
        tracks[:, -len(recent) :] = np.array([tokens.tracks for tokens, _ in recent]).T
        removed = np.isin([owners for _, owners in recent], ids).T & (tracks[:, -len(recent) :] > 0)
        if ids and not removed.any():  # in a crowd, many vehicles never get a slot
            return scores
        tracks[:, -len(recent) :][removed] = 0
        values[:, -len(recent) :] = np.stack([tokens.values for tokens, _ in recent], axis=1)
        (probabilities,) = self._networks.replay(values, tracks.astype(np.int64))
        return _by_row(self._networks.labels, scene, np.where(tracks[:, -1] > 0, recent[-1][0].rows, -1), probabilities)


class AgentsScorer:
    def __init__(self, networks: AgentsNetworks) -> None:
        self._networks, self._labels, self._memory = networks, networks.labels, AgentsMemory(networks)
        self._tracks = np.zeros(networks.step.input_shapes[1], np.int64)
        self._past = np.zeros(networks.step.input_shapes[2], np.float32)

    def __call__(self, scene: Scene) -> Scores:
        tokens = self._memory.see(scene)
        self._tracks = np.column_stack([self._tracks[:, 1:], tokens.tracks])
        probabilities, target_logits, self._past = self._networks.step(tokens.values, self._tracks, self._past)
        filled = tokens.rows >= 0
        rows = tokens.rows[filled]
        targets = np.full((len(scene.ids), len(self._labels)), NO_TARGET)
        targets[1:, self._labels == "near_collision"] = EGO_ID
        if len(rows) > 1:
            others = np.where(np.eye(SLOTS, dtype=bool)[:, None] | ~filled, -np.inf, target_logits)
            for label in np.flatnonzero(np.isin(self._labels, _DONE_TO_ANOTHER)):
                targets[rows, label] = scene.ids[tokens.rows[others[filled, label].argmax(1)]]
        values = _by_row(self._labels, scene, tokens.rows, probabilities)
        return Scores(values, targets, self._memory.without(scene, values))


def _by_row(labels: Any, scene: Scene, rows: Ints, probabilities: Floats) -> Floats:
    values = np.zeros((len(scene.ids), len(labels)))
    values[rows[rows >= 0]] = probabilities[rows >= 0]
    if scene.traffic == UNKNOWN_SIDE:
        values[:, labels == "wrong_lane"] = 0
    if np.isnan(scene.ego_speed_mps):
        # Without it, a queue cannot be told from tailgating, nor a parked car from one that the ego overtakes.
        values[:, labels == "tailgating"] = values[0, labels == "overtaking"] = 0
    return values
