"""What a video's name says: when it was filmed, and by which camera."""

import re
from datetime import datetime
from pathlib import PurePath

from roadtell.video.makes import LOCKED_FOLDERS, LOOP_FOLDERS, Channel, recognise

_STAMPS = (
    # REC_2020_10_11_04_17_37_F, 20201011_041737_NF, 2020_1011_041737_001, 2020-10-11_04-17-37-front
    re.compile(
        r"(?<!\d)((?:19|20)\d\d)[-_.]?(\d\d)[-_.]?(\d\d)(?:[-_./ T]| at )?(\d\d)[-_.:h]?(\d\d)(?:[-_.:m]?(\d\d))?"
    ),
    # 201011_041737_001_FH, FILE201011-041737
    re.compile(r"(?<!\d)(\d\d)(\d\d)(\d\d)[-_](\d\d)(\d\d)(\d\d)(?!\d)"),
)
_MODE_FOLDERS = LOCKED_FOLDERS | LOOP_FOLDERS
_CABIN_WORDS = {"cabin", "incabin", "interior"}
# These do not say which way a camera faces: a driver is filmed from the front too, and takes their eyes off the road.
_CHANNEL_WORDS = _CABIN_WORDS | {"road", "front", "forward", "outside", "driver", "inside", "cam", "camera", "view"}


def start_time(name: str) -> datetime | None:
    return stamp[1] if (stamp := _stamp(name)) else None


def channel(path: str) -> Channel | None:
    stem = PurePath(path).stem
    if known := recognise(stem):
        return known.channel
    words = {word for word in _words(stem) if not word.isdigit()}
    if words == {"rear"} or (start_time(stem) and "rear" in _words(_after_stamp(stem))[-1:]):
        return "other"
    return "road" if words == {"road"} else "cabin" if words & _CABIN_WORDS and "road" not in words else None


def vehicle_key(path: PurePath) -> str:
    """The same for the channels of one card, and not for two vehicles of a fleet that were filmed at the same time."""
    if start_time(path.stem) is None:
        return f"{_folders(path)}/{_without_channel(path.stem)}"
    return f"{_folders(path)}/@{'' if recognise(path.stem) else _without_channel(_without_stamp(path.stem))}"


def stream_key(path: PurePath) -> str:
    """The same for the files that one camera wrote, one after another."""
    if known := recognise(path.stem):
        return f"{_folders(path)}/{known.make.name} {known.letter}"
    name = _without_stamp(path.stem) if start_time(path.stem) else re.sub(r"\d{3,}", "", path.stem)
    return f"{'/'.join(_apart_from_modes(path))}/{name.casefold()}"


def _folders(path: PurePath) -> str:
    """Without those that only say which camera a file is from, why it was kept, or when."""
    return "/".join(filter(None, (_without_channel(_without_stamp(name)) for name in _apart_from_modes(path))))


def _apart_from_modes(path: PurePath) -> list[str]:
    return [name for name in path.parent.parts if name.casefold() not in _MODE_FOLDERS]


def _without_channel(name: str) -> str:
    return " ".join(word for word in _words(name) if word not in _CHANNEL_WORDS)


def _without_stamp(name: str) -> str:
    """A counter that comes straight after the time goes with it."""
    if (stamp := _stamp(name)) is None:
        return name
    return f"{name[: stamp[0].start()]} {re.sub(r'^[-_ ][0-9]{3,}', '', _after_stamp(name))}"


def _after_stamp(name: str) -> str:
    stamp = _stamp(name)
    return name[stamp[0].end() :] if stamp else ""


def _stamp(name: str) -> tuple[re.Match[str], datetime] | None:
    for match in (match for pattern in _STAMPS for match in pattern.finditer(name)):
        year, month, day, hour, minute, second = map(int, match.groups("0"))
        try:
            return match, datetime(year + 2000 * (year < 100), month, day, hour, minute, second)
        except ValueError:
            continue  # some other number
    return None


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+|\d+", name.casefold())
