"""What a video's name says: when it was filmed, and by which camera."""

import re
from datetime import datetime
from pathlib import PurePath
from typing import Literal

Channel = Literal["road", "cabin", "other"]  # the last looks at the road, but not ahead

_STAMPS = (
    # REC_2020_10_11_04_17_37_F, 20201011_041737_NF, 2020_1011_041737_001, 2020-10-11_04-17-37-front
    re.compile(
        r"(?<!\d)((?:19|20)\d\d)[-_.]?(\d\d)[-_.]?(\d\d)(?:[-_./ T]| at )?(\d\d)[-_.:h]?(\d\d)(?:[-_.:m]?(\d\d))?"
    ),
    # 201011_041737_001_FH, FILE201011-041737
    re.compile(r"(?<!\d)(\d\d)(\d\d)(\d\d)[-_](\d\d)(\d\d)(\d\d)(?!\d)"),
)
# Each make's names, with the channel as the group, and what stands there for the road ahead and for the cabin.
_MAKES = {
    "Viofo": (r"\d{4}_\d{4}_\d{6}_\d+P?([FIRT])", "F", "I"),
    "BlackVue": (r"\d{8}_\d{6}_[A-Z]([FIR])", "F", "I"),
    "Nextbase": (r"\d{6}_\d{6}_\d{3}_([FR])[HL]", "F", None),
    "70mai": (r"(?:NO|EV|PA|LA)\d{8}-\d{6}-\d+([FIRB])", "F", "I"),
    "Thinkware": (r"[A-Z]{3}_\d{4}(?:_\d\d){5}_([FR])", "F", None),
    "Tesla": (r"\d{4}-\d\d-\d\d_\d\d-\d\d-\d\d-(FRONT|BACK|(?:LEFT|RIGHT)_[A-Z]+)", "FRONT", None),
}
_VANTRUE = r"\d{8}_\d{6}_\d+_[A-Z]_[AB]"  # which letter is which camera is not certain, so the picture decides
_CABIN_WORDS = {"cabin", "incabin", "interior"}
# These do not say which way a camera faces: a driver is filmed from the front too, and takes their eyes off the road.
_CHANNEL_WORDS = _CABIN_WORDS | {"road", "front", "forward", "outside", "driver", "inside", "cam", "camera", "view"}


def start_time(name: str) -> datetime | None:
    for match in (match for pattern in _STAMPS for match in pattern.finditer(name)):
        year, month, day, hour, minute, second = map(int, match.groups("0"))
        try:
            return datetime(year + 2000 * (year < 100), month, day, hour, minute, second)
        except ValueError:
            continue  # some other number
    return None


def channel(path: str) -> Channel | None:
    stem = PurePath(path).stem
    for pattern, road, cabin in _MAKES.values():
        if found := re.fullmatch(pattern, stem.upper()):
            return "road" if found[1] == road else "cabin" if found[1] == cabin else "other"
    words = {word for word in _words(stem) if not word.isdigit()}
    return "road" if words == {"road"} else "cabin" if words & _CABIN_WORDS and "road" not in words else None


def without_channel(name: str) -> str:
    """What is left of a file's or a folder's name when the words for a camera are taken out."""
    return " ".join(word for word in _words(name) if word not in _CHANNEL_WORDS)


def name_of_drive(stem: str) -> str:
    """What two channels' names have in common besides the time, which may differ: a vehicle's name, say."""
    if start_time(stem) is None:
        return without_channel(stem)
    if any(re.fullmatch(pattern, stem.upper()) for pattern in (_VANTRUE, *(make[0] for make in _MAKES.values()))):
        return "@"
    return "@" + without_channel(_STAMPS[1].sub(" ", _STAMPS[0].sub(" ", stem)))


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+|\d+", name.casefold())
