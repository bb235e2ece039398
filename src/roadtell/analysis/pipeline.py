"""One video through the road monitor, with its scores and tracks streamed to disk."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from tqdm import tqdm

from roadtell.analysis import road_monitor
from roadtell.analysis.given_tracks import GivenTracks
from roadtell.analysis.output import Tables
from roadtell.analysis.scenes import Traffic
from roadtell.analysis.steps import Step
from roadtell.events.results import VideoResult, plain_event, plain_unknown, rounded
from roadtell.events.types import Event, Unknown
from roadtell.report.tables import open_table
from roadtell.video.reader import VideoReader


def analyze_video(
    path: str,
    reader: VideoReader,
    models: road_monitor.RoadModels,
    *,
    traffic: Traffic,
    given: GivenTracks | None,
    tables: Tables | None,
    progress: bool,
) -> tuple[VideoResult, list[Event]]:
    monitor = road_monitor.RoadMonitor(models, path, reader.width, reader.height, traffic)
    last_s = 0.0
    with _open_tables(tables, monitor) as record, _progress_bar(reader, progress) as bar:
        for frame in reader.frames(monitor.judge.rate_hz, monitor.judge.pixels):
            for step in monitor.update(frame, given.at(frame.index) if given else None):
                record(step)
            last_s = frame.time_s
            bar.update(min(last_s, bar.total or math.inf) - bar.n)
        events, unknown = monitor.finish()

        # Still inside the block, so that a failure here leaves no tables behind.
        notes = [reader.damage] if reader.damage else []
        if given:
            notes += given.doubts(reader.picture_count, reader.width, reader.height)
        height_m = float(monitor.scenes.camera_height_m)
        video = VideoResult(
            path=path,
            camera="road",
            duration_s=rounded(reader.duration_s),
            width=reader.width,
            height=reader.height,
            status="partial" if reader.damage else "ok",
            message=f"{reader.path}: {'; '.join(notes)}" if notes else None,
            scores=tables.scores if tables else None,
            tracks=tables.tracks if tables else None,
            traffic=monitor.scenes.traffic,
            camera_height_m=round(height_m, 2) if math.isfinite(height_m) else None,
            unknown=[plain_unknown(_to_the_end(stretch, last_s, reader.duration_s)) for stretch in unknown],
        )
        return video, sorted(map(plain_event, events), key=lambda event: (event.start_s, event.peak_s))


def _to_the_end(stretch: Unknown, last_s: float, duration_s: float) -> Unknown:
    """The last picture analysed stands for those after it, or a wholly dark video would end in a judged moment."""
    return replace(stretch, end_s=duration_s) if rounded(stretch.end_s) >= rounded(last_s) else stretch


@contextmanager
def _open_tables(tables: Tables | None, monitor: road_monitor.RoadMonitor) -> Iterator[Callable[[Step], None]]:
    if tables is None:
        yield lambda step: None
        return
    with (
        open_table(tables.folder / tables.scores, ["time_s", *monitor.labels]) as write_scores,
        open_table(tables.folder / tables.tracks, ["time_s", *monitor.judge.track_columns]) as write_track,
    ):

        def record(step: Step) -> None:
            time_s = rounded(step.time_s)
            write_scores([time_s, *step.scores])
            for row in step.rows():
                write_track([time_s, *row])

        yield record


def _progress_bar(reader: VideoReader, progress: bool) -> tqdm:
    total_s = reader.header_duration_s or None
    return tqdm(
        desc=reader.path.name,
        total=total_s,
        bar_format="{l_bar}{bar}| {n:.0f}/{total:.0f} s, {remaining} left" if total_s else "{desc}: {n:.0f} s",
        disable=None if progress else True,  # None: only on a terminal
        leave=False,
    )
