"""Errors whose message is meant for the user."""

from collections.abc import Iterator
from contextlib import contextmanager

_OF_TORCH_EXTRA = ("torch", "transformers", "nncf", "onnx", "onnxscript", "sklearn")


class RoadtellError(Exception):
    """Something the user can put right. The message names the file or option and the cause."""


class UsageError(RoadtellError):
    """A wrong call, as opposed to a bad input."""


@contextmanager
def naming_the_torch_extra() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        if error.name not in _OF_TORCH_EXTRA:
            raise
        raise RoadtellError(
            f"this needs {error.name}, which a plain install leaves out; "
            'run `pip install ".[torch]"` in roadtell\'s checkout'
        ) from error
