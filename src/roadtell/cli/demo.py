"""Analyse a short simulated drive that comes with roadtell."""

import argparse
import shutil
import sys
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
    print(f"\nNow try a video of your own: {_program()} analyze drive.mp4 --out results")
    return 0 if results.ok else 1


def _program() -> str:
    """As the user can type it. After `make demo` it is in .venv, and not on the PATH."""
    if shutil.which("roadtell"):
        return "roadtell"
    return sys.argv[0] if Path(sys.argv[0]).stem == "roadtell" else f"{sys.executable} -m roadtell"
