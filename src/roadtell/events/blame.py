"""Ranks the vehicles of a scene by how far a score falls without each."""

from collections.abc import Callable

import numpy as np

from roadtell.events.types import Agent, Influence
from roadtell.road.kinds import KINDS
from roadtell.road.scene import Scene


def agent_at(scene: Scene, row: int) -> Agent:
    if not row:
        return Agent(None, "ego", None)
    left, top, right, bottom = np.nan_to_num(scene.xyxy[row]).round().astype(int).tolist()
    return Agent(int(scene.ids[row]), KINDS[scene.kinds[row]], (left, top, right, bottom))


def influences(scene: Scene, score: float, score_without: Callable[[int], float]) -> list[Influence]:
    """Every vehicle but the ego, the greatest fall first. Of two that tie, the nearer comes first."""
    drops = {row: score - float(score_without(int(scene.ids[row]))) for row in range(1, len(scene.ids))}
    rows = sorted(drops, key=lambda row: (-round(drops[row], 5), scene.range_m[row]))
    return [Influence(agent_at(scene, row), round(drops[row], 3) + 0.0) for row in rows]
