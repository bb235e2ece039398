"""Writing torch modules as ONNX."""

import json
import logging
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import torch

from roadtell.errors import RoadtellError
from roadtell.files import atomic_path


class Port(NamedTuple):
    name: str
    example: torch.Tensor
    batched: bool = False  # whether its first axis may have any length


def write_onnx(
    module: torch.nn.Module, inputs: Sequence[Port], outputs: Sequence[str], path: Path, facts: Mapping[str, object]
) -> None:
    """One file, with the weights inside and each of `facts` as JSON in its metadata."""
    for name in ("torch.onnx", "onnxscript", "onnx_ir"):
        logging.getLogger(name).setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        try:
            program = torch.onnx.export(
                module.eval(),
                tuple(port.example for port in inputs),
                input_names=[port.name for port in inputs],
                output_names=outputs,
                dynamic_shapes=[{0: "batch"} if port.batched else None for port in inputs],
                dynamo=True,
                verbose=False,
            )
        except torch.onnx.OnnxExporterError as error:
            cause = str(error.__cause__ or error).strip().partition("\n")[0]
            raise RoadtellError(f"{path}: torch cannot turn this module into ONNX ({cause})") from error
    assert program is not None
    _save(program.model_proto, path, facts)


def copy_onnx(source: Path, path: Path, facts: Mapping[str, object]) -> None:
    import onnx
    from google.protobuf.message import DecodeError

    try:
        _save(onnx.load_from_string(source.read_bytes()), path, facts)
    except DecodeError as error:
        raise RoadtellError(f"{source}: damaged, or not ONNX") from error


def _save(model: Any, path: Path, facts: Mapping[str, object]) -> None:
    # The exporter notes the source file and line of every node, which would give away the user's paths.
    for node in [*model.graph.node, *(node for function in model.functions for node in function.node)]:
        node.ClearField("metadata_props")
    model.ClearField("metadata_props")
    for key, value in facts.items():
        model.metadata_props.add(key=key, value=json.dumps(value))
    with atomic_path(path) as scratch:
        scratch.write_bytes(model.SerializeToString())
