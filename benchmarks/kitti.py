"""Range error and false warnings on KITTI's 21 tracking drives, with the default camera assumptions.

    python benchmarks/kitti.py [--road-model M]...

There are no pictures, so each drive runs twice: with boxes alone, as `--tracks` over a blank video would, and with
the turn and speed of the drive's SLAM poses standing in for optical flow. Neither run is told the focal length,
horizon or camera height.
"""

import argparse
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from common import data_folder, save

from roadtell.events.policy import Policy
from roadtell.events.types import Event
from roadtell.road.behaviour.clock import StepClock
from roadtell.road.behaviour.models import load_model
from roadtell.road.boxes import Boxes
from roadtell.road.geometry.estimator import SceneEstimator
from roadtell.road.kinds import BICYCLE, CAR, TRUCK
from roadtell.road.motion.types import EgoMotion
from roadtell.road.picture import analysis_size
from roadtell.road.scene import Scene

KINDS = {"Car": CAR, "Van": CAR, "Truck": TRUCK, "Cyclist": BICYCLE}
SIZE = (1242, 375)
CAMERA_HEIGHT_M, NOSE_M, FRAME_S = 1.65, 1.7, 0.1


@dataclass
class Drive:
    name: str
    frames: np.ndarray
    boxes: Boxes
    whole: np.ndarray
    range_m: np.ndarray  # to the nearest corner, straight ahead
    x_m: np.ndarray
    half_width_m: np.ndarray
    yaw_rad: np.ndarray  # of the ego, since the frame before
    speed_mps: np.ndarray


def read_drive(labels: Path) -> Drive:
    table = np.loadtxt(labels, dtype=str)
    table = table[np.isin(table[:, 2], list(KINDS))]
    frames, ids = table[:, :2].astype(int).T
    truncated, occluded, _, *xyxy, _, width, length, x, _, z, heading = table[:, 3:].astype(float).T
    poses = np.loadtxt(labels.parents[1] / "poses" / labels.name).reshape(-1, 3, 4)
    turns = poses[:-1, :, :3].transpose(0, 2, 1) @ poses[1:, :, :3]
    sin, cos = np.abs(np.sin(heading)), np.abs(np.cos(heading))
    return Drive(
        name=labels.stem,
        frames=frames,
        boxes=Boxes(np.stack(xyxy, 1), np.array([KINDS[k] for k in table[:, 2]], int), np.ones(len(ids)), ids),
        whole=(truncated == 0) & (occluded == 0),
        range_m=z - (length * sin + width * cos) / 2,
        x_m=x,
        half_width_m=(length * cos + width * sin) / 2,
        yaw_rad=np.append(0, np.arctan2(turns[:, 0, 2], turns[:, 2, 2])),
        speed_mps=np.append(np.nan, np.linalg.norm(np.diff(poses[:, :, 3], axis=0), axis=1) / FRAME_S),
    )


def scenes(drive: Drive, with_motion: bool) -> Iterator[Scene]:
    size = analysis_size(*SIZE)
    estimator = SceneEstimator(*size)
    for frame, (yaw_rad, speed_mps) in enumerate(zip(drive.yaw_rad, drive.speed_mps, strict=True)):
        motion = EgoMotion(yaw_rad, 0.0, speed_mps / CAMERA_HEIGHT_M, False) if with_motion else EgoMotion()
        scene = estimator.update(frame * FRAME_S, drive.boxes[drive.frames == frame].scaled(size[0] / SIZE[0]), motion)
        yield replace(scene, xyxy=scene.xyxy * SIZE[0] / size[0])


def borne_out(drive: Drive, event: Event) -> bool:
    """Whether the 3D boxes show, around the event, the other vehicle as close as a warning of its kind claims.

    Wrong-lane and weaving warnings need lanes to check, so they always count as false.
    """
    other = event.target if event.agent.id is None else event.agent.id
    times_s = drive.frames * FRAME_S
    rows = np.flatnonzero((drive.boxes.ids == other) & (times_s > event.start_s - 1) & (times_s < event.end_s + 1))
    if len(rows) < 2 or event.label in ("wrong_lane", "weaving"):
        return False
    gap_m = np.maximum(drive.range_m[rows] - NOSE_M, 0.1)
    clear_m = np.abs(drive.x_m[rows]) - drive.half_width_m[rows] - 0.9
    closing_mps = -np.gradient(drive.range_m[rows], times_s[rows])
    speed_mps = drive.speed_mps[np.minimum(drive.frames[rows], len(drive.speed_mps) - 1)]
    shown = {
        "near_collision": (clear_m < 0) & (gap_m < 1.5 * closing_mps),
        "tailgating": (clear_m < 0) & (gap_m < speed_mps),
        "cutting": (clear_m < 0) & (gap_m < np.maximum(10, 1.5 * speed_mps)) & (clear_m.max() > 0),
        "overtaking": (clear_m < 0.5) & (gap_m < 4),
    }[event.label]
    if event.label != "near_collision":
        shown &= speed_mps - closing_mps > 1  # not parked
    return bool(shown.any())


def evaluate(drives: list[Drive], model_names: list[str], with_motion: bool) -> dict[str, object]:
    models = {name: load_model(name) for name in model_names}
    errors, offsets_m = [], []
    found = {name: {"events": 0, "warnings": 0, "not_borne_out": []} for name in models}
    for drive in drives:
        run = list(scenes(drive, with_motion))
        for frame, scene in enumerate(run):
            rows = drive.frames == frame
            judged = drive.whole[rows] & (drive.range_m[rows] < 40)
            errors += list(np.abs(scene.range_m[1:] / drive.range_m[rows] - 1)[judged])
            offsets_m += list(np.abs(scene.offset_m[1:] - drive.x_m[rows])[judged])
        for name, model in models.items():
            scorer, clock, policy = model.scorer(), StepClock(), Policy(drive.name, model.labels, model.thresholds)
            events = [e for scene in run if clock.steps_due(scene.time_s) for e in policy.update(scene, scorer(scene))]
            events += policy.finish()
            warnings = [event for event in events if event.severity != "info"]
            found[name]["events"] += len(events)
            found[name]["warnings"] += len(warnings)
            found[name]["not_borne_out"] += [
                f"{e.video} {e.label} at {e.peak_s} s, track {e.agent.id}" for e in warnings if not borne_out(drive, e)
            ]
    return {
        "boxes": len(errors),
        "median_range_error": round(float(np.median(errors)), 3),
        "range_error_90th_percentile": round(float(np.percentile(errors, 90)), 3),
        "median_offset_error_m": round(float(np.median(offsets_m)), 2),
        **found,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--road-model", action="append")
    models = parser.parse_args().road_model or ["agents", "rules"]
    drives = [read_drive(path) for path in sorted((data_folder() / "road" / "kitti" / "labels").glob("*.txt"))]
    minutes = math.fsum(len(drive.yaw_rad) for drive in drives) * FRAME_S / 60
    runs = {"boxes alone": evaluate(drives, models, False), "with ego-motion": evaluate(drives, models, True)}
    save("kitti", {"minutes": round(minutes, 1), **runs})


if __name__ == "__main__":
    main()
