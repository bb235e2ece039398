"""Tells whether a video's saved measurements still hold."""

import logging
from dataclasses import replace
from functools import cached_property

from roadtell.analysis.cameras import CameraTeller
from roadtell.analysis.card import Segment
from roadtell.analysis.jobs import lead_s
from roadtell.analysis.settings import Settings
from roadtell.analysis.store.folder import OutputFolder
from roadtell.analysis.store.records import Entry, Record, plain_fixes
from roadtell.errors import RoadtellError
from roadtell.gps.finder import GpsFinder
from roadtell.video.reader import VideoReader

logger = logging.getLogger(__name__)


class Freshness:
    def __init__(self, settings: Settings, digests: dict[str, str], output: OutputFolder) -> None:
        self._settings, self._digests, self._output, self._gps = settings, digests, output, GpsFinder()

    def is_current(self, segment: Segment, entry: Entry, before: Entry | None) -> bool:
        """`before` is the video that precedes it in its stream."""
        video, record = entry.video, entry.record
        if record is None or not record.file.is_untouched() or record.settings != self._digests[video.camera]:
            return False
        if not all((self._output.path / name).is_file() for name in (video.scores, video.tracks) if name):
            return False
        return (
            follows_on(segment, entry, before)
            and self._has_camera(entry, record)
            and (video.camera != "road" or self._has_gps(segment, entry))
        )

    @cached_property
    def _tell(self) -> CameraTeller:
        return self._settings.teller()

    def _has_camera(self, entry: Entry, record: Record) -> bool:
        if self._settings.camera != "auto":
            return self._settings.camera == entry.video.camera
        if not record.camera_was_given:
            return True
        try:
            reader = VideoReader(entry.video.path)
        except RoadtellError:
            return False
        if is_same := self._tell(reader) == entry.video.camera:
            entry.record = replace(record, camera_was_given=False)
            self._output.save(entry)
        return is_same

    def _has_gps(self, segment: Segment, entry: Entry) -> bool:
        assert entry.record is not None
        if (gps_stamp := self._gps.stamp(*segment.item.where)) == entry.record.gps_stamp:
            return True
        fixes, notes = self._gps.fixes(*segment.item.where, segment.started, segment.duration_s, entry.record)
        if fixes and plain_fixes(fixes) != plain_fixes(entry.record.fixes):
            return False
        for note in notes:
            logger.warning("%s: %s", segment.item.path, note)
        entry.record = replace(entry.record, gps_stamp=gps_stamp)
        self._output.save(entry)
        return True


def follows_on(segment: Segment, entry: Entry, before: Entry | None) -> bool:
    """Whether it was measured after `before`. Once the loop has overwritten that, what was measured is the better."""
    if before is None or entry.record is None or lead_s(segment, entry.video, before) is None:
        return True
    return entry.record.named_after == before.video.recording
