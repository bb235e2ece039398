"""Other people's checkpoints, read without running their code and loaded strictly."""

import pickle
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor

from roadtell.errors import RoadtellError


def load_strictly[Module: torch.nn.Module](
    network: Module, weights: Mapping[str, Tensor], path: Path, kind: str, spared: Sequence[str]
) -> Module:
    """Every weight must be there, with its shape, and nothing else. Names that match any of `spared` are left alone."""
    ignored = re.compile("|".join([*spared, ".*num_batches_tracked"]))
    wanted, given = (
        {key: value for key, value in table.items() if not ignored.match(key)}
        for table in (network.state_dict(), weights)
    )
    faults = [f"it lacks {key}" for key in wanted if key not in given]
    faults += [f"{key} is not part of one" for key in given if key not in wanted]
    for key in (key for key in wanted if key in given):
        if given[key].shape != wanted[key].shape:
            faults.append(f"{key} is {list(given[key].shape)} and not {list(wanted[key].shape)}")
        elif not given[key].isfinite().all():
            faults.append(f"{key} is not finite")
    if faults:
        others = f", and {len(faults) - 1} more faults" if len(faults) > 1 else ""
        raise RoadtellError(f"{path}: not a whole {kind} of a kind that roadtell knows: {faults[0]}{others}")
    network.load_state_dict(network.state_dict() | given)
    return network.eval()


def read_tensors(path: Path) -> dict[str, Tensor]:
    try:
        stored = load_file(path) if path.suffix == ".safetensors" else torch.load(path, "cpu", weights_only=True)
    except OSError as error:
        raise RoadtellError(f"{path}: {error.strerror or 'cannot be read'}") from error
    except (pickle.UnpicklingError, SafetensorError, RuntimeError, EOFError, LookupError, ValueError) as error:
        raise RoadtellError(f"{path}: damaged, or not a checkpoint of plain tensors") from error
    if isinstance(stored, dict):
        stored = stored.get("state_dict", stored)
    if not isinstance(stored, dict) or not all(isinstance(k, str) and isinstance(v, Tensor) for k, v in stored.items()):
        raise RoadtellError(f"{path}: not a table of named weights")
    return {key.removeprefix("module."): value for key, value in stored.items()}
