"""Networks that ship without their weights, so that a first run has nothing to trace or calibrate.

Each weight is a further input of the graph, named after its tensor in the published file.
"""

import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import openvino as ov
from openvino import passes
from safetensors import SafetensorError, safe_open

from roadtell.arrays import Floats
from roadtell.assets import SHIPPED_GRAPHS
from roadtell.errors import RoadtellError
from roadtell.files import atomic_path

WEIGHT_MARK = "weight:"
_LAYERS, _CONSTANTS = "graph.xml", "graph.bin"


def read_graph(name: str) -> ov.Model:
    with zipfile.ZipFile(SHIPPED_GRAPHS / f"{name}.zip") as stored:
        return ov.Core().read_model(stored.read(_LAYERS), stored.read(_CONSTANTS))


def write_graph(name: str, graph: ov.Model) -> None:
    with (
        TemporaryDirectory() as folder,
        atomic_path(SHIPPED_GRAPHS / f"{name}.zip") as scratch,
        zipfile.ZipFile(scratch, "w") as stored,
    ):
        ov.save_model(graph, Path(folder, _LAYERS), compress_to_fp16=False)
        for file in (_LAYERS, _CONSTANTS):
            stored.writestr(zipfile.ZipInfo(file), Path(folder, file).read_bytes(), zipfile.ZIP_DEFLATED)


def filled(graph: ov.Model, weights_file: Path) -> ov.Model:
    """With its weights from a safetensors file."""
    places = [one for one in graph.get_parameters() if one.get_friendly_name().startswith(WEIGHT_MARK)]
    is_float = all(one.get_element_type().is_real() for one in places)
    try:
        with safe_open(weights_file, "numpy") as weights:
            for place in places:
                value = as_stored(weights.get_tensor(place.get_friendly_name().removeprefix(WEIGHT_MARK)), place)
                place.output(0).replace(ov.op.Constant(value).output(0))
                graph.remove_parameter(place)
    except (OSError, ValueError, TypeError, SafetensorError) as error:
        raise RoadtellError(f"{weights_file}: damaged, or not the weights of this network ({error})") from error
    if is_float:  # the others were folded before they were rounded, and would now go back to float
        manager = passes.Manager()
        manager.register_pass(passes.ConstantFolding())
        manager.run_passes(graph)
    return graph


def as_stored(weight: Floats, place: ov.Node) -> Floats:
    """In the shape and type of its place. For integers, that undoes the steps by which the graph restores them."""
    weight, kind = weight.reshape(tuple(place.get_output_shape(0))), place.get_element_type().to_dtype()
    if place.get_element_type().is_real():
        return weight.astype(kind)
    zero: Floats = np.zeros(())
    while (place := next(iter(place.output(0).get_target_inputs())).get_node()).get_type_name() != "Multiply":
        if place.get_type_name() == "Subtract":
            zero = _operand(place)
    return np.round(weight / _operand(place) + zero).clip(np.iinfo(kind).min, np.iinfo(kind).max).astype(kind)


def _operand(step: ov.Node) -> Floats:
    source = step.input_value(1).get_node()
    constant = source if source.get_type_name() == "Constant" else source.input_value(0).get_node()
    return constant.get_data().astype(np.float32)
