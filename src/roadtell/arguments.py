"""Checks on what callers pass, shared by the Python functions behind the commands."""

import os
from collections.abc import Iterable, Sequence

from roadtell.errors import UsageError

StrPath = str | os.PathLike[str]


def check_choice(name: str, value: str, choices: Sequence[str], planned: str | None = None) -> None:
    if value not in choices:
        problem = "is not in this version" if value == planned else "is not known"
        raise UsageError(f"{name} {value!r} {problem}; choose from {', '.join(choices)}")


def refuse_options(subject: str, **options: object) -> None:
    """For options that mean nothing here, unless they were left at None or False."""
    for name, value in options.items():
        if value is not None and value is not False:
            raise UsageError(f"--{name.replace('_', '-')} does not apply to {subject}")


def listed(one_or_many: StrPath | Iterable[StrPath]) -> list[StrPath]:
    return [one_or_many] if isinstance(one_or_many, str | os.PathLike) else list(one_or_many)


def as_text(path: StrPath | None) -> str | None:
    return None if path is None else os.fspath(path)
