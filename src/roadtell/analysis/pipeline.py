"""One video through its camera's monitor, with its steps, scores and tracks streamed to disk."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import TypeVar

from tqdm import tqdm

from roadtell.analysis import road_monitor
from roadtell.analysis.cabin_monitor import CabinModels, CabinMonitor
from roadtell.analysis.given_tracks import GivenTracks
from roadtell.analysis.lead_in import Tail
from roadtell.analysis.sameness import HEAD_PICTURES, start_of_next
from roadtell.analysis.scenes import Traffic
from roadtell.analysis.steps import Step
from roadtell.analysis.store.folder import SCORES, STEPS, TRACKS
from roadtell.analysis.store.records import Scored
from roadtell.analysis.store.step_file import open_step_file
from roadtell.events.results import VideoResult, rounded
from roadtell.events.thresholds import Thresholds
from roadtell.events.types import Stretch, Unknown
from roadtell.gps.fixes import Fixes
from roadtell.report.tables import open_table
from roadtell.video.frame import Frame
from roadtell.video.reader import VideoReader

Span = TypeVar("Span", Stretch, Unknown)


@dataclass(frozen=True)
class Before:
    """The file that a video carries on from."""

    tail: Callable[[float, int], Tail]  # its last pictures, at this rate and size
    duration_s: float
    named_s: float  # when the video starts by its clock, going by their names
    fixes: Fixes | None


class Pass:
    """Feeds a monitor the lead-in and then the video, on a clock that starts near 0 as every monitor expects."""

    def __init__(self, path: str, reader: VideoReader, folder: Path, names: tuple[str, str], progress: bool) -> None:
        """`names` are those of the tables and of the step file, without their suffixes."""
        self.path, self.reader = path, reader
        self._folder, (self._name, self._steps_name), self._progress = folder, names, progress
        self.before: Before | None = None
        self.follows_s: float | None = None  # when the video starts, by the clock of the file before it
        self.tail = Tail()
        self._lead_s = self._last_s = 0.0
        self._picture = -1

    def frames(self, rate_hz: float, pixels: int) -> Iterator[Frame]:
        own, lead = self.tail.keeping(self._with_progress(self.reader.frames(rate_hz, pixels))), []
        if self.before and (tail := self.before.tail(rate_hz, pixels)).frames:
            head = list(islice(own, HEAD_PICTURES))
            self.follows_s = rounded(start_of_next([*tail.frames], self.before.duration_s, self.before.named_s, head))
            lead = [*tail.before(self.follows_s), *head]
            self._lead_s = math.ceil(-lead[0].time_s)  # whole seconds, so that the steps fall as they would without it
        for frame in chain(lead, own):
            self._last_s, self._picture = frame.time_s, frame.index
            yield replace(frame, time_s=frame.time_s + self._lead_s)

    def gps_speed_mps(self, fixes: Fixes | None) -> float:
        """At the latest picture."""
        if self._last_s < 0 and self.before and self.follows_s is not None:
            return self.before.fixes.speed_at(self._last_s + self.follows_s) if self.before.fixes else math.nan
        return fixes.speed_at(self._last_s) if fixes else math.nan

    @contextmanager
    def saving(self, labels: Sequence[str], columns: Sequence[str] | None) -> Iterator[Callable[[list[Step]], None]]:
        """The files appear only if the block succeeds. `columns` are those of the tracks, if there are any."""
        with ExitStack() as stack:
            append = stack.enter_context(open_step_file(self._folder / STEPS / f"{self._steps_name}.npz", len(labels)))
            write_scores = stack.enter_context(open_table(self._folder / self._table(SCORES), ["time_s", *labels]))
            if columns is not None:
                write_track = stack.enter_context(open_table(self._folder / self._table(TRACKS), ["time_s", *columns]))
            is_first = True

            def save(steps: list[Step]) -> None:
                nonlocal is_first
                for step in steps:
                    time_s = rounded(step.time_s - self._lead_s) + 0.0
                    append(replace(step, time_s=time_s, picture=self._picture, is_fresh=step.is_fresh or is_first))
                    is_first = False
                    if time_s >= 0:
                        write_scores([time_s, *step.scores])
                        for row in step.rows():
                            write_track([time_s, *row])

            yield save

    @property
    def end_s(self) -> tuple[float, float]:
        """By the monitor's clock: the last picture, and when it leaves the screen."""
        return self._last_s + self._lead_s, self.reader.duration_s + self._lead_s

    def own(self, stretches: Iterable[Span]) -> list[Span]:
        """From the monitor's clock to the video's, without what lies in the lead-in.

        The last picture analysed stands for those after it, or a wholly dark video would end in a judged moment.
        """
        last_s, end_s = self.end_s
        ended = (replace(one, end_s=end_s) if rounded(one.end_s) >= rounded(last_s) else one for one in stretches)
        return [
            replace(one, start_s=rounded(max(one.start_s - self._lead_s, 0)), end_s=rounded(one.end_s - self._lead_s))
            for one in ended
            if one.end_s > self._lead_s
        ]

    def result(self, camera: str, unknown: list[Unknown], doubts: list[str]) -> VideoResult:
        reader = self.reader
        notes = [reader.damage, *doubts] if reader.damage else doubts
        return VideoResult(
            path=self.path,
            camera=camera,
            duration_s=rounded(reader.duration_s),
            width=reader.width,
            height=reader.height,
            status="partial" if reader.damage else "ok",
            message=f"{reader.path}: {'; '.join(notes)}" if notes else None,
            scores=self._table(SCORES),
            tracks=self._table(TRACKS) if camera == "road" else None,
            steps=f"{STEPS}/{self._steps_name}.npz",
            unknown=self.own(unknown),
        )

    def _table(self, kind: str) -> str:
        return f"{kind}/{self._name}.csv"

    def _with_progress(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        total_s = self.reader.header_duration_s or None
        with tqdm(
            desc=self.reader.path.name,
            total=total_s,
            bar_format="{l_bar}{bar}| {n:.0f}/{total:.0f} s, {remaining} left" if total_s else "{desc}: {n:.0f} s",
            disable=None if self._progress else True,  # None: only on a terminal
            leave=False,
        ) as bar:
            for frame in frames:
                yield frame
                bar.update(min(frame.time_s, total_s or math.inf) - bar.n)


def measure_road(
    one: Pass,
    models: road_monitor.RoadModels,
    traffic: Traffic,
    limits: Thresholds,
    given: GivenTracks | None,
    fixes: Fixes | None,
    notes: list[str],
) -> tuple[VideoResult, Scored]:
    reader, can_explain = one.reader, False
    monitor = road_monitor.RoadMonitor(models, reader.width, reader.height, traffic, limits)
    with one.saving(monitor.labels, monitor.judge.track_columns) as save:
        for frame in one.frames(monitor.judge.rate_hz, monitor.judge.pixels):
            save(steps := monitor.update(frame, given.at(frame.index) if given else None, one.gps_speed_mps(fixes)))
            if steps and (scores := steps[-1].vehicle_scores):
                can_explain = scores.without is not None
        # Still inside the block, so that a failure here leaves no tables behind.
        doubts = given.doubts(reader.picture_count, reader.width, reader.height) if given else []
        height_m = float(monitor.scenes.camera_height_m)
        return replace(
            one.result("road", monitor.unknown, doubts + notes),
            traffic=monitor.scenes.traffic,
            standing=one.own(monitor.scenes.standing.stretches(*one.end_s)),
            camera_height_m=round(height_m, 2) if math.isfinite(height_m) else None,
            gps=fixes.source if fixes else None,
        ), Scored(monitor.kind, [*monitor.labels], [*monitor.thresholds], can_explain)


def measure_cabin(one: Pass, models: CabinModels) -> tuple[VideoResult, Scored]:
    monitor, model = CabinMonitor(models, one.reader.width, one.reader.height), models.activity
    with one.saving(monitor.labels, None) as save:
        for frame in one.frames(monitor.rate_hz, monitor.pixels):
            save(monitor.update(frame))
        doubts = []
        if models.seats and models.seats.side == "auto" and monitor.finder and (among := monitor.finder.chosen_among):
            doubts.append(
                f"{among[0]} people are in view, and the one on the picture's {'right' if among[1] > 0.5 else 'left'} "
                "was taken for the driver; --driver-side chooses"
            )
        return one.result("cabin", monitor.unknown, doubts), Scored(
            "cabin",
            [*model.labels],
            [*model.thresholds],
            normal_labels=sorted(model.normal_labels),
            eyes_off_labels=sorted(model.eyes_off),
            lag_s=monitor.judge.lag_s,
            step_s=monitor.judge.step_s,
        )
