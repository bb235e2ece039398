"""Networks that ship without their weights, so that a first run needs no torch to trace them."""

import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

import openvino as ov
from openvino import passes
from safetensors import SafetensorError, safe_open

from roadtell.assets import SHIPPED_GRAPHS
from roadtell.errors import RoadtellError
from roadtell.files import atomic_path

WEIGHT_MARK = "weight:"
_LAYERS, _CONSTANTS = "graph.xml", "graph.bin"


def filled(name: str, weights_file: Path) -> ov.Model:
    """The shipped graph `name`, with its weights from a safetensors file."""
    with zipfile.ZipFile(SHIPPED_GRAPHS / f"{name}.zip") as stored:
        network = ov.Core().read_model(stored.read(_LAYERS), stored.read(_CONSTANTS))
    try:
        with safe_open(weights_file, "numpy") as weights:
            for place in network.get_parameters():
                if (key := place.get_friendly_name()).startswith(WEIGHT_MARK):
                    value = weights.get_tensor(key.removeprefix(WEIGHT_MARK))
                    if value.shape != tuple(place.shape) or value.dtype != place.get_element_type().to_dtype():
                        raise ValueError(f"{key} has another shape or type")
                    place.output(0).replace(ov.op.Constant(value).output(0))
                    network.remove_parameter(place)
    except (OSError, ValueError, TypeError, SafetensorError) as error:
        raise RoadtellError(f"{weights_file}: damaged, or not the weights of this network ({error})") from error
    manager = passes.Manager()
    manager.register_pass(passes.ConstantFolding())
    manager.run_passes(network)
    return network


def write_graph(name: str, graph: ov.Model) -> None:
    with (
        TemporaryDirectory() as folder,
        atomic_path(SHIPPED_GRAPHS / f"{name}.zip") as scratch,
        zipfile.ZipFile(scratch, "w") as stored,
    ):
        ov.save_model(graph, Path(folder, _LAYERS), compress_to_fp16=False)
        for file in (_LAYERS, _CONSTANTS):
            stored.writestr(zipfile.ZipInfo(file), Path(folder, file).read_bytes(), zipfile.ZIP_DEFLATED)
