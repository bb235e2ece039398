"""What is known of one measured video, and its file in the output folder. Writing that file is what saves a video."""

import json
import math
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from roadtell.analysis.steps import Scored
from roadtell.analysis.store.file_state import FileState
from roadtell.errors import UsageError
from roadtell.events.results import VideoResult, video_from
from roadtell.events.types import Event
from roadtell.files import write_text
from roadtell.gps.fixes import Fixes
from roadtell.storage.paths import locate

FORMAT = 1
_FIX_COLUMNS = ("times_s", "latitudes", "longitudes", "speeds_mps")


@dataclass(frozen=True, kw_only=True)
class Record:
    number: int  # in the order of measuring
    file: FileState
    settings: str  # a digest of all that its steps depend on, besides the footage and GPS
    model: str  # a name, or a folder
    model_digest: str
    scored: Scored
    picture_count: int
    camera_was_given: bool
    stream: str | None = None  # shared by the files of one camera; None if nothing says when it was filmed
    named_after: str | None = None  # the recording that its name says it carries on from
    follows: str | None = None  # the one that it does carry on from, or is a copy of
    follows_s: float = 0.0  # when it starts, by that recording's clock
    gps_stamp: str = ""
    fixes: Fixes | None = None


@dataclass(eq=False)
class Entry:
    """One video of an output folder. It has no record if it failed, or is from a release that kept none."""

    video: VideoResult
    record: Record | None = None
    events: list[Event] = field(default_factory=list)

    @property
    def name(self) -> str:
        """Of its files in the output folder."""
        return Path(self.video.scores or "").stem

    @property
    def started(self) -> datetime | None:
        return datetime.fromisoformat(self.video.started) if self.video.started else None

    def steps_path(self, folder: Path) -> Path:
        """Only for one that has a record."""
        return folder / str(self.video.steps)

    @property
    def source(self) -> Path | None:
        """Its footage, if that can still be had."""
        return locate(self.record.file.path) if self.record and self.record.file.is_there() else None


def write_record(path: Path, video: VideoResult, record: Record) -> None:
    video = replace(video, trip=None, trip_s=0.0)  # events.json has these, and they depend on when it was written
    content = {"format": FORMAT, "video": asdict(video), **asdict(record), "fixes": plain_fixes(record.fixes)}
    write_text(path, json.dumps(content, allow_nan=False) + "\n")


def read_record(path: Path) -> Entry:
    try:
        content = json.loads(path.read_bytes())
        if (found := content.pop("format")) > FORMAT:
            raise UsageError(f"{path}: format {found} is newer than format {FORMAT}; upgrade roadtell")
        video = video_from(content.pop("video"))
        parts = {"file": FileState(**content["file"]), "scored": Scored(**content["scored"])}
        return Entry(video, Record(**content | parts | {"fixes": _fixes(content["fixes"])}))
    except (AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        raise UsageError(f"{path}: not a record from roadtell ({error!r}); move it out of the folder") from error


def plain_fixes(fixes: Fixes | None) -> dict[str, Any] | None:
    if fixes is None:
        return None
    columns = {
        name: [None if math.isnan(one) else one for one in getattr(fixes, name).tolist()] for name in _FIX_COLUMNS
    }
    return vars(fixes) | columns


def _fixes(content: dict[str, Any] | None) -> Fixes | None:
    if content is None:
        return None
    columns: dict[str, Any] = {name: np.array(content[name], float) for name in _FIX_COLUMNS}
    return Fixes(**content | columns)
