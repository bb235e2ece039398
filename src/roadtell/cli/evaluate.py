"""Measure a road model on the test part of simulated drives."""

import argparse
import json
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="agents, rules or a model folder")
    add("data", type=Path, metavar="DATA", help="a folder from `roadtell simulate`")
    add("--json", action="store_true", help="print the figures as JSON")


def run(args: argparse.Namespace) -> int:
    from roadtell.training.evaluation import evaluate

    figures = evaluate(args.model, args.data)
    if args.json:
        print(json.dumps(figures, indent=1))
        return 0
    labels = figures.pop("labels")
    table = [["label", *next(iter(labels.values()))], *([label, *row.values()] for label, row in labels.items())]
    for label, *cells in table:
        print(
            f"{label:15}",
            *(
                f"{'-' if cell is None else cell:>{len(name) + 2}}"
                for cell, name in zip(cells, table[0][1:], strict=True)
            ),
        )
    print(*(f"{name}: {'-' if value is None else value}" for name, value in figures.items()), sep="\n")
    return 0
