"""Find what happened on the road or in the cabin, and write a report."""

import argparse

from roadtell.cli.options import add_model_options, add_review_options, add_shared, add_spread_options, given


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="+", metavar="PATH", help="a video, or a folder to search for videos; also as a URL")
    add("--out", required=True, metavar="DIR", help="folder or URL for the results; earlier ones there are kept")
    # The library checks the choices, so that Python callers get the same messages.
    add("--camera", default="auto", metavar="auto|road|cabin", help="auto goes by each video's name or pictures")
    add(
        "--cabin-offset",
        dest="cabin_offset_s",
        type=float,
        metavar="SECONDS",
        help="how far into the road video the cabin video starts (default: by their names, or 0)",
    )
    add("--no-join", dest="join", action="store_false", help="keep road and cabin videos apart")
    add_shared(parser, "--tracks", "--driver", "--vehicle")
    add("--folders", metavar="LEVELS", help="what the folders below each PATH stand for, such as vehicle/driver")
    add_model_options(parser)
    add_spread_options(parser)
    add_review_options(parser)


def run(args: argparse.Namespace) -> int:
    from roadtell.analysis.batch import analyze
    from roadtell.cli.summary import print_summary

    results = analyze(args.paths, **given(args, "paths"), progress=True)
    print_summary(results, args.out, args.report)
    return 0 if results.ok else 1
