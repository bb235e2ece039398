"""Streams scenes through a compiled `agents` network, keeping its attention state from step to step."""

import numpy as np

from roadtell.road import labels
from roadtell.road.behaviour.scores import Scores
from roadtell.road.behaviour.tokens import SLOTS, Tokenizer
from roadtell.road.scene import EGO_ID, NO_TARGET, UNKNOWN_SIDE, Scene
from roadtell.runtime.network import Network

_DONE_TO_ANOTHER = [labels.OVERTAKING, labels.CUTTING, labels.TAILGATING]


class AgentsScorer:
    def __init__(self, network: Network) -> None:
        self._network = network
        self._tokenizer = Tokenizer()
        self._tracks = np.zeros(network.input_shapes[1], np.int64)
        self._past = np.zeros(network.input_shapes[2], np.float32)

    def __call__(self, scene: Scene) -> Scores:
        tokens = self._tokenizer(scene)
        self._tracks = np.column_stack([self._tracks[:, 1:], tokens.tracks])
        probabilities, target_logits, self._past = self._network(tokens.values, self._tracks, self._past)
        filled = tokens.rows >= 0
        rows = tokens.rows[filled]
        values = np.zeros((len(scene.ids), len(labels.LABELS)))
        values[rows] = probabilities[filled]
        if scene.traffic == UNKNOWN_SIDE:
            values[:, labels.WRONG_LANE] = 0
        if np.isnan(scene.ego_speed_mps):
            # Without it, a queue cannot be told from tailgating, nor a parked car from one that the ego overtakes.
            values[:, labels.TAILGATING] = values[0, labels.OVERTAKING] = 0
        targets = np.full(values.shape, NO_TARGET)
        targets[1:, labels.NEAR_COLLISION] = EGO_ID
        if len(rows) > 1:
            others = np.where(np.eye(SLOTS, dtype=bool)[:, None] | ~filled, -np.inf, target_logits)
            for label in _DONE_TO_ANOTHER:
                targets[rows, label] = scene.ids[tokens.rows[others[filled, label].argmax(1)]]
        return Scores(values, targets)
