"""A folder of simulated drives, split so that no road layout is in two parts."""

import zlib
from functools import partial
from pathlib import Path

import numpy as np

from roadtell.errors import RoadtellError, UsageError
from roadtell.parallel import in_parallel
from roadtell.simulation import meteor_layout
from roadtell.simulation.camera import random_camera
from roadtell.simulation.drives import simulate_drive
from roadtell.simulation.render import render_frames
from roadtell.simulation.sumo_drives import SEEDS_PER_NETWORK
from roadtell.simulation.world import load_world, save_world
from roadtell.video.reader import VideoReader
from roadtell.video.writer import write_video

PARTS = ("train", "val", "test")
RENDER_FPS = 20
_PART_OF_NETWORK = ("train", "val", "test", *["train"] * 7)


def simulate_folder(
    folder: Path, drives: int, first_seed: int = 0, render: bool = False, fps: int = RENDER_FPS
) -> None:
    """Drives already in the folder are kept, so a stopped run goes on where it was."""
    if drives < 1 or first_seed < 0 or not 1 <= fps <= 120:
        raise UsageError("the number of drives must be at least 1, the seed at least 0, and the frame rate 1 to 120")
    seeds = range(first_seed, first_seed + drives)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        list(in_parallel(partial(_write_drive, folder, fps if render else None), seeds, "drives", 1 if render else 10))
        if render:
            meteor_layout.write_split(folder, PARTS)
    except OSError as error:
        raise RoadtellError(f"{folder}: cannot be written ({error.strerror})") from error


def _write_drive(folder: Path, fps: int | None, seed: int) -> None:
    path = folder / _PART_OF_NETWORK[seed // SEEDS_PER_NETWORK % len(_PART_OF_NETWORK)] / f"drive_{seed:06d}.npz"
    video = path.with_suffix(".mp4")
    if not path.exists():
        save_world(simulate_drive(seed), path)
    if fps is None or (folder / meteor_layout.VIDEOS / video.name).exists():
        return
    world = load_world(path)
    camera = random_camera(drive_rng(path), world)
    if video.exists():  # its labels must follow the rate that it was drawn at
        with VideoReader(video) as reader:
            fps = round(sum(1 for _ in reader.frames(max_pixels=64)) / reader.duration_s)
    else:
        write_video(video, render_frames(world, camera, fps, seed), fps)
    meteor_layout.write_clip(folder, video, world, camera, fps)


def drive_rng(path: Path) -> np.random.Generator:
    """The source of a drive's camera and faults, so that its video and its training example share a camera."""
    return np.random.default_rng(zlib.crc32(path.stem.encode()))


def drive_files(folder: Path, part: str) -> list[Path]:
    if found := sorted((folder / part).glob("[!.]*.npz")):
        return found
    raise RoadtellError(
        f"{folder / part}: no drives here; `roadtell simulate` fills every part from {3 * SEEDS_PER_NETWORK} on"
    )
