"""One drive as the product would perceive it, beside what really happened."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace

import numpy as np

from roadtell.arrays import Ints
from roadtell.overlap import ious
from roadtell.road.behaviour.rules import Rules
from roadtell.road.behaviour.scores import Scores
from roadtell.road.behaviour.settings import STEP_S as MODEL_STEP_S
from roadtell.road.boxes import Boxes
from roadtell.road.geometry.estimator import SceneEstimator
from roadtell.road.motion.types import EgoMotion
from roadtell.road.scene import EGO_ID, NO_TARGET, TRAFFIC_SIDES, UNKNOWN_SIDE, Scene
from roadtell.simulation.box_faults import FaultyBoxes, through_lens
from roadtell.simulation.camera import Camera, View, random_camera, view
from roadtell.simulation.motion_faults import faulty_motion, random_pitch_rad
from roadtell.simulation.truth import exact_scenes
from roadtell.simulation.world import STEP_S, World

NO_VEHICLE = NO_TARGET
_EVERY = round(MODEL_STEP_S / STEP_S)
_GIVEN_TRACKS_SHARE, _BLIND_SHARE, _GIVEN_SIDE_SHARE = 0.12, 0.3, 0.8


@dataclass(frozen=True)
class SensedDrive:
    """Lists with one entry for each step of the road model."""

    scenes: list[Scene]
    vehicles: list[Ints]  # for each row of a scene, its id in the exact scene, or NO_VEHICLE for a phantom
    exact: list[Scene]
    labels: list[Scores]  # of the exact scene


def perceive(world: World, rng: np.random.Generator) -> tuple[Camera, View, list[tuple[float, Boxes, EgoMotion]]]:
    """A random camera, its exact view, and what stages before geometry would make of each picture."""
    camera = random_camera(rng, world)
    pitch_rad = random_pitch_rad(rng, world)
    seen = view(world, camera, pitch_rad)
    seen = replace(seen, xyxy=through_lens(seen.xyxy, camera, rng.uniform(0, 0.12), rng.normal(0, 0.012)))
    faults = FaultyBoxes(rng, world, camera, seen, severity=min(rng.lognormal(-0.05, 0.35), 2))
    motions = list(faulty_motion(rng, world, camera, pitch_rad, severity=min(rng.lognormal(-0.05, 0.35), 2)))
    given = rng.random() < _GIVEN_TRACKS_SHARE
    if given and rng.random() < _BLIND_SHARE:
        motions = [EgoMotion()] * len(motions)
    times_s = (STEP_S * np.arange(len(motions))).tolist()
    return camera, seen, list(zip(times_s, faults.as_given() if given else faults, motions, strict=True))


def sense(world: World, rng: np.random.Generator) -> SensedDrive:
    camera, seen, pictures = perceive(world, rng)
    side = TRAFFIC_SIDES[world.traffic] if rng.random() < _GIVEN_SIDE_SHARE else UNKNOWN_SIDE
    estimator = SceneEstimator(camera.width_px, camera.height_px, side)
    scenes = [estimator.update(*picture) for picture in pictures][::_EVERY]
    exact = list(exact_scenes(world, camera, seen, _EVERY))
    definitions = Rules()
    return SensedDrive(scenes, _identify(scenes, exact), exact, [definitions(scene) for scene in exact])


def _identify(scenes: list[Scene], exact: list[Scene]) -> list[Ints]:
    """The vehicle under each track. A box that overlaps two stays with the one that its track has mostly been on."""
    followed: defaultdict[int, Counter[int]] = defaultdict(Counter)
    identities = []
    for scene, truth in zip(scenes, exact, strict=True):
        vehicles = np.full(len(scene.ids), NO_VEHICLE)
        vehicles[0] = EGO_ID
        overlaps = ious(scene.xyxy[1:], truth.xyxy[1:])
        for row in np.flatnonzero((overlaps > 0.2).any(1)):
            past, candidates = followed[int(scene.ids[row + 1])], truth.ids[1:].tolist()
            loyalty = np.array([min(past[candidate], 3) / 10 for candidate in candidates])
            vehicles[row + 1] = candidates[np.argmax((overlaps[row] + loyalty) * (overlaps[row] > 0.2))]
            past[int(vehicles[row + 1])] += 1
        identities.append(vehicles)
    return identities
