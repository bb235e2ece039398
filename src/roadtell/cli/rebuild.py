"""Make a folder's events, report and exports again from what it has saved, with no video analysed."""

import argparse

from roadtell.cli.options import add_review_options, given


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("out", metavar="DIR", help="a folder that `roadtell analyze` wrote")
    parser.add_argument(
        "--detector", metavar="MODEL", help="as in analyze, for --blur to find people and vehicles with"
    )
    add_review_options(parser)


def run(args: argparse.Namespace) -> int:
    from roadtell.analysis.rebuilding import rebuild
    from roadtell.cli.summary import print_summary

    print_summary(rebuild(**given(args)), args.out, args.report)
    return 0
