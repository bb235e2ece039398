"""Turn videos into features for the whole-frame models."""

import argparse

from roadtell.cli.options import BACKBONE_HELP, add_label_options, add_spread_options, given


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", metavar="DATA", help="METEOR, CVAT's files, a CSV of intervals, or unlabelled videos")
    add("--out", required=True, metavar="DIR", help="folder for the features; a stopped run in it goes on")
    add("--backbone", metavar="B", help=BACKBONE_HELP)
    add("--size", type=_pair, metavar="WxH", help="the pixels that each picture is stretched to")
    add("--grid", type=_pair, metavar="CxR", help="the columns and rows of cells that features are averaged in")
    add("--precision", metavar="int8|float32", help="of the backbone")
    add_label_options(parser)
    add_spread_options(parser)


def run(args: argparse.Namespace) -> int:
    from roadtell.analysis.extraction import extract
    from roadtell.report.wording import count

    done = extract(**given(args))
    reused = f", {done.reused} of them already there" if done.reused else ""
    print(f"{args.out}: {count(done.steps, 'step')} in {count(done.videos, 'video')}{reused}")
    for problem, number in done.problems.items():
        print(f"  left out or masked, {problem}: {number}")
    return 1 if done.failures else 0


def _pair(text: str) -> tuple[int, int]:
    first, _, second = text.lower().partition("x")
    if not (first.isdecimal() and second.isdecimal()):
        raise argparse.ArgumentTypeError(f"expected two whole numbers with an x between, not {text!r}")
    return int(first), int(second)
