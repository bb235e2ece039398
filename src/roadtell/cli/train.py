"""Train a road model on simulated drives."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("architecture", choices=["agents"])
    add("data", type=Path, metavar="DATA", help="a folder from `roadtell simulate`")
    add("--out", type=Path, required=True, metavar="MODEL", help="the model folder to write")
    add("--epochs", type=int, default=14, metavar="N")
    add("--seed", type=int, default=0)


def run(args: argparse.Namespace) -> int:
    from roadtell.training.agents import train_agents

    config = train_agents(args.data, args.out, args.epochs, args.seed)
    print(f"{args.out}: validation mean AP {config.training['validation_mean_ap']:.3f} over all labels")
    return 0
