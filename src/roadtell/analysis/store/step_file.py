"""Every step of one video, whole: a NumPy archive in chunks, so that neither writing nor reading holds all of it."""

import math
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from roadtell.analysis.steps import Step
from roadtell.arrays import Ints
from roadtell.errors import RoadtellError
from roadtell.files import atomic_path
from roadtell.road.behaviour.scores import Scores
from roadtell.road.kinds import SIZES_M
from roadtell.road.scene import NO_TARGET, Scene

_CHUNK_STEPS = 1500
_OF_EGO = (
    *(("ego_speed_mps", "f4"), ("speed_is_rough", "?"), ("ego_lateral_m", "f8"), ("yaw_rate", "f4")),
    *(("yaw_is_rough", "?"), ("on_lanes", "?"), ("traffic", "i1")),
)
_OF_STEP = (("time_s", "f8"), ("picture", "i8"), ("is_judged", "?"), ("is_fresh", "?"))
_OF_VEHICLE = (
    *("confidence", "range_m", "offset_m", "closing_mps"),
    *("range_sigma_m", "offset_sigma_m", "closing_sigma_mps"),
)
_NONE, _OWN, _MASKED = range(3)  # what the values of a step's rows are


@contextmanager
def open_step_file(path: Path, label_count: int) -> Iterator[Callable[[Step], None]]:
    """Yield a function that appends a step. The file appears when the block succeeds."""
    with atomic_path(path) as scratch, zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        held: list[Step] = []

        def flush() -> None:
            number = len(archive.namelist()) // 2
            for name, table in (("steps", _step_table(held, label_count)), ("rows", _row_table(held, label_count))):
                with archive.open(f"{name}{number}.npy", "w") as member:
                    np.save(member, table, allow_pickle=False)
            held.clear()

        def append(step: Step) -> None:
            held.append(step)
            if len(held) == _CHUNK_STEPS:
                flush()

        yield append
        if held:
            flush()


@dataclass(frozen=True)
class Placing:
    """Puts a video's steps among those of a trip."""

    at_s: float = 0.0
    lateral_m: float = 0.0
    renamed: Callable[[Ints], Ints] = lambda ids: ids


def read_steps(
    path: Path, start_s: float = -math.inf, end_s: float = math.inf, placing: Placing | None = None
) -> Iterator[Step]:
    """From `start_s` and before `end_s`, by the video's own clock. Those before 0 are of its lead-in."""
    try:
        with np.load(path, allow_pickle=False) as archive:
            for number in range(len(archive.files) // 2):
                steps = archive[f"steps{number}"]
                wanted = np.flatnonzero((steps["time_s"] >= start_s) & (steps["time_s"] < end_s))
                if len(wanted):
                    yield from _steps(steps, archive[f"rows{number}"], wanted, placing or Placing())
    except (OSError, EOFError, LookupError, ValueError, zipfile.BadZipFile, zlib.error) as error:
        raise RoadtellError(f"{path}: the saved steps cannot be read ({error}); delete it to measure again") from error


def _step_table(steps: list[Step], label_count: int) -> Any:
    columns = [*_OF_STEP, *_OF_EGO, ("rows", "i4"), ("values", "u1"), ("scores", "f4", (label_count,))]
    return np.array(
        [
            (
                *(getattr(step, name) for name, _ in _OF_STEP),
                *(getattr(step.scene, name, 0) for name, _ in _OF_EGO),
                len(step.scene.ids) if step.scene else 0,
                _OWN if step.vehicle_scores else _NONE if step.masked is None else _MASKED,
                step.scores,
            )
            for step in steps
        ],
        columns,
    )


def _row_table(steps: list[Step], label_count: int) -> Any:
    of_scene: list[Any] = [
        ("ids", "i8"),
        ("kinds", "u1"),
        ("xyxy", "f4", (4,)),
        *((name, "f4") for name in _OF_VEHICLE),
    ]
    seen = [(step.scene, step) for step in steps if step.scene]
    columns = [*of_scene, ("values", "f4", (label_count,)), ("targets", "i8", (label_count,))]
    table = np.zeros(sum(len(scene.ids) for scene, _ in seen), columns)
    table["targets"], start = NO_TARGET, 0
    for scene, step in seen:
        rows, start = table[start : start + len(scene.ids)], start + len(scene.ids)
        for name, *_ in of_scene:
            rows[name] = getattr(scene, name)
        if step.vehicle_scores:
            rows["values"], rows["targets"] = step.vehicle_scores.values, step.vehicle_scores.targets
        elif step.masked is not None:
            rows["values"] = step.masked
    return table


def _steps(steps: Any, rows: Any, wanted: Ints, placing: Placing) -> Iterator[Step]:
    columns = {name: rows[name].astype(float) for name in ("xyxy", *_OF_VEHICLE)}
    columns |= {"ids": placing.renamed(rows["ids"]), "kinds": rows["kinds"].astype(int)}
    columns["size_m"] = SIZES_M[rows["kinds"]][:, ::2]
    values, targets, scores = (
        rows["values"].astype(float),
        placing.renamed(rows["targets"]),
        steps["scores"].astype(float),
    )
    steps["ego_lateral_m"] += placing.lateral_m
    ego_names, ends = [name for name, _ in _OF_EGO], steps["rows"].cumsum().tolist()
    heads = steps[["time_s", "picture", "is_judged", "is_fresh", "rows", "values", *ego_names]][wanted].tolist()
    for place, (time_s, picture, is_judged, is_fresh, count, kind, *ego) in zip(wanted.tolist(), heads, strict=True):
        own, time_s, scene = slice(ends[place] - count, ends[place]), time_s + placing.at_s, None
        if count:
            of_vehicles = {name: column[own] for name, column in columns.items()}
            scene = Scene(time_s=time_s, **of_vehicles, **dict(zip(ego_names, ego, strict=True)))
        vehicle_scores = Scores(values[own], targets[own]) if kind == _OWN else None
        masked = values[own] if kind == _MASKED else None
        yield Step(time_s, scores[place], scene, vehicle_scores, is_judged, is_fresh, masked, picture)
