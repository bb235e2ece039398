"""Why a model scores one moment as it does."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from typing import get_args

import numpy as np

from roadtell.analysis.cabin_explanation import explain_window
from roadtell.analysis.cabin_monitor import CabinModels
from roadtell.analysis.cameras import CameraTeller
from roadtell.analysis.given_tracks import GivenTracks
from roadtell.analysis.judges import PictureJudge
from roadtell.analysis.road_monitor import RoadModels, RoadMonitor
from roadtell.analysis.scenes import Traffic
from roadtell.analysis.steps import Step
from roadtell.analysis.unknown import MAX_GAP_S
from roadtell.arguments import StrPath, as_text, check_choice, refuse_options
from roadtell.arrays import Floats
from roadtell.cabin.encoder import Encoder
from roadtell.cabin.loading import load_cabin_model
from roadtell.cabin.seats import Side
from roadtell.errors import RoadtellError, UsageError
from roadtell.events.blame import agent_at, influences
from roadtell.events.types import AlteredScores, CabinExplanation, Explanation
from roadtell.road.behaviour.models import VehicleModel
from roadtell.road.behaviour.settings import STEP_S as VEHICLE_STEP_S
from roadtell.road.boxes import Boxes
from roadtell.road.whole_frame.preprocessing import STEP_S as PICTURE_STEP_S
from roadtell.runtime.device import choose_device
from roadtell.video.reader import VideoReader

_VEHICLE_LEAD_S = 90.0  # time enough to learn the camera and the traffic side, and more than most dashcam files
_TRACKER_LEAD_S = 2.0


def explain(
    video: StrPath,
    at_s: float,
    *,
    road_model: StrPath | None = None,
    cabin_model: StrPath | None = None,
    activities: Sequence[StrPath] = (),
    driver_side: Side = "auto",
    label: str | None = None,
    keep_only: bool = False,
    tracks: StrPath | None = None,
    detector: StrPath | None = None,
    traffic: Traffic = "auto",
    device: str = "auto",
) -> Explanation | CabinExplanation:
    """Rank the vehicles in view by how much a score falls without each, or show where a cabin model looked.

    Args:
        video: The file.
        at_s: The moment. The model's step nearest to it is explained.
        road_model: `agents`, which is the default, or a model folder.
        cabin_model: `siglip` or a cabin model's folder. With neither model named, the camera is told as in `analyze`.
            For the cabin, the result is a `CabinExplanation` of the window around the moment.
        activities: More for `siglip` to look for, as in `analyze`.
        driver_side: Where in a cabin picture the driver sits.
        label: The label to rank by. The default is the one that stands highest against its threshold.
        keep_only: Keep each vehicle and take away the rest, and rank by how much of the score is left.
        tracks: A MOT CSV file of boxes to use in place of detection and tracking.
        detector: The name or folder of a Transformers object detector, in place of the default.
        traffic: The side of the road that traffic keeps to, or `auto` to infer it.
        device: `auto`, `cpu` or `cuda`.
    """
    check_choice("traffic", traffic, get_args(Traffic))
    if not 0 <= at_s < math.inf:
        raise UsageError(f"the moment to explain must be 0 s or later, not {at_s}")
    check_choice("driver side", driver_side, get_args(Side))
    chosen = choose_device(device)
    road = {"road_model": road_model, "keep_only": keep_only, "tracks": tracks}
    is_cabin = bool(cabin_model or activities or driver_side != "auto")
    if not (is_cabin or any(road.values())):
        is_cabin = CameraTeller("road", as_text(detector), Encoder(device=chosen))(VideoReader(video)) == "cabin"
    if is_cabin:
        refuse_options("the cabin camera", **road)
        model = load_cabin_model(cabin_model, activities, chosen)
        with VideoReader(video) as reader:
            return explain_window(reader, CabinModels.load(model, as_text(detector), driver_side, traffic), at_s, label)
    if road_model == "rules":
        raise UsageError("`rules` has no score that could fall; its events' evidence is its whole reason")
    given = None if tracks is None else GivenTracks(tracks)
    with VideoReader(video) as reader:
        models = RoadModels.load(as_text(road_model), as_text(detector), given is None, chosen)
        return explain_moment(reader, models, at_s, label, keep_only, given.at if given else None, traffic)


def explain_moment(
    reader: VideoReader,
    models: RoadModels,
    at_s: float,
    label: str | None = None,
    keep_only: bool = False,
    boxes_at: Callable[[int], Boxes] | None = None,
    traffic: Traffic = "auto",
) -> Explanation:
    model = models.behaviour
    if label is not None:
        check_choice("label", label, model.labels)
    if isinstance(model, VehicleModel):
        step_s, lead_s = VEHICLE_STEP_S, _VEHICLE_LEAD_S
    else:
        step_s, lead_s = PICTURE_STEP_S, model.window * PICTURE_STEP_S + _TRACKER_LEAD_S
    monitor = RoadMonitor(models, reader.width, reader.height, traffic)
    if isinstance(monitor.judge, PictureJudge):
        monitor.judge.first_step_s = at_s - MAX_GAP_S
    step: Step | None = None
    # The user's boxes go by the numbers of the pictures.
    for frame in reader.frames(monitor.judge.rate_hz, monitor.judge.pixels, at_s - lead_s, numbered=bool(boxes_at)):
        step = [step, *monitor.update(frame, boxes_at and boxes_at(frame.index))][-1]
        if step and step.time_s >= at_s - step_s / 2:
            break
    else:
        if step is None:  # a leap past the end of a cut-off file finds nothing, not even its length
            deque(reader.frames(1, 64, at_s, numbered=True), 0)
        if step is None or at_s > reader.duration_s + step_s:
            raise UsageError(f"{reader.path}: it has no step at {at_s:g} s, being {reader.duration_s:.1f} s long")
    if step.scene is None or step.time_s > at_s + MAX_GAP_S:
        reason = next((stretch.reason for stretch in monitor.scenes.unknown[::-1]), "the picture is unreadable")
        raise RoadtellError(f"{reader.path}: {at_s:g} s cannot be judged: {reason}")
    column = model.labels.index(label) if label else int(np.argmax(step.scores / np.array(monitor.thresholds)))
    return explain_step(monitor, step, column, keep_only, str(reader.path), (reader.width, reader.height))


def explain_step(
    monitor: RoadMonitor, step: Step, column: int, keep_only: bool, video: str, size: tuple[int, int]
) -> Explanation:
    """`step` is the monitor's latest, and has a scene."""
    scene = step.scene
    assert scene is not None

    def by_label(scores: Floats) -> dict[str, float]:
        return {name: round(float(score), 4) for name, score in zip(monitor.labels, scores, strict=True)}

    altered = {track: monitor.judge.altered_scores(step, track, keep_only) for track in scene.ids[1:].tolist()}
    # With a vehicle kept alone, the one that holds up the score best matters most.
    sign = -1 if keep_only else 1
    ranking = influences(scene, sign * float(step.scores[column]), lambda track: sign * altered[track][column])
    own = step.vehicle_scores
    return Explanation(
        video=video,
        width=size[0],
        height=size[1],
        time_s=round(scene.time_s, 3),
        label=monitor.labels[column],
        threshold=monitor.thresholds[column],
        method="keep_only" if keep_only else "remove",
        scores=by_label(step.scores),
        highest=agent_at(scene, int(own.values[:, column].argmax())) if own else None,
        vehicles=[
            AlteredScores(one.agent, sign * one.drop + 0.0, by_label(altered[one.agent.id or 0])) for one in ranking
        ],
    )
