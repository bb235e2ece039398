"""Decoded JSON, held to the annotations of the dataclass that it stands for."""

import re
import reprlib
from dataclasses import MISSING, fields, is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, get_args, get_origin, get_type_hints

_NOT_TEXT = re.compile("[\0\ud800-\udc7f\udd00-\udfff]")  # the other surrogates stand for bytes of a file's name
_WORDS = {
    str: "text",
    int: "a whole number",
    float: "a finite number",
    bool: "true or false",
    list: "a list",
    tuple: "a list",
    dict: "an object",
}
_hints = cache(get_type_hints)


def typed[Record](kind: type[Record], content: object) -> Record:
    """Raises `ValueError` with the place of the first value that does not fit. Unknown keys are passed over."""
    return _fitted(kind, content, "")


def _fitted(kind: Any, value: Any, place: str) -> Any:
    origin, inner = get_origin(kind) or kind, get_args(kind)
    if origin is UnionType:  # of one type and None
        (kind,) = set(inner) - {NoneType}
        return None if value is None else _fitted(kind, value, place)
    if origin is Literal:
        if value not in inner:
            raise _misfit(place, f"one of {', '.join(inner)}", value)
    elif is_dataclass(kind):
        return _record(kind, _fitted(dict, value, place), place)
    elif kind is not Any and not _is(origin, value):
        raise _misfit(place, _WORDS[origin], value)
    elif origin is int:
        return int(value)
    elif origin is dict and inner:
        return {
            _fitted(inner[0], key, f"{place} key"): _fitted(inner[1], item, f"{place}[{reprlib.repr(key)}]")
            for key, item in value.items()
        }
    elif origin in (list, tuple):
        kinds = inner[:1] * len(value) if origin is list or inner[-1] is ... else inner
        if len(kinds) != len(value):
            raise _misfit(place, f"a list of {len(kinds)}", value)
        return origin(_fitted(kinds[at], item, f"{place}[{at}]") for at, item in enumerate(value))
    return value


def _record(kind: Any, table: dict[str, Any], place: str) -> Any:
    values = {}
    for field in fields(kind):
        own_place = f"{place}.{field.name}".lstrip(".")
        if field.name in table:
            values[field.name] = _fitted(_hints(kind)[field.name], table[field.name], own_place)
        elif field.default is field.default_factory is MISSING:
            raise ValueError(f"{own_place} is missing")
    return kind(**values)


def _is(kind: type, value: Any) -> bool:
    """True and false are no numbers here, nor are NaN and those too large for NumPy."""
    if type(value) in (int, float):
        return abs(value) < 2**63 and (kind is float or (kind is int and value.is_integer()))
    if type(value) is str:
        return kind is str and not _NOT_TEXT.search(value)
    return isinstance(value, list | tuple) if kind in (list, tuple) else type(value) is kind


def _misfit(place: str, wanted: str, value: object) -> ValueError:
    return ValueError(f"{place or 'it'} must be {wanted}, not {reprlib.repr(value)}")
