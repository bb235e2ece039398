"""A folder of simulated drives, split so that no road layout is in two parts."""

import multiprocessing
import os
import zlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from roadtell.errors import RoadtellError, UsageError
from roadtell.simulation.camera import random_camera
from roadtell.simulation.drives import simulate_drive
from roadtell.simulation.render import render_frames
from roadtell.simulation.sumo_drives import SEEDS_PER_NETWORK
from roadtell.simulation.world import load_world, save_world
from roadtell.video.writer import write_video

PARTS = ("train", "val", "test")
RENDER_FPS = 20
_CHUNK = 10
_PART_OF_NETWORK = ("train", "val", "test", *["train"] * 7)

T = TypeVar("T")
R = TypeVar("R")


def in_parallel(work: Callable[[T], R], items: Sequence[T], title: str) -> Iterator[R]:
    """Results in order, from one process a core."""
    context = multiprocessing.get_context("spawn")
    workers = max(1, min(os.cpu_count() or 1, len(items) // _CHUNK))
    with ProcessPoolExecutor(workers, context, threadpool_limits, (1,)) as pool:
        try:
            yield from tqdm(pool.map(work, items, chunksize=_CHUNK), title, len(items), unit="drive", disable=None)
        finally:
            pool.shutdown(cancel_futures=True)


def simulate_folder(folder: Path, drives: int, first_seed: int = 0, render: bool = False) -> None:
    """Drives already in the folder are kept, so a stopped run goes on where it was."""
    if drives < 1 or first_seed < 0:
        raise UsageError("the number of drives must be at least 1, and the seed at least 0")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        list(in_parallel(partial(_write_drive, folder, render), range(first_seed, first_seed + drives), "simulating"))
    except OSError as error:
        raise RoadtellError(f"{folder}: cannot be written ({error.strerror})") from error


def _write_drive(folder: Path, render: bool, seed: int) -> None:
    path = folder / _PART_OF_NETWORK[seed // SEEDS_PER_NETWORK % len(_PART_OF_NETWORK)] / f"drive_{seed:06d}.npz"
    if not path.exists():
        save_world(simulate_drive(seed), path)
    if render and not path.with_suffix(".mp4").exists():
        world = load_world(path)
        camera = random_camera(drive_rng(path), world)
        write_video(path.with_suffix(".mp4"), render_frames(world, camera, RENDER_FPS, seed), RENDER_FPS)


def drive_rng(path: Path) -> np.random.Generator:
    """The source of a drive's camera and faults, so that its video and its training example share a camera."""
    return np.random.default_rng(zlib.crc32(path.stem.encode()))


def drive_files(folder: Path, part: str) -> list[Path]:
    if found := sorted((folder / part).glob("[!.]*.npz")):
        return found
    raise RoadtellError(
        f"{folder / part}: no drives here; `roadtell simulate` fills every part from {3 * SEEDS_PER_NETWORK} on"
    )
