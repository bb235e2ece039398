"""Analyse a short simulated drive that comes with roadtell."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out", type=Path, default="demo-results", metavar="DIR", help="folder for the results (default: %(default)s)"
    )


def run(args: argparse.Namespace) -> int:
    from roadtell.analysis.batch import analyze
    from roadtell.assets import DEMO_VIDEO
    from roadtell.cli.summary import print_summary
    from roadtell.report.wording import SIMULATED_NOTE

    results = analyze(DEMO_VIDEO, args.out, camera="road", progress=True)
    print(SIMULATED_NOTE, end="\n\n")
    print_summary(results, args.out, report=True)
    print("\nNow try a video of your own: roadtell analyze drive.mp4 --out results")
    return 0 if results.ok else 1
