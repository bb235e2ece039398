"""Compiled models, built once and kept."""

import hashlib
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

from filelock import FileLock

from roadtell.errors import RoadtellError

BUILD_REFUSED = 3  # exit status of a builder whose last line of output is a message for the user


def cache_root() -> Path:
    if chosen := os.environ.get("ROADTELL_CACHE"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "roadtell"


def entry_name(name: str, contents: Iterable[str | bytes]) -> str:
    """A readable folder name that changes whenever `contents` does."""
    digest = hashlib.sha256(name.encode())
    for part in contents:
        digest.update(part.encode() if isinstance(part, str) else part)
    return f"{re.sub(r'[^A-Za-z0-9]+', '-', name)[-48:].strip('-')}-{digest.hexdigest()[:12]}"


def source_stamps(name: str) -> list[str]:
    """For a folder, texts that change with its files. A hub name has none."""
    files = sorted(Path(name).resolve().glob("*")) if Path(name).is_dir() else []
    return [f"{file} {file.stat().st_size} {file.stat().st_mtime_ns}" for file in files]


def built_once(entry: str, builder_module: str, source: str) -> Path:
    """The cache folder `entry`, filled on first use by `builder_module.build(source, folder)`.

    Building can take gigabytes of memory; a process of its own gives them back before the analysis starts.
    """
    folder = cache_root() / entry
    if folder.is_dir():
        return folder
    scratch = folder.with_name(f"{entry}.building")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_name(f"{entry}.lock")):
            if not folder.is_dir():
                shutil.rmtree(scratch, ignore_errors=True)
                scratch.mkdir()
                try:
                    _run_builder(builder_module, source, scratch)
                except RoadtellError:
                    shutil.rmtree(scratch, ignore_errors=True)
                    raise
                scratch.replace(folder)
    except OSError as error:
        raise RoadtellError(
            f"{folder.parent}: cannot keep compiled models here ({error.strerror}); "
            "set ROADTELL_CACHE to a folder that can be written"
        ) from error
    return folder


def _run_builder(module: str, source: str, folder: Path) -> None:
    # -P keeps Python files in the user's working folder from being imported.
    command = [sys.executable, "-P", "-m", "roadtell.runtime.building", module, source, str(folder)]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode == 0:
        return
    if done.returncode == BUILD_REFUSED:
        raise RoadtellError(done.stdout.splitlines()[-1])
    raise RoadtellError(f"{source[:200]}: compiling stopped with status {done.returncode}; see the messages above")
