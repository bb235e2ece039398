"""What the processes that compile a model have in common."""

import sys
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path

import openvino as ov
import torch

from roadtell.errors import RoadtellError
from roadtell.runtime.cache import BUILD_REFUSED
from roadtell.runtime.network import NETWORK_FILE


def to_openvino(module: torch.nn.Module, example: Sequence[torch.Tensor]) -> ov.Model:
    """Convert for inputs of exactly the example's shapes."""
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        return ov.convert_model(module.eval(), example_input=tuple(example), input=[list(x.shape) for x in example])


def save_network(network: ov.Model, folder: Path) -> None:
    ov.save_model(network, folder / NETWORK_FILE, compress_to_fp16=False)


def builder_main(build: Callable[[str, Path], None]) -> None:
    """The other end of `cache.built_once`."""
    source, folder = sys.argv[1:]
    try:
        build(source, Path(folder))
    except RoadtellError as error:
        print(error)
        sys.exit(BUILD_REFUSED)
    except KeyboardInterrupt:
        sys.exit(130)
