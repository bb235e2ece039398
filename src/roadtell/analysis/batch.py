"""A whole run: many inputs, of which any may be bad."""

import logging
import os
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from functools import cache, partial
from pathlib import Path
from typing import Literal, get_args

from roadtell.analysis import road_monitor
from roadtell.analysis.given_tracks import GivenTracks
from roadtell.analysis.inputs import Input, find_inputs
from roadtell.analysis.output import Tables, open_output
from roadtell.analysis.pipeline import analyze_cabin_video, analyze_road_video
from roadtell.analysis.scenes import Traffic
from roadtell.arguments import StrPath, as_text, check_choice, refuse_options
from roadtell.cabin.model import CabinModel
from roadtell.errors import RoadtellError, UsageError
from roadtell.events.results import Results, VideoResult
from roadtell.events.types import Event
from roadtell.video.reader import VideoReader

logger = logging.getLogger(__name__)

_Analysis = Callable[..., tuple[VideoResult, list[Event]]]


def analyze(
    path_or_paths: StrPath | Iterable[StrPath],
    out: StrPath | None = None,
    *,
    camera: Literal["auto", "road", "cabin"] = "auto",
    traffic: Traffic = "auto",
    road_model: StrPath | None = None,
    cabin_model: StrPath | None = None,
    detector: StrPath | None = None,
    tracks: StrPath | None = None,
    report: bool = True,
    device: Literal["auto", "cpu"] = "auto",
    progress: bool = False,
) -> Results:
    """Find the manoeuvres in road videos, or what the driver does in cabin videos.

    A video that cannot be read does not raise: it comes back with status `failed` and a message.

    Args:
        path_or_paths: Videos, or folders to search for them.
        out: A folder for the result files, which keeps what it holds on other videos. None writes nothing.
        camera: Which way the camera faces. `auto` is the cabin if `cabin_model` is given, and else the road.
        traffic: The side of the road that traffic keeps to, or `auto` to infer it for each video.
        road_model: The name or folder of a behaviour model, in place of the default.
        cabin_model: The folder of a trained model of driver activity.
        detector: The name or folder of a Transformers object detector, in place of the default.
        tracks: A MOT CSV file of boxes to use in place of detection and tracking. Needs exactly one video.
        report: Whether to write report.html in `out`.
        device: Where the models run. Both choices are the CPU.
        progress: Whether to show a progress bar when standard error is a terminal.

    Returns:
        The videos and events of this call.

    Raises:
        UsageError: An argument is wrong, or `out` cannot be used.
        RoadtellError: A model or the tracks file cannot be loaded, or the results cannot be written.
    """
    check_choice("camera", camera, ("auto", "road", "cabin"))
    check_choice("device", device, ("auto", "cpu"), planned="cuda")
    check_choice("traffic", traffic, get_args(Traffic))
    inputs = find_inputs([path_or_paths] if isinstance(path_or_paths, str | os.PathLike) else path_or_paths)
    if not inputs:
        raise UsageError("no videos were given")
    if tracks is not None and len(inputs) != 1:
        raise UsageError(f"a tracks file describes exactly one video, and {len(inputs)} were given")
    if camera == "cabin" or (camera == "auto" and cabin_model is not None):
        refuse_options(
            "the cabin camera", road_model=road_model, detector=detector, tracks=tracks, traffic=traffic != "auto"
        )
        if cabin_model is None:
            raise UsageError("the cabin camera needs --cabin-model, a folder from `roadtell train a2stnet`")
        camera, prepare = "cabin", partial(_prepare_cabin, CabinModel(cabin_model))
    else:
        refuse_options("the road camera", cabin_model=cabin_model)
        given = None if tracks is None else GivenTracks(tracks)
        camera, prepare = "road", partial(_prepare_road, as_text(road_model), as_text(detector), traffic, given)
    protected = [item.path for item in inputs] + ([] if tracks is None else [os.fspath(tracks)])

    # The first load can take minutes, so it waits for a video that opens.
    prepared = cache(prepare)
    results = Results()
    with nullcontext() if out is None else open_output(Path(out), protected, report) as output:
        for number, item in enumerate(inputs, 1):
            place = f"{number}/{len(inputs)}"
            tables = output.tables_for(item.path) if output else None
            video, events = _analyze_input(item, place, camera, prepared, tables, progress)
            if video.message:
                logger.log(logging.ERROR if video.status == "failed" else logging.WARNING, "%s", video.message)
            results.videos.append(video)
            results.events.extend(events)
            if output:
                output.add(video, events)
    return results


def _prepare_road(model: str | None, detector: str | None, traffic: Traffic, given: GivenTracks | None) -> _Analysis:
    models = road_monitor.RoadModels.load(model, detector, given is None)
    return partial(analyze_road_video, models=models, traffic=traffic, given=given)


def _prepare_cabin(model: CabinModel) -> _Analysis:
    model.prepare()
    return partial(analyze_cabin_video, model=model)


def _analyze_input(
    item: Input, place: str, camera: str, prepare: Callable[[], _Analysis], tables: Tables | None, progress: bool
) -> tuple[VideoResult, list[Event]]:
    try:
        if item.problem:
            raise RoadtellError(item.problem)
        reader = VideoReader(item.path)
    except Exception as error:
        return _failure(item.path, camera, error), []
    with reader:
        analysis = prepare()  # its failure would be the same for every video, so it ends the run
        logger.info("[%s] %s", place, item.path)
        try:
            return analysis(item.path, reader, tables=tables, progress=progress)
        except Exception as error:
            return _failure(item.path, camera, error), []


def _failure(path: str, camera: str, error: Exception) -> VideoResult:
    prefix = f"{Path(path)}: "
    if isinstance(error, RoadtellError | OSError):
        cause = str(error).removeprefix(prefix)
    else:
        logger.error("a fault in roadtell stopped the analysis of %s", path, exc_info=error)
        cause = f"internal error ({error!r})"
    return VideoResult(path=path, camera=camera, status="failed", message=prefix + cause)
