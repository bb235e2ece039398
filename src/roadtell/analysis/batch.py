"""A whole run: many inputs, of which any may be bad."""

import math
import os
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from tempfile import TemporaryDirectory
from typing import Literal, get_args

from roadtell.analysis.cameras import Camera
from roadtell.analysis.card import unwanted
from roadtell.analysis.given_tracks import GivenTracks
from roadtell.analysis.inputs import Input, find_inputs
from roadtell.analysis.review.publishing import Publisher, Wishes
from roadtell.analysis.run import Run
from roadtell.analysis.scenes import Traffic
from roadtell.analysis.settings import Settings
from roadtell.analysis.store.folder import CONTENTS, open_output
from roadtell.analysis.trips.crew import Crew
from roadtell.arguments import StrPath, as_text, check_choice, listed, refuse_options
from roadtell.cabin.seats import Side
from roadtell.errors import RoadtellError, UsageError
from roadtell.events.results import Results
from roadtell.storage.mirror import mirrored
from roadtell.storage.paths import is_there
from roadtell.video.reader import VideoReader
from roadtell.workers.spread import open_spread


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
    thresholds: StrPath | None = None,
    driver: str | None = None,
    vehicle: str | None = None,
    folders: str | None = None,
    drivers: StrPath | None = None,
    verdicts: StrPath | Iterable[StrPath] = (),
    export: str | Iterable[str] = (),
    report: bool = True,
    blur: bool = False,
    device: Literal["auto", "cpu", "cuda"] = "auto",
    workers: int | None = None,
    ray: str | None = None,
    progress: bool = False,
) -> Results:
    """Find the manoeuvres in road videos and what the driver does in cabin videos, and join those of one trip.

    A video that cannot be read does not raise: it comes back with status `failed` and a message.

    Args:
        path_or_paths: Videos, or folders to search for them. These and `out` may be object-store URLs.
        out: A folder for the results, which keeps what it holds and spares work that is done. None keeps nothing.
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
        thresholds: A TOML file, which becomes that of every video in `out`.
        driver: The name of whoever drove in these videos.
        vehicle: The name of their vehicle.
        folders: What the levels of folders below each input stand for, such as `vehicle/driver`.
        drivers: A CSV file that names drivers and vehicles by path or by time.
        verdicts: Files that a report saved, to be added to those in `out`.
        export: Any of `cvat`, `openlabel`, `mot`, `vtt` and `mp4`.
        report: Whether to write report.html and its clips in `out`.
        blur: Whether to hide people and plates in all that `out` holds, from now on.
        device: Where the models run. `auto` is a GPU if one works.
        workers: How many videos to analyse at a time. The default goes by the cores, the memory and the footage.
        ray: The address of a Ray cluster to do that on, or `local` to start one.
        progress: Whether to show a progress bar when standard error is a terminal.

    Returns:
        The videos, events and trips of this call, and the files that it skipped.

    Raises:
        UsageError: An argument is wrong, or `out` cannot be used.
        RoadtellError: A model or the tracks file cannot be loaded, or the results cannot be written.
    """
    check_choice("camera", camera, ("auto", *get_args(Camera)))
    settings = Settings.of(camera, "road", traffic, road_model, cabin_model, activities, driver_side, detector)
    named = [os.fspath(path) for path in listed(path_or_paths)]
    if not (inputs := find_inputs(named)):
        raise UsageError("no videos were given")
    skipped = unwanted([item for item in inputs if item.root or camera == "auto"])
    wanted = [item for item in inputs if item.path not in skipped]
    implied = settings.implied_camera(tracks)
    if camera == "auto" and implied and len(wanted) == 1:
        camera = implied
    if camera != "auto":
        settings.refuse_options_beyond([camera], tracks)
    if cabin_offset_s is not None and not (math.isfinite(cabin_offset_s) and join and camera == "auto"):
        raise UsageError("--cabin-offset must be a number of seconds, and needs a road and a cabin video to be joined")
    wishes = Wishes.of(thresholds, verdicts, export, report and out is not None, blur, as_text(detector))
    if out is None:
        refuse_options("a call with no output folder", export=bool(wishes.exports), verdicts=bool(wishes.verdicts))
    crew = Crew.of(driver, vehicle, folders, drivers)
    settings = replace(settings, camera=camera, default_camera=(implied or "road") if camera == "auto" else camera)
    if tracks is not None:
        cameras = _told_for_tracks(wanted, settings) if len(wanted) > 1 else {}
        settings = replace(settings, cameras=cameras, given=GivenTracks(tracks))
    scores = settings.usual_scores
    protected = [item.path for item in inputs] + [os.fspath(path) for path in (tracks, drivers) if path is not None]

    with ExitStack() as stack:
        spread = stack.enter_context(open_spread(device, workers, ray))
        folder = stack.enter_context(TemporaryDirectory(prefix="roadtell-")) if out is None else out
        mirror = stack.enter_context(mirrored(folder, CONTENTS))
        output = stack.enter_context(open_output(mirror.path, protected))
        publisher = Publisher(output, wishes, scores)
        run = Run(output, inputs, skipped, settings, publisher.limits, crew)

        def show_progress(is_in_order: bool) -> None:
            if out is not None:
                # A trip that is measured out of order has holes, beside which are events that will not last.
                publisher.publish_if_due(may_film=is_in_order)
                mirror.push_if_due()

        try:
            run.measure(spread, progress, show_progress)
        except KeyboardInterrupt, RoadtellError:
            if run.done:
                run.pair(cabin_offset_s, named, join)
                publisher.publish_quickly()
            raise
        run.pair(cabin_offset_s, named, join)
        try:
            publisher.publish(set(run.done.values()))
        except KeyboardInterrupt:
            publisher.publish_quickly()
            raise
        return run.results()


def _told_for_tracks(inputs: Sequence[Input], settings: Settings) -> dict[str, Camera]:
    """Boxes are for one road video. Its cabin's may come with it, and one that cannot be read fails in its turn."""
    tell = settings.teller()
    cameras: dict[str, Camera] = {}
    is_two = len(inputs) == 2 and all(is_there(item.path) and not item.problem for item in inputs)
    for item in inputs if is_two else ():
        reader = None
        with suppress(RoadtellError):
            reader = VideoReader(item.path)
        if reader:
            cameras[str(reader.path)] = tell(reader) if settings.camera == "auto" else settings.camera
    if not is_two or len({*cameras.values()}) < len(cameras):
        raise UsageError(f"a tracks file describes exactly one video of the road, and {len(inputs)} were given")
    return cameras
