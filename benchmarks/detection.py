"""What INT8 and the squeezed sky each cost the detector on real frames, and what they save.

python benchmarks/detection.py WORK_FOLDER
"""

import sys
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from common import data_folder, save

from roadtell.overlap import ious
from roadtell.road.boxes import Boxes
from roadtell.road.detection.cleanup import PERSON
from roadtell.road.detection.detector import DEFAULT_DETECTOR, Detector, load_detector
from roadtell.road.detection.network import RoadUserNetwork
from roadtell.road.geometry.estimator import SceneEstimator
from roadtell.road.kinds import KINDS
from roadtell.road.perception import Perception
from roadtell.road.picture import ANALYSIS_PIXELS
from roadtell.runtime.building import save_network
from roadtell.runtime.network import Network
from roadtell.runtime.tracing import to_openvino
from roadtell.simulation.camera import random_camera, view
from roadtell.simulation.drives import simulate_drive
from roadtell.simulation.render import render_frames
from roadtell.video.legibility import why_unreadable
from roadtell.video.reader import VideoReader

CONFIDENT = 0.9


def frames_with_horizons() -> list[tuple[np.ndarray, float]]:
    """One frame every two seconds, with the horizon that the static scene has given by then."""
    chosen = []
    for path in sorted((data_folder() / "road" / "clips").glob("*.mp4")):
        perception, geometry = Perception(None, 640, 360), SceneEstimator(640, 360)
        with VideoReader(path) as reader:
            for count, frame in enumerate(reader.frames(10, ANALYSIS_PIXELS)):
                image = cv2.resize(frame.image, (640, 360))
                geometry.update(frame.time_s, *perception.update(frame.time_s, image, geometry.mounting, Boxes.empty()))
                if count % 20 == 10 and not why_unreadable(image):
                    chosen.append((image, geometry.mounting.horizon_y_px))
    return chosen


def float_detector(folder: Path, input_height: int) -> Detector:
    if not folder.exists():
        folder.mkdir(parents=True)
        module = RoadUserNetwork(DEFAULT_DETECTOR, input_height)
        save_network(to_openvino(module, module.example()), folder)
    return Detector(Network(folder))


def share_kept(references: list[Boxes], results: list[Boxes], least_height_px: float) -> str:
    kept = []
    for reference, result in zip(references, results, strict=True):
        tall = reference.xyxy[:, 3] - reference.xyxy[:, 1] >= least_height_px
        wanted = reference[(reference.kinds != PERSON) & (reference.confidence >= CONFIDENT) & tall]
        kept += list((ious(wanted.xyxy, result.xyxy[result.kinds != PERSON]) >= 0.5).any(1))
    return f"{np.mean(kept):.3f} of {len(kept)}"


def rendered_vehicles_found(detector: Detector) -> dict[str, str]:
    """By kind, of the simulator's vehicles within 35 m that are at least 70% visible and 8 pixels across."""
    found = defaultdict(list)
    for seed in range(0, 180, 3):
        world = simulate_drive(seed, 21)
        camera = random_camera(np.random.default_rng(seed), world)
        seen = view(world, camera)
        sides_px = (seen.xyxy[..., 2:] - seen.xyxy[..., :2]).min(-1)
        wanted = (seen.visible_share >= 0.7) & (np.hypot(seen.x_m, seen.z_m) <= 35) & (sides_px >= 8)
        for step, image in zip((0, 100, 200), render_frames(world, camera, 0.1, seed), strict=True):
            overlaps = ious(seen.xyxy[step, wanted[step]], detector(image, camera.horizon_y_px).xyxy)
            for kind, hit in zip(world.kinds[wanted[step]], (overlaps >= 0.5).any(1), strict=True):
                found[KINDS[kind]].append(hit)
    return {kind: f"{sum(hits)} of {len(hits)}" for kind, hits in found.items()}


def main() -> None:
    work, frames = Path(sys.argv[1]), frames_with_horizons()
    detectors = {
        "float, whole picture": float_detector(work / "float352", 352),
        "float": float_detector(work / "float256", 256),
        "INT8": load_detector(),
    }
    found, figures = {}, {"frames": len(frames)}
    for name, detector in detectors.items():
        start_s = time.perf_counter()
        found[name] = [detector(*frame) for frame in frames]
        figures[f"{name}, ms"] = round(1000 * (time.perf_counter() - start_s) / len(frames))
    # The control: how much the detector disagrees with itself when nothing is taken away.
    mirrored = [detectors["float, whole picture"](cv2.flip(image, 1)) for image, _ in frames]
    found["itself, mirrored"] = [
        replace(b, xyxy=b.xyxy[:, [2, 1, 0, 3]] * (-1, 1, -1, 1) + (640, 0) * 2) for b in mirrored
    ]
    for reference, result in (("float", "INT8"), *(("float, whole picture", r) for r in ("INT8", "itself, mirrored"))):
        figures[f"{result} against {reference}"] = {
            f"from {least_px} px tall": share_kept(found[reference], found[result], least_px)
            for least_px in (0, 11, 25)
        }
    figures["rendered vehicles found"] = rendered_vehicles_found(detectors["INT8"])
    save("detection", figures)


if __name__ == "__main__":
    main()
