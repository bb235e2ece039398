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
from roadtell.analysis.pipeline import analyze_video
from roadtell.analysis.scenes import Traffic
from roadtell.arguments import StrPath, as_text, check_choice
from roadtell.errors import RoadtellError, UsageError
from roadtell.events.results import Results, VideoResult
from roadtell.events.types import Event
from roadtell.video.reader import VideoReader

logger = logging.getLogger(__name__)


def analyze(
    path_or_paths: StrPath | Iterable[StrPath],
    out: StrPath | None = None,
    *,
    camera: Literal["auto", "road"] = "auto",
    traffic: Traffic = "auto",
    road_model: StrPath | None = None,
    detector: StrPath | None = None,
    tracks: StrPath | None = None,
    report: bool = True,
    device: Literal["auto", "cpu"] = "auto",
    progress: bool = False,
) -> Results:
    """Find the manoeuvres in dashcam videos.

    A video that cannot be read does not raise: it comes back with status `failed` and a message.

    Args:
        path_or_paths: Videos, or folders to search for them.
        out: A folder for the result files, which keeps what it holds on other videos. None writes nothing.
        camera: Which way the camera faces. Both choices read the video as a road camera's.
        traffic: The side of the road that traffic keeps to, or `auto` to infer it for each video.
        road_model: The name or folder of a behaviour model, in place of the default.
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
    check_choice("camera", camera, ("auto", "road"), planned="cabin")
    check_choice("device", device, ("auto", "cpu"), planned="cuda")
    check_choice("traffic", traffic, get_args(Traffic))
    inputs = find_inputs([path_or_paths] if isinstance(path_or_paths, str | os.PathLike) else path_or_paths)
    if not inputs:
        raise UsageError("no videos were given")
    if tracks is not None and len(inputs) != 1:
        raise UsageError(f"a tracks file describes exactly one video, and {len(inputs)} were given")
    given = None if tracks is None else GivenTracks(tracks)
    protected = [item.path for item in inputs] + ([] if tracks is None else [os.fspath(tracks)])

    # The first load can take minutes, so it waits for a video that opens.
    models = cache(partial(road_monitor.RoadModels.load, as_text(road_model), as_text(detector), given is None))
    results = Results()
    with nullcontext() if out is None else open_output(Path(out), protected, report) as output:
        for number, item in enumerate(inputs, 1):
            place = f"{number}/{len(inputs)}"
            tables = output.tables_for(item.path) if output else None
            video, events = _analyze_input(item, place, models, traffic, given, tables, progress)
            if video.message:
                logger.log(logging.ERROR if video.status == "failed" else logging.WARNING, "%s", video.message)
            results.videos.append(video)
            results.events.extend(events)
            if output:
                output.add(video, events)
    return results


def _analyze_input(
    item: Input,
    place: str,
    load_models: Callable[[], road_monitor.RoadModels],
    traffic: Traffic,
    given: GivenTracks | None,
    tables: Tables | None,
    progress: bool,
) -> tuple[VideoResult, list[Event]]:
    try:
        if item.problem:
            raise RoadtellError(item.problem)
        reader = VideoReader(item.path)
    except Exception as error:
        return _failure(item.path, error), []
    with reader:
        models = load_models()  # its failure would be the same for every video, so it ends the run
        logger.info("[%s] %s", place, item.path)
        try:
            return analyze_video(
                item.path, reader, models, traffic=traffic, given=given, tables=tables, progress=progress
            )
        except Exception as error:
            return _failure(item.path, error), []


def _failure(path: str, error: Exception) -> VideoResult:
    prefix = f"{Path(path)}: "
    if isinstance(error, RoadtellError | OSError):
        cause = str(error).removeprefix(prefix)
    else:
        logger.error("a fault in roadtell stopped the analysis of %s", path, exc_info=error)
        cause = f"internal error ({error!r})"
    return VideoResult(path=path, camera="road", status="failed", message=prefix + cause)
