"""Which files may hold a video's GPS, judged by their names. Each folder is listed once."""

import os
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import numpy as np

from roadtell.arrays import Floats
from roadtell.gps.log import epoch_s
from roadtell.gps.seventy_mai import is_card_log
from roadtell.storage.stamps import stamp
from roadtell.video.finding import VIDEO_SUFFIXES, is_visible
from roadtell.video.makes import recognise
from roadtell.video.names import start_time

TEXT_SUFFIXES = (".log", ".txt")  # these mostly hold something else
LOG_SUFFIXES = (".gpx", ".nmea", ".nma", ".gps", *TEXT_SUFFIXES)


class Listing:
    """One folder. If it cannot be read, it is empty."""

    def __init__(self, folder: Path) -> None:
        self.logs: defaultdict[str, list[Path]] = defaultdict(list)  # by stem, in lower case
        self.videos: list[str] = []
        self.gps_folders: list[Path] = []
        entries: list[Path] = []
        with suppress(OSError):
            entries = sorted(folder.iterdir(), key=lambda entry: entry.name)
        for entry in entries:
            with suppress(OSError):
                self._add(entry)
        for paths in self.logs.values():
            paths.sort(key=lambda path: LOG_SUFFIXES.index(path.suffix.casefold()))
        self.sidecar_stems = {stem for video in self.videos for stem in _sidecar_stems(video)}

    def _add(self, entry: Path) -> None:
        stem, suffix = _split(entry.name)
        if "gps" in entry.name.casefold() and entry.is_dir():  # 70mai hides its own, as .GPS
            self.gps_folders.append(entry)
        elif suffix in VIDEO_SUFFIXES and is_visible(entry.name):
            self.videos.append(entry.name)
        elif suffix in LOG_SUFFIXES and is_visible(entry.name) and entry.is_file():
            self.logs[stem].append(entry)


class Place:
    """What the videos of one folder can draw on. The listings are in order of nearness, from their own."""

    def __init__(self, listings: list[Listing]) -> None:
        self._listings = listings
        taken = set().union(*(listing.sidecar_stems for listing in listings))
        others = [
            path for listing in listings for stem, paths in listing.logs.items() if stem not in taken for path in paths
        ]
        self.card_logs = [path for path in others if is_card_log(path.name)]
        self.shared_logs = [path for path in others if not is_card_log(path.name)]

    def sidecars(self, video_name: str) -> list[Path]:
        own = self._listings[0]
        return [
            path
            for listing in self._listings
            for stem in _sidecar_stems(video_name)
            if listing is own or stem not in listing.sidecar_stems  # or it belongs to a namesake beside it
            for path in listing.logs.get(stem, ())
        ]

    @cached_property
    def video_starts_s(self) -> Floats:
        return np.unique([epoch_s(start) for name in self._listings[0].videos if (start := start_time(name))])

    @cached_property
    def stamp(self) -> str:
        # The other videos help to tell a shared log's zone.
        siblings = self._listings[0].videos if self.shared_logs else []
        return stamp(files_stamp([*self.card_logs, *self.shared_logs]), siblings)


class Places:
    def __init__(self) -> None:
        self._listings: dict[Path, Listing] = {}
        self._places: dict[tuple[Path, Path], Place] = {}

    def of(self, video: Path, root: Path) -> Place:
        key = video.parent, root
        if key not in self._places:
            listings = []
            for listing in map(self._listing, _folders_up_to(*key)):
                listings += [listing, *map(self._listing, listing.gps_folders)]
            self._places[key] = Place(list(dict.fromkeys(listings)))
        return self._places[key]

    def _listing(self, folder: Path) -> Listing:
        if folder not in self._listings:
            self._listings[folder] = Listing(folder)
        return self._listings[folder]


def files_stamp(paths: Iterable[Path]) -> str:
    """Changes with any file's name, size or time."""
    return stamp(*(source for path in paths for source in (path.name, path)))


def _folders_up_to(folder: Path, root: Path) -> list[Path]:
    # Not resolved: a linked folder is below the root for the user who linked it there.
    folder, root = (type(path)(os.path.normpath(path.absolute())) for path in (folder, root))
    return [folder, *(parent for parent in folder.parents if parent.is_relative_to(root))]


def _sidecar_stems(video_name: str) -> list[str]:
    stem = _split(video_name)[0]
    known = recognise(stem)
    return [stem, video_name.casefold(), *([known.log_stem.casefold()] if known and known.log_stem else ())]


def _split(name: str) -> tuple[str, str]:
    path = Path(name.casefold())
    return path.stem, path.suffix
