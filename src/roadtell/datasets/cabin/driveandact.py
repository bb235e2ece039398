"""Drive&Act (Martin et al., 2019): chunks of about 3 s, for each camera, in three splits by person."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from roadtell.datasets.cabin.clips import Clip, ClipSet
from roadtell.datasets.labelled import PARTS, Part
from roadtell.datasets.names import word_key
from roadtell.datasets.tables import named_rows, row_error
from roadtell.errors import UsageError
from roadtell.video.finding import VIDEO_SUFFIXES

VIEWS = {  # the folder of each, by the ending of its videos' names; the usual benchmark comes first
    "ids_1": "inner_mirror",
    "ids_2": "a_column_co_driver",
    "ids_3": "ceiling",
    "ids_4": "steering_wheel",
    "ids_5": "a_column_driver",
    "kinect_color": "kinect_color",
    "kinect_ir": "kinect_ir",
    "kinect_depth": "kinect_depth",
}
_LABEL_FILE = re.compile(r"midlevel\.chunks_90\.split_(\d)\.(train|val|test)\.csv", re.IGNORECASE)
_COLUMNS = ("participant_id", "file_id", "frame_start", "frame_end", "activity")
_WHOLE_NUMBER = re.compile(r"(\d{1,9}|[1-9]\d{0,2}(?:[., ']\d{3}){1,2})(?:[.,]00?)?")


def is_label_file(path: Path) -> bool:
    return bool(_LABEL_FILE.fullmatch(path.name))


def read_driveandact(folder: Path, files: Sequence[Path], view: str | None, split: str | None) -> ClipSet:
    """`files` are those below `folder`. Videos that are not among them are expected where the download has them."""
    by_folder: dict[Path, dict[tuple[str, str], Path]] = defaultdict(dict)
    for path in files:
        if match := _LABEL_FILE.fullmatch(path.name):
            by_folder[path.parent][match[1], match[2].lower()] = path
    by_view = {_view_of(tables): tables for tables in by_folder.values()}
    videos = {_video_key(path.with_suffix("")): path for path in files if path.suffix.lower() in VIDEO_SUFFIXES}
    view = _chosen_view(folder, view, list(by_view), {VIEWS.get(name.rpartition(".")[2]) for _, name in videos})
    tables = by_view[view]
    splits = tuple(sorted({number for number, _ in tables}))
    if (split := split or splits[0]) not in splits:
        raise UsageError(f"{folder}: its {view} labels have no split {split!r}; choose from {', '.join(splits)} or all")
    clips = []
    for part in (part for part in PARTS if (split, part) in tables):
        table = tables[split, part]
        beside = [table.parent, *table.resolve().parents[1:3]]
        root = next(
            (one / view for one in beside if (one / view) != table.resolve().parent and (one / view).is_dir()), None
        )
        clips += _clips(table, part, videos, root or folder / view)
    spellings = {word_key(label): label for label in sorted({clip.label for clip in clips})}
    clips = [replace(clip, label=spellings[word_key(clip.label)]) for clip in clips]
    return ClipSet("Drive&Act", tuple(sorted(spellings.values())), clips, view, split, splits)


def _video_key(path: Path) -> tuple[str, str]:
    return path.parent.name.casefold(), path.name.casefold()


def _view_of(tables: dict[tuple[str, str], Path]) -> str:
    table = min(tables.values())
    if table.parent.name in VIEWS.values():
        return table.parent.name
    line, (file_id,) = named_rows(table, ["file_id"])[0]
    if (ending := file_id.rpartition(".")[2].casefold()) not in VIEWS:
        raise row_error(table, line, f"{file_id[:80]!r} does not end in the name of a camera, such as .ids_1")
    return VIEWS[ending]


def _chosen_view(folder: Path, wanted: str | None, labelled: list[str], filmed: set[str | None]) -> str:
    if wanted is None:
        # All the labels come in one download, and each camera's videos in another.
        return min(labelled, key=lambda view: (view not in filmed, list(VIEWS.values()).index(view)))
    view = {word_key(name): view for ending, view in VIEWS.items() for name in (ending, view)}.get(word_key(wanted))
    if view not in labelled:
        raise UsageError(f"{folder}: it has no labels for the view {wanted!r}; choose from {', '.join(labelled)}")
    return view


def _clips(table: Path, part: Part, videos: dict[tuple[str, str], Path], root: Path) -> list[Clip]:
    clips = []
    for line, (person, file_id, start, stop, label) in named_rows(table, _COLUMNS):
        number, first, end = (_whole_number(table, line, cell) for cell in (person, start, stop))
        if not (file_id and word_key(label)):
            raise row_error(table, line, "file_id and activity must be given")
        if end < first:
            raise row_error(table, line, f"it ends at frame {end}, before it starts at {first}")
        name = file_id.replace("\\", "/")
        path = videos.get(_video_key(Path(name))) or root / f"{name}.mp4"  # the name has a dot of its own
        # A chunk ends on the frame where the next begins.
        clips.append(Clip(path, name, label, first, max(end, first + 1), "pictures", f"vp{number}", part))
    return clips


def _whole_number(table: Path, line: int, cell: str) -> int:
    if not (found := _WHOLE_NUMBER.fullmatch(cell)):
        raise row_error(table, line, f"{cell[:30]!r} is no whole number, as participants and frames must be")
    return int(re.sub(r"\D", "", found[1]))
