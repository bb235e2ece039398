"""Simulate drives to train and test road models on."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", type=Path, metavar="DIR", help="gets train, val and test parts; drives already there are kept")
    add("--drives", type=int, required=True, metavar="N", help="how many drives of 40 s")
    add("--seed", type=int, default=0, help="the number of the first drive")
    add("--render", action="store_true", help="also draw each drive as a video, with labels laid out as METEOR's")
    add("--fps", type=int, default=20, metavar="N", help="pictures a second in those videos (default: %(default)s)")


def run(args: argparse.Namespace) -> int:
    from roadtell.simulation.folder import simulate_folder

    simulate_folder(args.folder, args.drives, args.seed, args.render, args.fps)
    print(f"{args.drives} simulated drive{'s' * (args.drives != 1)} in {args.folder}")
    return 0
