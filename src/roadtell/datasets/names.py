"""Matching the names of videos and labels, however people spell them."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set
from functools import lru_cache
from itertools import count, takewhile
from pathlib import PurePosixPath

from roadtell.errors import UsageError
from roadtell.road.labels import LABELS
from roadtell.video.finding import VIDEO_SUFFIXES

_MAX_NAME_BYTES = 200  # file systems allow 255, and callers add suffixes


@lru_cache(maxsize=4096)
def word_key(text: str) -> str:
    """The same for spellings that differ only in case, spaces or punctuation."""
    return "".join(_words(text))


def label_names(spellings: Iterable[str]) -> dict[str, str]:
    """One lower_snake_case name for all the spellings of each label, which is the product's if it has one."""
    snakes = {text: _snake_case(text) for text in spellings}
    names = {word_key(name): name for name in sorted(snakes.values(), key=lambda name: (len(name), name))}
    names |= {word_key(label): label for label in LABELS}
    return {text: names[word_key(snake)] for text, snake in snakes.items()}


def in_usual_order(labels: Set[str]) -> list[str]:
    """The product's labels in its own order, and then any others by name."""
    return [label for label in LABELS if label in labels] + sorted(labels - {*LABELS})


def chosen(
    option: str, wanted: Sequence[str] | None, known: Sequence[str], aliases: Mapping[str, str] | None = None
) -> tuple[str, ...]:
    """The known names that an option asks for, each once and in its order. None and "all" ask for every one."""
    if wanted is None:
        return tuple(known)
    meanings = {"all": list(known)} | {word_key(alias): [name] for alias, name in (aliases or {}).items()}
    meanings |= {word_key(name): [name] for name in known}
    unknown = [text for text in wanted if word_key(text) not in meanings]
    if unknown or not wanted:
        cause = f"this data has no {unknown[0]!r}" if unknown else "none given"
        raise UsageError(f"{option}: {cause}; choose from {', '.join(known)} or all")
    return tuple(dict.fromkeys(name for text in wanted for name in meanings[word_key(text)]))


def video_key(name: str) -> tuple[str, ...]:
    """The folders and the name, without case or video suffix."""
    return tuple(part for part in _without_suffix(_path(_folded(name))).parts if part != "..")


def unique_names(paths: Sequence[str]) -> list[str]:
    """A file name for each relative path: its stem, with its folders in front if another has that stem."""
    parts = [_without_suffix(_path(path)).parts or ("video",) for path in paths]
    uses = Counter(_folded(part[-1]) for part in parts)
    names: dict[str, str] = {}
    for part in parts:
        stem = part[-1] if uses[_folded(part[-1])] == 1 else "_".join(part)
        stem = (
            re.sub(r'[<>:"/|?*\x00-\x1f]', "_", stem)
            .encode(errors="replace")[-_MAX_NAME_BYTES:]
            .decode(errors="ignore")
        )
        stem = stem.replace("?", "_").strip(". ") or "video"
        numbered = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
        name = next(name for name in numbered if _folded(name) not in names)
        names[_folded(name)] = name
    return list(names.values())


class VideoIndex:
    """Finds relative paths by what a list or a spreadsheet calls them."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._by_stem: dict[str, list[tuple[str, tuple[str, ...]]]] = defaultdict(list)
        for path in paths:
            key = video_key(path)
            self._by_stem["".join(key[-1:])].append((path, key))

    def find(self, name: str) -> list[str]:
        """The paths that fit best. There are several only if the name cannot tell them apart."""
        key, written = video_key(name), _path(name)
        fits = {
            path: (
                len(list(takewhile(lambda pair: pair[0] == pair[1], zip(key[::-1], other[::-1], strict=False)))),
                key == other,
                _folded(_path(path).name) == _folded(written.name),
                written in (_path(path), _without_suffix(_path(path))),
            )
            for path, other in self._by_stem.get("".join(key[-1:]), [])
        }
        best = max(fits.values(), default=None)
        return [path for path, fit in fits.items() if fit == best]


def could_be_same(name: str, other: str) -> bool:
    """Whether one name is the other with more folders in front."""
    return all(a == b for a, b in zip(video_key(name)[::-1], video_key(other)[::-1], strict=False))


def _folded(text: str) -> str:
    # macOS stores an accent apart from its letter, and spreadsheets store the two as one.
    return unicodedata.normalize("NFKC", text).casefold()


def _words(text: str) -> list[str]:
    # Not a pattern, since those do not count the vowel signs of Indian scripts as part of a word.
    return "".join(char if unicodedata.category(char)[0] in "LMN" else " " for char in _folded(text)).split()


def _snake_case(text: str) -> str:
    return "_".join(_words(re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", text)))


def _path(name: str) -> PurePosixPath:
    return PurePosixPath(name.strip().replace("\\", "/"))


def _without_suffix(path: PurePosixPath) -> PurePosixPath:
    while path.suffix.lower() in VIDEO_SUFFIXES:
        path = path.parent / path.stem
    return path
