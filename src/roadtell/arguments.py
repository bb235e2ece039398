"""Checks on what callers pass, shared by the Python functions behind the commands."""

import os
import re
from collections.abc import Iterable, Sequence

from roadtell.errors import UsageError

StrPath = str | os.PathLike[str]


def check_choice(name: str, value: str, choices: Sequence[str]) -> None:
    if value not in choices:
        raise UsageError(f"{name} {value!r} is not known; choose from {', '.join(choices)}")


def refuse_options(subject: str, **options: object) -> None:
    """For options that mean nothing here, unless they were left at None or False."""
    for name, value in options.items():
        if value is not None and value is not False:
            raise UsageError(f"--{name.replace('_', '-')} does not apply to {subject}")


def listed(one_or_many: StrPath | Iterable[StrPath]) -> list[StrPath]:
    return [one_or_many] if isinstance(one_or_many, str | os.PathLike) else list(one_or_many)


def as_text(path: StrPath | None) -> str | None:
    return None if path is None else os.fspath(path)


def is_url(text: str) -> bool:
    return bool(re.match(r"[A-Za-z][A-Za-z0-9+.-]+://", text))


def without_secrets(source: str) -> str:
    """A URL without its user, password and query, or any part of its path that sets a value, as some cameras' do."""
    start, slashes, rest = source.partition("://")
    if not slashes:
        return "..." + source[source.rindex("@") :] if re.search(r":[^\\/].*@", source) else source
    login, _, place = rest.rpartition("@")
    if re.search(r"[/?#]", login):  # the @ may as well be in a password that comes later
        return f"{start}://..."
    kept = re.match(r"[^/?#;=&]*(?:/[^/?#;=&:]*(?=[/?#]|$))*", place)
    assert kept is not None
    return f"{start}://{kept[0]}{'...' if kept.end() < len(place) else ''}"
