"""A whole watch: one or two live cameras, until they end or it is stopped."""

import logging
import math
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from queue import Empty, SimpleQueue

from roadtell.analysis.review.choices import known_labels
from roadtell.analysis.review.exhibit_maker import AROUND_S
from roadtell.analysis.review.publishing import Wishes
from roadtell.analysis.scenes import Traffic
from roadtell.analysis.settings import Settings
from roadtell.analysis.trips.crew import Crew
from roadtell.arguments import StrPath, as_text, refuse_options
from roadtell.cabin.seats import Side
from roadtell.errors import RoadtellError, UsageError
from roadtell.events.thresholds import Thresholds, read_thresholds
from roadtell.events.types import Event
from roadtell.live.archive import Saver
from roadtell.live.bulletin import Bulletin, Line
from roadtell.live.lookout import Lookout, Tally
from roadtell.live.monitor import Monitor, Notice
from roadtell.live.recorder import Recorder
from roadtell.live.telling import cameras_of
from roadtell.live.view import View, serving
from roadtell.runtime.device import choose_device
from roadtell.storage.paths import is_remote, locate
from roadtell.video.feed import Feed
from roadtell.video.names import start_time
from roadtell.video.sources import Source

logger = logging.getLogger(__name__)

BUDGET_MB = 2000.0
_TRIP_S = 3600.0  # a trip is judged whole whenever it grows, so it is ended at the next quiet moment

_News = tuple[list[Notice], list[Event]]  # and the events that are then going on


@dataclass(frozen=True)
class Watched:
    tallies: dict[str, Tally]  # by camera
    ok: bool  # whether every source was read to its end or until the stop, and all was saved


def watch(
    sources: Sequence[str],
    tell: Callable[[Line], None],
    *,
    camera: str = "auto",
    traffic: Traffic = "auto",
    road_model: StrPath | None = None,
    cabin_model: StrPath | None = None,
    activities: Iterable[StrPath] = (),
    driver_side: Side = "auto",
    detector: StrPath | None = None,
    thresholds: StrPath | None = None,
    device: str = "auto",
    updates: bool = False,
    retry_s: float | None = None,
    save: StrPath | None = None,
    budget_mb: float | None = None,
    blur: bool = False,
    driver: str | None = None,
    vehicle: str | None = None,
    show: bool = False,
    port: int | None = None,
    stopping: threading.Event | None = None,
) -> Watched:
    """`tell` gets each line. The arguments are the command's options, and setting `stopping` does as Ctrl-C does."""
    if not 1 <= len(sources) <= 2 or list(sources) == ["-", "-"]:
        raise UsageError("watch takes one source, or one each for the road and the cabin")
    if not 0 <= (retry_s or 0) <= math.inf or not (budget_mb is None or budget_mb > 0):
        raise UsageError("--retry-for must be 0 or more, and --budget-mb above 0")
    if save is None:
        refuse_options("a watch with no --save", budget_mb=budget_mb, blur=blur, driver=driver, vehicle=vehicle)
    elif is_remote(save):
        raise UsageError("--save needs a folder on this machine")
    settings = Settings.of("auto", "road", traffic, road_model, cabin_model, activities, driver_side, detector)
    wishes, limits = None, Thresholds()
    if save is not None:  # then the folder has the last word on thresholds
        wishes = replace(Wishes.of(thresholds, (), (), True, blur, as_text(detector)), films_info=False)
    elif thresholds is not None:
        limits = read_thresholds(Path(thresholds), known_labels(settings.usual_scores))
    chosen, feeds = choose_device(device), [Feed(Source.of(source), retry_s) for source in sources]

    with ExitStack() as stack:
        for feed in feeds:
            stack.callback(feed.close)
        view = stack.enter_context(serving(port or 0)) if show or port is not None else None
        cameras, saver = cameras_of(feeds, camera, settings, chosen), None
        if save is not None and wishes:
            crew, budget_bytes = Crew.of(driver, vehicle, None, None), 1e6 * (budget_mb or BUDGET_MB)
            saver = Saver(locate(save), wishes, settings.usual_scores, crew, budget_bytes)
            stack.callback(saver.close)
            limits = saver.limits
        monitors = [Monitor.of_settings(one, settings, limits, chosen) for one in cameras]
        for monitor in monitors:
            monitor.warm_up()
        lookouts = _keep_watch(feeds, monitors, saver, view, tell, updates, stopping or threading.Event())
    errors = [one.error or one.feed.error for one in lookouts]
    for error in errors:
        if error and not isinstance(error, RoadtellError):
            raise error
    is_saved = not (saver and saver.has_failed) and not any(
        one.recorder and one.recorder.has_failed for one in lookouts
    )
    return Watched({one.monitor.camera: one.tally for one in lookouts}, is_saved and not any(errors))


def _keep_watch(
    feeds: Sequence[Feed],
    monitors: Sequence[Monitor],
    saver: Saver | None,
    view: View | None,
    tell: Callable[[Line], None],
    tells_updates: bool,
    stopping: threading.Event,
) -> list[Lookout]:
    news: SimpleQueue[_News] = SimpleQueue()
    first, now = feeds[0].source, datetime.now()
    started = start_time(Path(first.name).name) if first.kind == "file" else now

    def lookout_for(feed: Feed, monitor: Monitor) -> Lookout:
        def pass_on(notices: list[Notice]) -> None:
            if notices or (monitor.steps and monitor.ongoing):
                news.put((notices, monitor.ongoing))

        return Lookout(feed, monitor, Recorder(monitor, saver, started or now) if saver else None, pass_on)

    lookouts = [lookout_for(*pair) for pair in zip(feeds, monitors, strict=True)]
    bulletin, recorders = Bulletin({one.monitor.camera: one for one in lookouts}, started), _Cutter(lookouts)
    with _stopped_by_signals(stopping):
        origin_s, watching = time.monotonic(), [*lookouts]
        for one in lookouts:
            logger.info("Watching %s (%s)", one.feed.source.name, one.monitor.camera)
            one.feed.begin(origin_s)
            one.start()
        if view:
            view.lookouts = lookouts
            logger.info("Live view: %s", view.address)
        try:
            while watching or not news.empty():
                for one in [*watching]:
                    if stopping.is_set():
                        one.stopping.set()
                    if not one.is_alive():
                        watching.remove(one)
                        if isinstance(error := one.error or one.feed.error, RoadtellError):
                            logger.error("%s", error)
                for line in _next_lines(news, bulletin):
                    recorders.save_soon(line)
                    if view:
                        view.add(line)
                    if tells_updates or line["state"] != "update":
                        tell(line)
                recorders.end_long_trip()
        finally:
            for one in lookouts:
                one.stopping.set()
            for one in lookouts:
                one.join()
    return lookouts


def _next_lines(news: SimpleQueue[_News], bulletin: Bulletin) -> list[Line]:
    try:
        notices, ongoing = news.get(timeout=0.1)
    except Empty:
        return []
    return [*map(bulletin.line, notices), *bulletin.updates(ongoing)]


class _Cutter:
    """Tells the recorders, if there are any, when to hand over what they have."""

    def __init__(self, lookouts: Sequence[Lookout]) -> None:
        self._lookouts, self._trip_from_s = lookouts, 0.0

    def save_soon(self, line: Line) -> None:
        """A warning may be the last thing before the power goes."""
        if line["severity"] != "info":
            self._cut(line["peak_s"] + AROUND_S + 0.5, False)

    def end_long_trip(self) -> None:
        time_s = max(one.time_s for one in self._lookouts)
        if time_s - self._trip_from_s > _TRIP_S and not any(one.monitor.ongoing for one in self._lookouts):
            self._trip_from_s = time_s
            self._cut(time_s, True)

    def _cut(self, time_s: float, ends_trip: bool) -> None:
        for one in self._lookouts:
            if one.recorder:
                one.recorder.cut_at(time_s, ends_trip)


@contextmanager
def _stopped_by_signals(stopping: threading.Event) -> Iterator[None]:
    """An exception could come between an event's end and its line. A second signal has its usual effect."""
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    usual = {number: signal.getsignal(number) for number in numbers}

    def restore() -> None:
        for number, handler in usual.items():
            signal.signal(number, handler)

    def stop(*_: object) -> None:
        stopping.set()
        restore()

    for number in numbers:
        signal.signal(number, stop)
    try:
        yield
    finally:
        restore()
