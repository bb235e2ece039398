"""Train a road model, or fine-tune a backbone."""

import argparse
from pathlib import Path

from roadtell.cli.options import DATA_HELP, add_training_options, given


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("architecture", choices=["agents", "oadtr", "colar", "hybrid", "probe", "backbone"])
    add("data", type=Path, metavar="DATA", help=DATA_HELP)
    add("--out", type=Path, required=True, metavar="MODEL", help="the model folder; a stopped run in it goes on")
    add_training_options(parser)
    add = parser.add_argument_group("agents").add_argument
    add(
        "--start-from",
        metavar="MODEL",
        help="agents, a model folder or scratch (default: agents, but scratch for drives)",
    )
    add("--traffic", metavar="auto|right|left", help="the side that traffic keeps to in the videos")


def run(args: argparse.Namespace) -> int:
    from roadtell.training.train import train

    record = train(**given(args)).training
    mean_ap = record["validation_mean_ap"]
    result = "validation has no manoeuvre to measure" if mean_ap is None else f"validation mean AP {mean_ap:.3f}"
    print(f"{args.out}: {result} over all labels, at epoch {record['best_epoch']} of {record['epochs_run']}")
    return 0
