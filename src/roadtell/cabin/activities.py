"""Activities as words: those that come with roadtell, and the user's own."""

import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from roadtell.arguments import StrPath, listed
from roadtell.assets import SHIPPED_ACTIVITIES
from roadtell.cabin.labels import ACCUMULATED, DRIVING, UNKNOWN
from roadtell.errors import RoadtellError, UsageError
from roadtell.storage.documents import read_toml

MAX_PHRASES, MAX_PHRASE_CHARACTERS, MAX_LABEL_CHARACTERS = 200, 200, 60
_TAKEN = (DRIVING, UNKNOWN, ACCUMULATED, "time_s")
_EVERYDAY = (
    *("driving a car", "driving calmly", "holding the steering wheel with both hands", "sipping a drink"),
    *("talking on the phone", "checking a cell phone", "touching their face", "leaning forward"),
)


@dataclass(frozen=True)
class Look:
    """One way in which an activity can look. A picture's margin is how much more it is `like` than `unlike`."""

    label: str
    like: Sequence[str]
    unlike: Sequence[str] = _EVERYDAY
    lead: float = 1.8  # over the driver's neutral margin, at which this is as likely as plain driving
    gain: float = 2.0  # log-odds for each unit of margin
    neutral: Sequence[float] = (-math.inf, 6.0)  # the range that a neutral margin is kept in, if any
    serves_below: float = math.inf  # with a higher neutral margin, this is just how the camera sees the driver
    threshold: float = 0.5
    eyes_off_road: bool = False

    def __post_init__(self) -> None:
        if not (isinstance(self.label, str) and re.fullmatch(rf"\w{{1,{MAX_LABEL_CHARACTERS}}}", self.label)):
            raise ValueError(f"a label must be 1 to {MAX_LABEL_CHARACTERS} letters, digits or underscores")
        if self.label in _TAKEN:
            raise ValueError(f"the label {self.label} has a meaning of its own")
        for phrases in (self.like, self.unlike):
            if not (isinstance(phrases, list | tuple) and phrases and all(map(_is_phrase, phrases))):
                raise ValueError(
                    f"like and unlike must be lists of phrases of up to {MAX_PHRASE_CHARACTERS} characters"
                )
        if {*self.like} == {*self.unlike}:
            raise ValueError("like and unlike are the same")
        if not isinstance(self.neutral, list | tuple) or not isinstance(self.eyes_off_road, bool):
            raise ValueError("neutral must be a list, and eyes_off_road true or false")
        numbers = self.lead, self.gain, self.threshold, self.serves_below, *self.neutral
        if not all(map(_is_number, numbers)):
            raise ValueError("lead, gain, threshold, serves_below and neutral must be numbers")
        if not (0 < self.lead <= 50 and 0 < self.gain <= 50 and 0 < self.threshold <= 1):
            raise ValueError("lead and gain must be above 0 and at most 50, and threshold above 0 and at most 1")
        least, most = self.neutral if len(self.neutral) == 2 else (math.inf, 0) if self.neutral else (0, 0)
        if not least <= most or least > 50 or most < -50:
            raise ValueError("neutral must be [], or the least and the most, such as [-1, 2] or [0, inf]")

    @property
    def is_object(self) -> bool:
        """Whether it shows by itself, as a phone does. A posture shows only beside the driver's own."""
        return bool(self.neutral) and math.isfinite(self.neutral[1])


@dataclass(frozen=True)
class Activities:
    templates: Sequence[str]
    shipped: Sequence[Look]
    own: Sequence[Look]

    @property
    def looks(self) -> list[Look]:
        """The user's take the place of any with the same label."""
        replaced = {look.label for look in self.own}
        return [look for look in self.shipped if look.label not in replaced] + list(self.own)


def read_activities(described: StrPath | Sequence[StrPath] = ()) -> Activities:
    """With those `described`: each is a phrase, `label=phrase`, or a TOML file."""
    described = listed(described)
    shipped = read_toml(SHIPPED_ACTIVITIES)
    own = [look for one in described for look in (_from_file(Path(one)) if _is_file(one) else [_from_words(str(one))])]
    if len({phrase for look in own for phrase in (*look.like, *look.unlike)}) > MAX_PHRASES or len(own) > MAX_PHRASES:
        raise UsageError(f"the activities may have at most {MAX_PHRASES} phrases in all")
    return Activities(shipped["templates"], [Look(**entry) for entry in shipped["activity"]], own)


def _is_file(described: StrPath) -> bool:
    return not isinstance(described, str) or described.casefold().endswith(".toml")


def _is_number(value: object) -> bool:
    return not math.isnan(value) if type(value) is float else type(value) is int and abs(value) < 2**63


def _is_phrase(text: object) -> bool:
    return isinstance(text, str) and len(text) <= MAX_PHRASE_CHARACTERS and any(map(str.isalnum, text))


def _as_label(text: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFC", text.casefold())))[:MAX_LABEL_CHARACTERS]


def _from_words(text: str) -> Look:
    name, _, phrase = text.partition("=") if "=" in text else (text, "", text)
    try:
        return Look(_as_label(name), [phrase.strip()])
    except ValueError as error:
        raise UsageError(f"--activity {text[:60]!r}: {error}") from error


def _from_file(path: Path) -> list[Look]:
    document = read_toml(path)
    entries = document.get("activity")
    if set(document) != {"activity"} or not isinstance(entries, list) or not entries:
        raise RoadtellError(f"{path}: it must hold [[activity]] tables, and nothing else")
    return [_from_table(path, number, entry) for number, entry in enumerate(entries, 1)]


def _from_table(path: Path, number: int, entry: Any) -> Look:
    keys = [key.name for key in fields(Look)]
    try:
        if not isinstance(entry, dict) or not isinstance(entry.get("label"), str) or "like" not in entry:
            raise ValueError("it needs a label in quotes, and what it looks like")
        if strange := [key for key in entry if key not in keys]:
            raise ValueError(f"{strange[0][:60]!r} is not known; the keys are {', '.join(keys)}")
        lists: dict[str, Any] = {key: [entry[key]] for key in ("like", "unlike") if isinstance(entry.get(key), str)}
        return Look(**{**entry, **lists, "label": _as_label(entry["label"])})
    except ValueError as error:
        raise RoadtellError(f"{path}, activity {number}: {error}") from error
