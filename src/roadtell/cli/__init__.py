"""The command line.

A command is a module here with a one-line docstring, `add_arguments(parser)` and `run(args) -> int`. It imports what
it needs inside `run`, so that `--help` is instant.
"""

import argparse
import io
import logging
import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import NoReturn

from roadtell.arguments import without_secrets
from roadtell.errors import RoadtellError, UsageError, naming_the_torch_extra

COMMANDS = (
    "analyze",
    "watch",
    "rebuild",
    "explain",
    "demo",
    "simulate",
    "extract",
    "train",
    "evaluate",
    "ablate",
    "export",
)

logger = logging.getLogger("roadtell")


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status: 0 if all went well, 1 for a bad input, 2 for a wrong call."""
    args = _parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a file's name need not fit the terminal's encoding
    with _messages_on_stderr():
        try:
            with naming_the_torch_extra():
                status = args.run(args)
            sys.stdout.flush()
        except RoadtellError as error:
            logger.error("%s", error)
            return 2 if isinstance(error, UsageError) else 1
        except KeyboardInterrupt:
            logger.error("interrupted")
            return 130
        except BrokenPipeError:
            # The reader has gone, as `head` does. Python would complain again when it flushes at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 141
    return status


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="roadtell",
        suggest_on_error=True,
        description="Tells what happened in dashcam video, who did it and why it thinks so.",
        epilog="Exit status: 0 when every input was read whole, 1 when any failed or was read in part,"
        " 2 for a wrong call.",
    )
    parser.add_argument("--version", action=_ShowVersion, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in COMMANDS:
        module = import_module(f"{__name__}.{name}")
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """It repeats the arguments that it does not know, and one may be a camera's address."""
        super().error(re.sub(r"\w+://.*", lambda found: without_secrets(found[0]), message, flags=re.DOTALL))


class _ShowVersion(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version  # as slow to import as all the rest

        print(f"roadtell {version('roadtell')}")
        parser.exit()


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        text = super().format(record)
        return text if record.levelno < logging.WARNING else f"roadtell: {record.levelname.lower()}: {text}"


@contextmanager
def _messages_on_stderr() -> Iterator[None]:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter())
    level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
