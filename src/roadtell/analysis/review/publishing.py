"""From an output folder's measurements to its events, clips, page and exports."""

import logging
import math
import time
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np

from roadtell.analysis.review.choices import Scores, folder_thresholds, keep_verdicts, usual_scores
from roadtell.analysis.review.exhibits import Exhibitor
from roadtell.analysis.review.exporting import SUFFIXES, Exporter
from roadtell.analysis.review.privacy import blur_for
from roadtell.analysis.store.folder import REPORT, OutputFolder
from roadtell.analysis.store.records import Entry
from roadtell.analysis.trips.influence import Explainer
from roadtell.analysis.trips.judging import judge_trips
from roadtell.analysis.trips.layout import Layout
from roadtell.arguments import StrPath, check_choice, listed
from roadtell.errors import UsageError
from roadtell.events.thresholds import read_thresholds
from roadtell.gps.fixes import Fixes
from roadtell.gps.route import local_metres
from roadtell.report.exhibit import Exhibit, RoutePoint
from roadtell.report.page import write_report
from roadtell.report.page_data import Extras

logger = logging.getLogger(__name__)

_MAX_SHARE_OF_RUN = 0.03  # of the time, for showing results before a long run ends
_MAX_ROUTE_POINTS = 400


@dataclass(frozen=True)
class Wishes:
    """What a caller wants made of the measurements."""

    thresholds: Path | None = None
    verdicts: Sequence[Path] = field(default_factory=list)
    exports: Sequence[str] = field(default_factory=list)
    report: bool = True
    blur: bool = False
    detector: str | None = None  # that finds what to blur
    films_info: bool = True  # or only warnings and worse get clips

    @classmethod
    def of(
        cls,
        thresholds: StrPath | None,
        verdicts: StrPath | Iterable[StrPath],
        export: str | Iterable[str],
        report: bool,
        blur: bool,
        detector: str | None,
    ) -> Self:
        """Raises `UsageError` for what can be seen to be wrong without the folder."""
        kinds = [kind.strip().lower() for kind in (export.split(",") if isinstance(export, str) else export)]
        for kind in filter(None, kinds):
            check_choice("export", kind, [*SUFFIXES])
        if thresholds is not None:
            read_thresholds(Path(thresholds))
        if missing := [path for path in listed(verdicts) if not Path(path).is_file()]:
            raise UsageError(f"{missing[0]}: no such file")
        given = None if thresholds is None else Path(thresholds)
        return cls(given, [*map(Path, listed(verdicts))], [*filter(None, kinds)], report, blur, detector)


class Publisher:
    def __init__(self, output: OutputFolder, wishes: Wishes, scores_of_this_run: Scores | None = None) -> None:
        self._output, self._wishes = output, wishes
        self._verdicts = keep_verdicts(output.path, wishes.verdicts)
        self.limits = folder_thresholds(output, wishes.thresholds, usual_scores(output, scores_of_this_run))
        self._blur = blur_for(output, wishes.blur, wishes.detector, wishes.report)
        self._explainer = Explainer()
        self._due_s = -math.inf

    def publish_if_due(self, may_film: bool) -> None:
        """In a long run, so that there is something to look at, and clips of what is done if the card is pulled."""
        if time.monotonic() >= self._due_s:
            cost_s = self._publish(may_film, is_final=False)[1]
            self._due_s = time.monotonic() + cost_s / _MAX_SHARE_OF_RUN

    def publish_so_far(self, is_final: bool) -> None:
        self._publish(may_film=True, is_final=is_final)

    def publish_quickly(self) -> None:
        """With no new clips or exports."""
        self._publish(may_film=False)

    def publish(self, exported: Collection[Entry]) -> None:
        layouts = self._publish(may_film=True)[0]
        Exporter(self._output, self._blur).export(layouts, self._wishes.exports, exported)
        if self._wishes.thresholds and (stepless := sum(len(one.parts) for one in layouts if not one.has_steps)):
            logger.warning("the thresholds do not apply to %d of the videos, until they are analysed again", stepless)
        if not self._wishes.report and (self._output.path / REPORT).exists():
            logger.warning("%s is from an earlier run and may not show these results", self._output.path / REPORT)

    def _publish(self, may_film: bool, is_final: bool = True) -> tuple[list[Layout], float]:
        """Also returns the seconds that it would take again."""
        output, began_s = self._output, time.monotonic()
        layouts = judge_trips(output, self.limits, self._explainer)
        output.save_results()
        if not self._wishes.report:
            return layouts, time.monotonic() - began_s
        exhibitor, filming_began_s = (
            Exhibitor(output.path, self.limits, self._blur, self._wishes.films_info),
            time.monotonic(),
        )
        exhibits: dict[str, Exhibit] = {}
        for layout in layouts:
            exhibits |= exhibitor.exhibits(layout, may_film, is_final)
        filming_s = time.monotonic() - filming_began_s
        extras = Extras(
            exhibits,
            {layout.id: _route(layout.fixes) for layout in layouts if layout.fixes},
            self._verdicts,
            {camera: [*own] for camera, own in usual_scores(output).items()},
            is_blurred=self._blur is not None,
        )
        write_report(output.path / REPORT, output.results, extras)
        return layouts, time.monotonic() - began_s - filming_s


def _route(fixes: Fixes) -> list[RoutePoint]:
    rows = np.unique(np.linspace(0, len(fixes.times_s) - 1, _MAX_ROUTE_POINTS).round().astype(int))
    east_m, north_m = local_metres(fixes.latitudes[rows], fixes.longitudes[rows])
    points = np.column_stack([fixes.times_s[rows], east_m, north_m, 3.6 * fixes.speeds_mps[rows]]).round(1) + 0.0
    return [
        RoutePoint(time_s, east, north, None if math.isnan(kmh) else kmh)
        for time_s, east, north, kmh in points.tolist()
    ]
