"""The files that hold one video's steps, scores and tracks."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from roadtell.analysis.cabin_monitor import CabinMonitor
from roadtell.analysis.road_monitor import RoadMonitor
from roadtell.analysis.steps import Step
from roadtell.analysis.store.folder import SCORES, STEPS, TRACKS
from roadtell.analysis.store.step_file import open_step_file
from roadtell.events.results import VideoResult, rounded
from roadtell.events.types import Stretch, Unknown
from roadtell.report.tables import open_table

AnyMonitor = RoadMonitor | CabinMonitor


@dataclass(frozen=True)
class Measurements:
    folder: Path
    name: str  # of the tables; this and the next are without their suffixes
    steps_name: str

    @contextmanager
    def saving(self, labels: Sequence[str], columns: Sequence[str] | None) -> Iterator[Callable[[Step], None]]:
        """The files appear only if the block succeeds. `columns` are those of the tracks, if there are any.

        Steps are by the video's own clock, and those before 0 are its lead-in.
        """
        with ExitStack() as stack:
            append = stack.enter_context(open_step_file(self.folder / self._steps, len(labels)))
            write_scores = stack.enter_context(open_table(self.folder / self._table(SCORES), ["time_s", *labels]))
            if columns is not None:
                write_track = stack.enter_context(open_table(self.folder / self._table(TRACKS), ["time_s", *columns]))
            is_first = True

            def save(step: Step) -> None:
                nonlocal is_first
                append(replace(step, is_fresh=True) if is_first else step)
                is_first = False
                if step.time_s >= 0:
                    write_scores([step.time_s, *step.scores])
                    for row in step.rows():
                        write_track([step.time_s, *row])

            yield save

    def described(self, video: VideoResult, monitor: AnyMonitor, start_s: float, last_s: float) -> VideoResult:
        """With its files, and what the monitor knows. By that one's clock, its last picture came at `last_s`."""

        def own[Span: (Stretch, Unknown)](stretches: Iterable[Span]) -> list[Span]:
            # The last picture analysed stands for those after it, or a wholly dark video would end in a judged moment.
            end_s = start_s + video.duration_s
            ended = (replace(one, end_s=end_s) if rounded(one.end_s) >= rounded(last_s) else one for one in stretches)
            return [
                replace(one, start_s=rounded(max(one.start_s - start_s, 0)), end_s=rounded(one.end_s - start_s))
                for one in ended
                if one.end_s > start_s and one.start_s < end_s
            ]

        video = replace(video, scores=self._table(SCORES), steps=self._steps, unknown=own(monitor.unknown))
        if monitor.camera != "road":
            return video
        height_m = float(monitor.scenes.camera_height_m)
        return replace(
            video,
            tracks=self._table(TRACKS),
            traffic=monitor.scenes.traffic,
            standing=own(monitor.scenes.standing.stretches()),
            camera_height_m=round(height_m, 2) if math.isfinite(height_m) else None,
        )

    @property
    def _steps(self) -> str:
        return f"{STEPS}/{self.steps_name}.npz"

    def _table(self, kind: str) -> str:
        return f"{kind}/{self.name}.csv"
