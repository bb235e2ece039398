"""Write a model as ONNX."""

import argparse
from pathlib import Path

from roadtell.cli.options import given


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="agents or a model folder")
    add("--out", type=Path, required=True, metavar="FILE.onnx", help="the file to write")
    add("--backbone-out", type=Path, metavar="FILE.onnx", help="also write the network that makes the model's features")


def run(args: argparse.Namespace) -> int:
    from roadtell.training.export import export

    export(**given(args))
    print(*filter(None, [args.out, args.backbone_out]), sep="\n")
    return 0
