"""Runs a compiled network on the CPU."""

from pathlib import Path

import openvino as ov

from roadtell.arrays import Floats, Image
from roadtell.errors import RoadtellError

NETWORK_FILE = "network.xml"


class Network:
    def __init__(
        self, folder: Path, threads: int = 0, name: str = NETWORK_FILE, int8_activations: bool = False
    ) -> None:
        """`threads` of 0 means every core.

        `int8_activations` rounds what meets INT8 weights too, in groups with a range each, on a CPU that has VNNI.
        """
        settings = {
            "PERFORMANCE_HINT": "LATENCY",
            "INFERENCE_PRECISION_HINT": "f32",  # or results would differ on CPUs that have bfloat16
            "INFERENCE_NUM_THREADS": threads,
            "ENABLE_CPU_PINNING": False,  # the decoder shares these cores
        } | ({"DYNAMIC_QUANTIZATION_GROUP_SIZE": 128} if int8_activations else {})
        try:
            compiled = ov.Core().compile_model(str(folder / name), "CPU", settings)
        except RuntimeError as error:
            raise RoadtellError(f"{folder}: this compiled model is damaged; delete the folder to rebuild it") from error
        self.input_shapes = [tuple(port.shape) for port in compiled.inputs]
        self.output_shapes = [tuple(port.shape) for port in compiled.outputs]
        self._request = compiled.create_infer_request()

    def __call__(self, *inputs: Image) -> tuple[Floats, ...]:
        return self._request.infer(list(inputs), share_inputs=True).to_tuple()
