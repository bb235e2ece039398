"""One video through its camera's monitor, with its scores and tracks streamed to disk."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from tqdm import tqdm

from roadtell.analysis import road_monitor
from roadtell.analysis.cabin_monitor import CabinModels, CabinMonitor
from roadtell.analysis.given_tracks import GivenTracks
from roadtell.analysis.output import Tables
from roadtell.analysis.scenes import Traffic
from roadtell.analysis.steps import Step
from roadtell.events.results import Analysed, VideoResult, plain_event, plain_stretch, plain_unknown, rounded
from roadtell.events.types import Event, Unknown
from roadtell.report.tables import open_table
from roadtell.video.frame import Frame
from roadtell.video.reader import VideoReader


def analyze_road_video(
    path: str,
    reader: VideoReader,
    models: road_monitor.RoadModels,
    *,
    traffic: Traffic,
    given: GivenTracks | None,
    tables: Tables | None,
    progress: bool,
) -> Analysed:
    monitor = road_monitor.RoadMonitor(models, path, reader.width, reader.height, traffic)
    last_s = 0.0
    with _open_tables(tables, monitor.labels, monitor.judge.track_columns) as record:
        for frame in _frames(reader, monitor.judge.rate_hz, monitor.judge.pixels, progress):
            record(monitor.update(frame, given.at(frame.index) if given else None))
            last_s = frame.time_s
        # Still inside the block, so that a failure here leaves no tables behind.
        doubts = given.doubts(reader.picture_count, reader.width, reader.height) if given else []
        video, events = _results(path, "road", reader, *monitor.finish(), last_s, doubts)
        height_m = float(monitor.scenes.camera_height_m)
        return replace(
            video,
            scores=tables.scores if tables else None,
            tracks=tables.tracks if tables else None,
            traffic=monitor.scenes.traffic,
            standing=[plain_stretch(one) for one in monitor.scenes.standing.stretches(last_s, reader.duration_s)],
            camera_height_m=round(height_m, 2) if math.isfinite(height_m) else None,
        ), events


def analyze_cabin_video(
    path: str, reader: VideoReader, models: CabinModels, *, tables: Tables | None, progress: bool
) -> Analysed:
    monitor, last_s = CabinMonitor(models, path, reader.width, reader.height), 0.0
    with _open_tables(tables, monitor.labels, None) as record:
        for frame in _frames(reader, monitor.rate_hz, monitor.pixels, progress):
            record(monitor.update(frame))
            last_s = frame.time_s
        doubts = []
        if models.seats and models.seats.side == "auto" and monitor.finder and (among := monitor.finder.chosen_among):
            doubts.append(
                f"{among[0]} people are in view, and the one on the picture's {'right' if among[1] > 0.5 else 'left'} "
                "was taken for the driver; --driver-side chooses"
            )
        video, events = _results(path, "cabin", reader, *monitor.finish(reader.duration_s), last_s, doubts)
        return replace(video, scores=tables.scores if tables else None), events


def _results(
    path: str,
    camera: str,
    reader: VideoReader,
    events: list[Event],
    unknown: list[Unknown],
    last_s: float,
    doubts: list[str],
) -> Analysed:
    notes = [reader.damage, *doubts] if reader.damage else doubts
    video = VideoResult(
        path=path,
        camera=camera,
        duration_s=rounded(reader.duration_s),
        width=reader.width,
        height=reader.height,
        status="partial" if reader.damage else "ok",
        message=f"{reader.path}: {'; '.join(notes)}" if notes else None,
        unknown=[plain_unknown(_to_the_end(stretch, last_s, reader.duration_s)) for stretch in unknown],
    )
    return video, sorted(map(plain_event, events), key=lambda event: (event.start_s, event.peak_s))


def _to_the_end(stretch: Unknown, last_s: float, duration_s: float) -> Unknown:
    """The last picture analysed stands for those after it, or a wholly dark video would end in a judged moment."""
    return replace(stretch, end_s=duration_s) if rounded(stretch.end_s) >= rounded(last_s) else stretch


@contextmanager
def _open_tables(
    tables: Tables | None, labels: Sequence[str], track_columns: Sequence[str] | None
) -> Iterator[Callable[[list[Step]], None]]:
    if tables is None:
        yield lambda steps: None
        return
    with ExitStack() as stack:
        write_scores = stack.enter_context(open_table(tables.folder / tables.scores, ["time_s", *labels]))
        if track_columns is not None:
            write_track = stack.enter_context(open_table(tables.folder / tables.tracks, ["time_s", *track_columns]))

        def record(steps: list[Step]) -> None:
            for step in steps:
                time_s = rounded(step.time_s)
                write_scores([time_s, *step.scores])
                for row in step.rows():
                    write_track([time_s, *row])

        yield record


def _frames(reader: VideoReader, rate_hz: float, pixels: int, progress: bool) -> Iterator[Frame]:
    total_s = reader.header_duration_s or None
    with tqdm(
        desc=reader.path.name,
        total=total_s,
        bar_format="{l_bar}{bar}| {n:.0f}/{total:.0f} s, {remaining} left" if total_s else "{desc}: {n:.0f} s",
        disable=None if progress else True,  # None: only on a terminal
        leave=False,
    ) as bar:
        for frame in reader.frames(rate_hz, pixels):
            yield frame
            bar.update(min(frame.time_s, total_s or math.inf) - bar.n)
