"""Show what a score at one moment depends on: which vehicles, or where in the cabin."""

import argparse
from pathlib import Path

from roadtell.cli.options import add_model_options, add_shared, given
from roadtell.cli.tables import print_table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("video", metavar="VIDEO")
    add("--at", dest="at_s", type=_seconds, required=True, metavar="SECONDS", help="the moment, as 73.5 or 1:13.5")
    add("--out", type=Path, required=True, metavar="DIR", help="folder for the picture and the figures")
    add("--label", help="the label to rank by (default: the highest against its threshold)")
    add("--keep-only", action="store_true", help="keep each vehicle and take away the rest")
    add_shared(parser, "--tracks", "--device")
    add_model_options(parser)


def run(args: argparse.Namespace) -> int:
    from roadtell.analysis.explanation import explain
    from roadtell.events.types import CabinExplanation, Explanation
    from roadtell.report import wording
    from roadtell.report.explanations import table, write_explanation

    found = explain(**given(args, "out"))
    picture = write_explanation(args.out, found)
    moment = f"{found.video} at {wording.clock(found.time_s, 1)}"
    if isinstance(found, CabinExplanation):
        rows = (
            [f"{wording.clock(one.start_s, 1)} to {wording.clock(one.end_s, 1)}", one.drop] for one in found.moments
        )
        title = f"{moment}: {found.label} scores {found.scores[found.label]:.2f}"
        if len(found.moments) > 1:
            print_table([["telling part hidden at", "fall in log-odds"], *rows], title)
        else:
            print(title)
    else:
        print_table(table(found), f"{moment}, vehicles ranked by {found.label}")
    if found.scores[found.label] < found.threshold:
        print(f"The model reports no {found.label} here: its threshold is {found.threshold:g}.")
    elif isinstance(found, Explanation) and found.highest:
        print(
            f"The highest score is {'our own' if found.highest.id is None else f'that of vehicle {found.highest.id}'}."
        )
    if isinstance(found, Explanation) and not found.vehicles:
        print("No other vehicle is in view.")
    print(f"Picture: {picture}\nFigures: {picture.with_suffix('.json')}")
    return 0


def _seconds(text: str) -> float:
    try:
        return sum(float(part) * 60**place for place, part in enumerate(text.split(":")[::-1]))
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected seconds, m:ss or h:mm:ss, not {text!r}") from None
