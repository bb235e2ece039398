"""Train and measure a whole-frame model at each of a grid of settings."""

import argparse
from itertools import groupby
from pathlib import Path
from typing import Any

from roadtell.cli.options import DATA_HELP, TRAINING, add_training_options, given
from roadtell.cli.tables import print_table

_ROWS = {
    "roc_auc": "AUC of decisions",
    "f1": "F1",
    "precision": "precision",
    "recall": "recall",
    "mean_ap": "mean AP",
    "behaviour_mean_ap": "mean AP without Background",
    "validation_mean_ap": "the same on validation",
    "published_mean_ap": "the paper's mean AP, on real METEOR",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("architecture", choices=["oadtr", "colar", "hybrid"])
    add("data", type=Path, metavar="DATA", help=DATA_HELP)
    add("--out", type=Path, required=True, metavar="DIR", help="gets a model for each run, and ablation.csv")
    add("--grid", type=_values, action="append", metavar="OPTION=A,B", help="repeatable (default: the paper's tables)")
    add("--cross", action="store_true", help="try every combination, and not one option at a time")
    add_training_options(parser)


def run(args: argparse.Namespace) -> int:
    from roadtell.training.ablation import ablate

    rows = ablate(**given(args, "grid"), grid=dict(args.grid or []))
    for options, group in groupby(rows, lambda row: ", ".join(row["settings"])):
        runs = list(group)
        heading = [options, *(", ".join(f"{value:g}" for value in one["settings"].values()) for one in runs)]
        lines = [[title, *(one[key] for one in runs)] for key, title in _ROWS.items()]
        print_table([heading, *(line for line in lines if any(value is not None for value in line[1:]))])
    print("The first five rows are on the test part, as the paper counts them: with Background, at a threshold of 0.5.")
    print(f"Table: {args.out / 'ablation.csv'}")
    return 0


def _values(text: str) -> tuple[str, list[Any]]:
    name, _, values = text.partition("=")
    if (name := name.strip().replace("-", "_")) not in TRAINING:
        raise argparse.ArgumentTypeError(f"{name!r} is not one of {', '.join(TRAINING)}")
    try:
        return name, [TRAINING[name][0](value) for value in values.split(",")]
    except ValueError:
        raise argparse.ArgumentTypeError(f"{name} needs numbers with commas between, not {values!r}") from None
