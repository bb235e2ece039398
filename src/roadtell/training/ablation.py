"""Trains and measures a whole-frame model at each of a grid of settings."""

import itertools
import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from roadtell.arguments import StrPath, check_choice
from roadtell.datasets.labelled import label_choice
from roadtell.errors import UsageError
from roadtell.report.tables import open_table
from roadtell.training.data import Data
from roadtell.training.evaluation import evaluate
from roadtell.training.published import ABLATION_METRICS, ABLATIONS
from roadtell.training.train import checked_options, train

logger = logging.getLogger(__name__)

MAX_RUNS = 1000
_COLAR_GRID = {"exemplars": [5, 10, 20], "window": [16, 32, 64]}  # the paper ablates only OadTR


def ablate(
    architecture: str,
    data: StrPath,
    out: StrPath,
    grid: Mapping[str, Sequence[float]] | None = None,
    *,
    cross: bool = False,
    labels: Sequence[str] | None = None,
    actors: Sequence[str] | None = None,
    split: StrPath | None = None,
    **options: Any,
) -> list[dict[str, Any]]:
    """A row of figures for each run, which also go to ablation.csv in `out`. Finished runs are not trained again.

    Args:
        architecture: `oadtr`, `colar` or `hybrid`.
        data: As for `train`, with a test part.
        out: A folder, which gets a model folder for each run.
        grid: The values to try for each option. The default is the paper's.
        cross: Try every combination, and not one option at a time.
        labels, actors, split, **options: As for `train`, for every run.
    """
    check_choice("architecture", architecture, ("oadtr", "colar", "hybrid"))
    grid = grid or (_COLAR_GRID if architecture == "colar" else {name: list(rows) for name, rows in ABLATIONS.items()})
    if cross:
        combinations = itertools.islice(itertools.product(*grid.values()), MAX_RUNS + 1)
        runs = [dict(zip(grid, values, strict=True)) for values in combinations]
    else:
        runs = [{name: value} for name, values in grid.items() for value in values]
    if not 0 < len(runs) <= MAX_RUNS:
        raise UsageError(f"a grid must have 1 to {MAX_RUNS} runs")
    for settings in runs:
        checked_options(architecture, options | settings)
    choice: dict[str, Any] = {"labels": labels, "actors": actors, "split": split}
    Data(Path(data), label_choice(**choice)).require("test")

    rows: list[dict[str, Any]] = []
    for number, settings in enumerate(runs, 1):
        name = ",".join(f"{option}={value:g}" for option, value in settings.items())
        logger.info("[%d/%d] %s", number, len(runs), name)
        config = train(architecture, data, Path(out) / name, reuse=True, **choice, **options | settings)
        result = evaluate(Path(out) / name, data, device=options.get("device", "auto"), **choice)
        row = {"settings": settings, **{metric: result["as_in_the_paper"][metric] for metric in ABLATION_METRICS}}
        row |= {"behaviour_mean_ap": result["mean_ap"], "validation_mean_ap": config.training["validation_mean_ap"]}
        ((option, value), *others) = settings.items()
        quoted = ABLATIONS.get(option, {}).get(value) if "published" in result and not others else None
        rows.append(row | {"published_mean_ap": quoted and quoted[-1]})
        with open_table(Path(out) / "ablation.csv", [*grid, *list(rows[0])[1:]]) as write_row:
            for done in rows:
                write_row([*map(done["settings"].get, grid), *list(done.values())[1:]])
    return rows
