"""A whole run: many inputs, of which any may be bad."""

import logging
import math
import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import nullcontext
from functools import cache, partial
from pathlib import Path
from typing import Literal, get_args

from roadtell.analysis import road_monitor
from roadtell.analysis.cabin_monitor import CabinModels
from roadtell.analysis.cameras import Camera, CameraTeller
from roadtell.analysis.given_tracks import GivenTracks
from roadtell.analysis.inputs import Input, find_inputs
from roadtell.analysis.output import Tables, open_output
from roadtell.analysis.pairing import find_pairs
from roadtell.analysis.pipeline import analyze_cabin_video, analyze_road_video
from roadtell.analysis.scenes import Traffic
from roadtell.arguments import StrPath, as_text, check_choice, listed, refuse_options
from roadtell.cabin.encoder import Encoder
from roadtell.cabin.loading import AnyCabinModel, load_cabin_model
from roadtell.cabin.seats import Side
from roadtell.errors import RoadtellError, UsageError
from roadtell.events.joining import joined
from roadtell.events.results import Analysed, Results, VideoResult
from roadtell.video.reader import VideoReader

logger = logging.getLogger(__name__)

_Analysis = Callable[..., Analysed]


def analyze(
    path_or_paths: StrPath | Iterable[StrPath],
    out: StrPath | None = None,
    *,
    camera: Literal["auto", "road", "cabin"] = "auto",
    traffic: Traffic = "auto",
    road_model: StrPath | None = None,
    cabin_model: StrPath | None = None,
    activities: StrPath | Iterable[StrPath] = (),
    driver_side: Side = "auto",
    cabin_offset_s: float | None = None,
    join: bool = True,
    detector: StrPath | None = None,
    tracks: StrPath | None = None,
    report: bool = True,
    device: Literal["auto", "cpu"] = "auto",
    progress: bool = False,
) -> Results:
    """Find the manoeuvres in road videos and what the driver does in cabin videos, and join those of one drive.

    A video that cannot be read does not raise: it comes back with status `failed` and a message.

    Args:
        path_or_paths: Videos, or folders to search for them.
        out: A folder for the result files, which keeps what it holds on other videos. None writes nothing.
        camera: Which way the camera faces. `auto` goes by each video's name, or else by its pictures.
        traffic: The side of the road that traffic keeps to, or `auto` to infer it for each video.
        road_model: The name or folder of a behaviour model, in place of the default.
        cabin_model: The folder of a model of driver activity, in place of `siglip`.
        activities: More for `siglip` to look for. Each is a phrase, `label=phrase`, or a TOML file.
        driver_side: Where in a cabin picture the driver sits, if someone else is in view too.
        cabin_offset_s: How far into a road video its cabin video starts. The default goes by their names, or is 0.
        join: Whether road and cabin videos of one drive share a timeline and change each other's severities.
        detector: The name or folder of a Transformers object detector, in place of the default.
        tracks: A MOT CSV file of boxes to use in place of detection and tracking. Needs exactly one road video.
        report: Whether to write report.html in `out`.
        device: Where the models run. Both choices are the CPU.
        progress: Whether to show a progress bar when standard error is a terminal.

    Returns:
        The videos and events of this call.

    Raises:
        UsageError: An argument is wrong, or `out` cannot be used.
        RoadtellError: A model or the tracks file cannot be loaded, or the results cannot be written.
    """
    check_choice("camera", camera, ("auto", *get_args(Camera)))
    check_choice("device", device, ("auto", "cpu"), planned="cuda")
    check_choice("traffic", traffic, get_args(Traffic))
    check_choice("driver side", driver_side, get_args(Side))
    named, activities = [os.fspath(path) for path in listed(path_or_paths)], listed(activities)
    inputs = find_inputs(named)
    if not inputs:
        raise UsageError("no videos were given")
    road_options = {"road_model": road_model, "tracks": tracks}
    cabin_options = {"cabin_model": cabin_model, "activity": bool(activities), "driver_side": driver_side != "auto"}
    for_road, for_cabin = any(road_options.values()), any(cabin_options.values())
    if camera == "auto" and len(inputs) == 1 and for_road != for_cabin:
        camera = "road" if for_road else "cabin"
    if camera != "auto":
        refuse_options(f"the {camera} camera", **(road_options if camera == "cabin" else cabin_options))
    if cabin_offset_s is not None and not (math.isfinite(cabin_offset_s) and join and camera == "auto"):
        raise UsageError("--cabin-offset must be a number of seconds, and needs a road and a cabin video to be joined")

    cabin = None if camera == "road" else load_cabin_model(cabin_model, activities)
    default: Camera = camera if camera != "auto" else "cabin" if for_cabin and not for_road else "road"
    teller = CameraTeller(default, as_text(detector), cabin.encoder if cabin else Encoder())
    tell = teller if camera == "auto" else lambda reader: default
    if tracks is not None and len(inputs) > 1:
        tell = _told_for_tracks(inputs, tell)
    given = None if tracks is None else GivenTracks(tracks)
    # The first load can take minutes, so it waits for a video that opens.
    prepared: dict[Camera, Callable[[], _Analysis]] = {
        "road": cache(partial(_prepare_road, as_text(road_model), as_text(detector), traffic, given)),
        "cabin": cache(partial(_prepare_cabin, cabin, as_text(detector), driver_side, traffic)),
    }
    protected = [item.path for item in inputs] + ([] if tracks is None else [os.fspath(tracks)])

    done: dict[str, Analysed] = {}
    with nullcontext() if out is None else open_output(Path(out), protected, report) as output:
        try:
            for number, item in enumerate(inputs, 1):
                place, tables = f"{number}/{len(inputs)}", output.tables_for(item.path) if output else None
                video, events = done[item.path] = _analyze_input(item, place, default, tell, prepared, tables, progress)
                if video.message:
                    logger.log(logging.ERROR if video.status == "failed" else logging.WARNING, "%s", video.message)
                if output:
                    output.add(video, events)
        finally:  # on Ctrl-C too
            left = [VideoResult(path=item.path, camera=default, status="failed") for item in inputs[len(done) :]]
            if join and (changed := _join(done, left, cabin_offset_s, named)) and output:
                output.update(changed)
    return Results([video for video, _ in done.values()], [event for _, events in done.values() for event in events])


def _told_for_tracks(inputs: list[Input], tell: Callable[[VideoReader], Camera]) -> Callable[[VideoReader], Camera]:
    """Boxes are for one road video. Its cabin's may come with it."""
    cameras: dict[Path, Camera] = {}
    if len(inputs) == 2 and all(Path(item.path).is_file() for item in inputs):
        cameras = {Path(item.path): tell(VideoReader(item.path)) for item in inputs}
    if len({*cameras.values()}) != 2:
        raise UsageError(f"a tracks file describes exactly one video of the road, and {len(inputs)} were given")
    return lambda reader: cameras[reader.path]


def _prepare_road(model: str | None, detector: str | None, traffic: Traffic, given: GivenTracks | None) -> _Analysis:
    models = road_monitor.RoadModels.load(model, detector, given is None)
    return partial(analyze_road_video, models=models, traffic=traffic, given=given)


def _prepare_cabin(model: AnyCabinModel | None, detector: str | None, side: Side, traffic: Traffic) -> _Analysis:
    assert model is not None
    return partial(analyze_cabin_video, models=CabinModels.load(model, detector, side, traffic))


def _analyze_input(
    item: Input,
    place: str,
    default: Camera,
    tell: Callable[[VideoReader], Camera],
    prepared: Mapping[Camera, Callable[[], _Analysis]],
    tables: Tables | None,
    progress: bool,
) -> Analysed:
    try:
        if item.problem:
            raise RoadtellError(item.problem)
        reader = VideoReader(item.path)
    except Exception as error:
        return _failure(item.path, default, error), []
    with reader:
        camera = tell(reader)
        analysis = prepared[camera]()  # a model's failure would be the same for every video, so it ends the run
        logger.info("[%s] %s (%s)", place, item.path, camera)
        try:
            return analysis(item.path, reader, tables=tables, progress=progress)
        except Exception as error:
            return _failure(item.path, camera, error), []


def _join(
    done: dict[str, Analysed], left: list[VideoResult], offset_s: float | None, named: list[str]
) -> list[Analysed]:
    """Changes `done`, and returns what it changed. `left` are the videos that a stopped run did not reach."""
    pairs = find_pairs([video for video, _ in done.values()] + left, offset_s, named)
    for road, cabin, pair_offset_s in pairs:
        logger.info("Joining %s to %s, from %g s into it", cabin, road, pair_offset_s)
        done[road], done[cabin] = joined(done[road], done[cabin], pair_offset_s)
    return [done[path] for pair in pairs for path in (pair.road, pair.cabin)]


def _failure(path: str, camera: str, error: Exception) -> VideoResult:
    prefix = f"{Path(path)}: "
    if isinstance(error, RoadtellError | OSError):
        cause = str(error).removeprefix(prefix)
    else:
        logger.error("a fault in roadtell stopped the analysis of %s", path, exc_info=error)
        cause = f"internal error ({error!r})"
    return VideoResult(path=path, camera=camera, status="failed", message=prefix + cause)
