"""The simulated faults beside the real ones: the same label-free statistics, taken from both.

python benchmarks/faults.py
"""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np
from common import data_folder, save

from roadtell.road.boxes import Boxes
from roadtell.road.detection.detector import Detector, load_detector
from roadtell.road.geometry.estimator import SceneEstimator
from roadtell.road.motion.types import EgoMotion
from roadtell.road.perception import Perception
from roadtell.road.picture import ANALYSIS_PIXELS, analysis_size
from roadtell.simulation.drives import simulate_drive
from roadtell.simulation.sensing import perceive
from roadtell.video.legibility import why_unreadable
from roadtell.video.reader import VideoReader

Run = tuple[tuple[int, int], list[tuple[float, Boxes, EgoMotion]]]


def real_run(path: Path, detector: Detector) -> Run:
    with VideoReader(path) as reader:
        size, pictures = analysis_size(reader.width, reader.height), []
        perception, geometry = Perception(detector, *size), SceneEstimator(*size)
        for frame in reader.frames(10, ANALYSIS_PIXELS):
            if not why_unreadable(image := cv2.resize(frame.image, size)):
                pictures.append((frame.time_s, *perception.update(frame.time_s, image, geometry.mounting)))
                geometry.update(*pictures[-1])
    return size, pictures


def simulated_run(seed: int) -> Run:
    camera, _, pictures = perceive(simulate_drive(seed, 15), np.random.default_rng(seed))
    return (camera.width_px, camera.height_px), pictures


def roughness(values: np.ndarray, lag: int) -> np.ndarray:
    """What is left of a series once steady change is taken out."""
    return (
        np.abs(values[2 * lag :] - 2 * values[lag:-lag] + values[: -2 * lag]) if len(values) > 2 * lag else values[:0]
    )


def statistics(runs: Iterable[Run]) -> dict[str, list[float]]:
    """Shares, and for the rest the median and the 90th percentile."""
    samples, shares = defaultdict(list), defaultdict(list)
    for size, pictures in runs:
        geometry, tracks, ego = SceneEstimator(*size), defaultdict(list), []
        for time_s, boxes, motion in pictures:
            scene = geometry.update(time_s, boxes, motion)
            shares["yaw lost"].append(np.isnan(motion.yaw_rad))
            shares["speed rough"].append(motion.speed_is_rough)
            shares["lanes found"].append(motion.lanes is not None)
            shares["box unconfirmed"] += list(boxes.confidence < 0.75)
            samples["vehicles in view"].append(len(boxes))
            lanes = motion.lanes
            road = (lanes.vanishing.x_px, lanes.bend_px2, scene.ego_lateral_m) if lanes else (np.nan,) * 3
            ego.append((scene.yaw_rate, np.log(scene.ego_speed_mps + 2), *road))
            samples["lane sigma, px"] += [lanes.vanishing.sigma_px] if lanes else []
            for row in range(1, len(scene.ids)):
                tall_px = scene.xyxy[row, 3] - scene.xyxy[row, 1]
                tracks[scene.ids[row]].append((tall_px, scene.lateral_m[row], scene.closing_mps[row]))
        for name, series in zip(
            ("yaw rate, rad/s", "log speed", "lane heading, px", "lane bend, px²", "ego sideways, m"),
            np.reshape(ego, (-1, 5)).T,
            strict=True,
        ):
            samples[f"{name}, roughness over 1 s"] += list(roughness(series, 10))
        for tall_px, lateral_m, closing_mps in (np.array(track).T for track in tracks.values()):
            group = "small boxes" if np.median(tall_px) < 30 else "large boxes"
            samples[f"{group}: life, s"].append(len(tall_px) / 10)
            samples[f"{group}: log height, roughness over 0.5 s"] += list(roughness(np.log(tall_px), 5))
            samples[f"{group}: sideways, m, roughness over 1 s"] += list(roughness(lateral_m, 10))
            samples[f"{group}: closing, m/s, roughness over 1 s"] += list(roughness(closing_mps, 10))
    return {name: [round(float(np.mean(values)), 2)] for name, values in shares.items()} | {
        name: np.nanpercentile(values, [50, 90]).round(3).tolist() for name, values in sorted(samples.items())
    }


def main() -> None:
    detector = load_detector()
    real = statistics(real_run(path, detector) for path in sorted((data_folder() / "road" / "clips").glob("*.mp4")))
    simulated = statistics(simulated_run(seed) for seed in range(120))
    save("faults", {name: f"real {real[name]}, simulated {simulated[name]}" for name in real})


if __name__ == "__main__":
    main()
