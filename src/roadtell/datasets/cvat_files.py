"""Finding CVAT's files, and the video that each labels."""

import logging
import math
import re
from functools import cached_property
from pathlib import Path

from roadtell.datasets.cvat_xml import Document
from roadtell.datasets.extent import read_extent
from roadtell.datasets.folders import files_below
from roadtell.datasets.names import VideoIndex
from roadtell.errors import RoadtellError
from roadtell.events.results import read_results
from roadtell.video.reader import VideoReader

logger = logging.getLogger(__name__)

_SUFFIXES = (".xml", ".zip")
_RESULTS_FILE, _EXPORTS_FOLDER = "events.json", "exports"
_OPENING_BYTES = 4096
_ZIP_DIRECTORY_BYTES = 4_000_000
_SHAPE_TOLERANCE = 0.01
_LENGTH_SLACK_PICTURES = 8  # decoders differ over a video's first and last pictures


def cvat_files(path: Path) -> list[Path]:
    """The one that a path is, or those below it. Results that lie further down were not asked for, and are left out."""
    if not path.is_dir():
        return [path] if path.suffix.lower() in _SUFFIXES else []
    asked_for = (None, _results_of(path / _EXPORTS_FOLDER))
    return [file for file in files_below(path, _SUFFIXES) if _results_of(file) in asked_for and _looks_like_cvat(file)]


def is_output_folder(path: Path) -> bool:
    return (path / _RESULTS_FILE).is_file()


class VideoFinder:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def video_of(self, document: Document) -> Path:
        file = document.path
        stem = re.sub(r"\.cvat$", "", file.stem, flags=re.IGNORECASE)
        names = [*document.video_names, file.parent.name if stem == "annotations" else stem]
        results = _results_of(file)
        video = self._analysed(file, results, stem, names) if results else self._nearby(file, names)
        if video is None:
            places = f"where {results} says, or " if results else ""
            raise RoadtellError(
                f"{file}: its video {names[0][:100]!r} is not {places}in or below {self._folder};"
                " put it there, or name this file after it"
            )
        return video

    def _analysed(self, file: Path, results: Path, stem: str, names: list[str]) -> Path | None:
        """events.json has paths as they were given, from a working folder that it does not record."""
        videos = read_results(results).videos
        paths = [video.path for video in videos if video.scores and Path(video.scores).stem == stem]
        if path := paths[0] if paths else _one_named(file, VideoIndex(video.path for video in videos), names):
            for place in (results.parent.parent / path, Path(path)):
                if place.is_file():
                    return place
        return self._nearby(file, [path, *names] if path else names)

    def _nearby(self, file: Path, names: list[str]) -> Path | None:
        # Of two videos with one name, this prefers the one beside the file.
        inner = file.parent.relative_to(self._folder).as_posix()
        found = _one_named(file, self._index, [f"{inner}/{name}" for name in names])
        return self._folder / found if found else None

    @cached_property
    def _index(self) -> VideoIndex:
        """Without exported videos, which have the same names and our boxes drawn on them."""
        videos = (path for path in files_below(self._folder) if not _results_of(path))
        return VideoIndex(path.relative_to(self._folder).as_posix() for path in videos)


def labelled_size(document: Document, video: Path) -> tuple[int, int]:
    """The size that its boxes are pixels of, once it is clear that it can be this video's."""
    extent = read_extent(video)
    if extent.pictures and document.pictures.stop > extent.pictures + _LENGTH_SLACK_PICTURES:
        raise RoadtellError(
            f"{document.path}: it labels {document.pictures.stop} frames, but {video} has {extent.pictures};"
            " use the video that it was made for"
        )
    reader = VideoReader(video)
    shown = reader.width, reader.height
    size = document.size or shown
    if size != shown:
        differ = f"{document.path}: it was made for {size[0]}x{size[1]} pictures, but {video} has {shown[0]}x{shown[1]}"
        if not math.isclose(size[0] / size[1], shown[0] / shown[1], rel_tol=_SHAPE_TOLERANCE):
            raise RoadtellError(f"{differ}; use the video that it was made for")
        logger.warning("%s, so its boxes are scaled", differ)
    return size


def _one_named(file: Path, index: VideoIndex, names: list[str]) -> str | None:
    matches = [found for name in names if (found := index.find(name))]
    single = next((found[0] for found in matches if len(found) == 1), None)
    if matches and not single:
        raise RoadtellError(f"{file}: its video could be {matches[0][0]} or {matches[0][1]}; put it beside its own")
    return single


def _results_of(path: Path) -> Path | None:
    """The events.json of the output folder whose exports a path is, or is in."""
    place = path.parent.resolve() / path.name
    exports = (folder for folder in (place, *place.parents) if folder.name == _EXPORTS_FOLDER)
    return next((folder.parent / _RESULTS_FILE for folder in exports if is_output_folder(folder.parent)), None)


def _looks_like_cvat(file: Path) -> bool:
    """Without parsing it. A zip names its members at its end, and its first member at its start too."""
    try:
        with file.open("rb") as stream:
            opening = stream.read(_OPENING_BYTES)
            if file.suffix.lower() == ".xml":
                return b"<annotations" in opening
            stream.seek(max(file.stat().st_size - _ZIP_DIRECTORY_BYTES, 0))
            return b"annotations.xml" in opening + stream.read()
    except OSError as error:
        raise RoadtellError(f"{file}: {error.strerror}") from error
