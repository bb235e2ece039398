"""Everything that decides what is an event and how serious it is, and the TOML file that users change it in."""

import json
import math
import reprlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Protocol

from roadtell.errors import RoadtellError, UsageError
from roadtell.events.braking import BrakingLimits
from roadtell.events.glances import DistractionLimits
from roadtell.events.severity import SeverityLimits
from roadtell.events.trigger import PolicySettings
from roadtell.storage.documents import read_toml

CAMERAS = ("road", "cabin")
_LIMITS: dict[str, Any] = {
    "policy": PolicySettings,
    "severity": SeverityLimits,
    "distraction": DistractionLimits,
    "braking": BrakingLimits,
}
_MOST = {"confirm_steps": 100, "release_share": 1}
_MAX_VALUE = 3600


class Scoring(Protocol):
    @property
    def labels(self) -> Sequence[str]: ...

    @property
    def thresholds(self) -> Sequence[float]: ...


@dataclass(frozen=True)
class Thresholds:
    # The score at which each label is raised, in place of its model's own. An infinite one is never reached.
    road: dict[str, float] = field(default_factory=dict)
    cabin: dict[str, float] = field(default_factory=dict)
    policy: PolicySettings = field(default_factory=PolicySettings)
    distraction: DistractionLimits = field(default_factory=DistractionLimits)
    braking: BrakingLimits = field(default_factory=BrakingLimits)

    @property
    def severity(self) -> SeverityLimits:
        return self.policy.severity

    def scores(self, camera: str, model: Scoring) -> list[float]:
        own = getattr(self, camera)
        return [own.get(label, usual) for label, usual in zip(model.labels, model.thresholds, strict=True)]


def read_thresholds(path: Path, labels: Mapping[str, Collection[str]] | None = None) -> Thresholds:
    """`labels` are those that each camera's table may name. A camera that is not there may name any."""
    try:
        document = read_toml(path)
        _check_keys("the table", document, [*CAMERAS, *_LIMITS])
        tables = {name: _table(name, document.get(name, {}), labels) for name in (*CAMERAS, *_LIMITS)}
    except RoadtellError as error:
        raise UsageError(str(error)) from error
    except ValueError as error:
        raise UsageError(f"{path}: {error}") from error
    tables["policy"] = replace(tables["policy"], severity=tables.pop("severity"))
    return Thresholds(**tables)


def as_toml(thresholds: Thresholds, usual_scores: Mapping[str, Mapping[str, float]]) -> str:
    """What is at its default is there as a comment, so that it can be found, and follows later releases."""
    lines = ["# To change a value, take the # from its line. A score is above 0 and at most 1, or false for never."]
    for camera in CAMERAS:
        usual, own = usual_scores.get(camera, {}), getattr(thresholds, camera)
        lines += ["", f"[{camera}]", *_lines({**usual, **own}, own)]
    for name, kind in _LIMITS.items():
        values = {key: getattr(getattr(thresholds, name), key) for key in _keys(kind)}
        lines += ["", f"[{name}]", *_lines(values, [key for key in values if values[key] != getattr(kind, key)])]
    return "\n".join(lines) + "\n"


def _lines(values: Mapping[str, float], changed: Collection[str]) -> Iterator[str]:
    for key, value in values.items():
        name = (
            key
            if key.isascii() and key.isidentifier()
            else json.dumps(key, ensure_ascii=False).replace("\x7f", "\\u007f")
        )
        # The user's own are not rounded, since this file is read again at the next run.
        number = "false" if math.isinf(value) else value if key in changed else round(value, 4)
        yield f"{'' if key in changed else '# '}{name} = {number}"


def _keys(kind: Any) -> list[str]:
    return [one.name for one in fields(kind) if one.name != "severity"]


def _table(name: str, table: Any, labels: Mapping[str, Collection[str]] | None) -> Any:
    if not isinstance(table, dict):
        raise ValueError(f"{name} must be a table, written as [{name}]")
    if name in CAMERAS:
        _check_keys(f"in [{name}], the label", table, (labels or {}).get(name, table))
        return {label: math.inf if value is False else _number(label, value, 1) for label, value in table.items()}
    _check_keys(f"in [{name}], the key", table, _keys(_LIMITS[name]))
    values = {key: _number(key, value, _MOST.get(key, _MAX_VALUE)) for key, value in table.items()}
    if values.get("confirm_steps", 1) % 1:
        raise ValueError("confirm_steps must be a whole number")
    return _LIMITS[name](**{key: int(value) if key == "confirm_steps" else value for key, value in values.items()})


def _check_keys(subject: str, table: Collection[str], known: Collection[str]) -> None:
    for key in table:
        if key not in known:
            near = get_close_matches(key.casefold(), list(known), 1)
            hint = f"did you mean {near[0]!r}?" if near else f"choose from {', '.join(known)}"
            raise ValueError(f"{subject} {key[:60]!r} is not known; {hint}")


def _number(key: str, value: object, most: float) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 < value <= most:
        raise ValueError(f"{key} must be a number above 0 and at most {most}, not {reprlib.repr(value)}")
    return float(value)
