"""A model folder's weights, loaded into the torch network that its configuration describes."""

from collections.abc import Callable
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load

from roadtell.errors import RoadtellError
from roadtell.runtime.model_folder import WEIGHTS_FILE, read_config

_BAD_ARGUMENTS = (ArithmeticError, AssertionError, LookupError, TypeError, ValueError, RuntimeError)


def load_network[Module: torch.nn.Module](folder: Path, architecture: Callable[..., Module]) -> Module:
    arguments = read_config(folder).arguments
    try:
        with torch.device("meta"):  # so that a wrong size in the configuration allocates nothing
            network = architecture(**arguments)
        network.load_state_dict(load((folder / WEIGHTS_FILE).read_bytes()), assign=True)
    except (*_BAD_ARGUMENTS, SafetensorError) as error:
        raise RoadtellError(f"{folder / WEIGHTS_FILE}: damaged, or not the network in its configuration") from error
    return network.eval()
