"""Runs a compiled network on the CPU."""

import io
import os
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol
from weakref import WeakValueDictionary

import openvino as ov

from roadtell.arrays import Floats, Image
from roadtell.errors import RoadtellError
from roadtell.files import atomic_path
from roadtell.parallel import share_of_cores
from roadtell.runtime.cache import cache_root, entry_name

NETWORK_FILE = "network.xml"
IN_FLOAT32 = {"INFERENCE_PRECISION_HINT": "f32"}  # or results would differ on CPUs that have bfloat16
_IN_USE: WeakValueDictionary[tuple[Path, int], ov.CompiledModel] = WeakValueDictionary()


class AnyNetwork(Protocol):
    """On either device. The shapes are those of a batch of one."""

    input_shapes: list[tuple[int, ...]]
    output_shapes: list[tuple[int, ...]]

    def __call__(self, *inputs: Image) -> tuple[Floats, ...]: ...


class Network:
    def __init__(
        self, folder: Path, threads: int = 0, name: str = NETWORK_FILE, int8_activations: bool = False
    ) -> None:
        """`threads` of 0 means every core that this process may use.

        `int8_activations` rounds what meets INT8 weights too, in groups with a range each, on a CPU that has VNNI.
        """
        settings = {
            "PERFORMANCE_HINT": "LATENCY",
            **IN_FLOAT32,
            "INFERENCE_NUM_THREADS": threads or share_of_cores(),
            "ENABLE_CPU_PINNING": False,  # the decoder shares these cores
        }
        if int8_activations:
            # OpenVINO does not heed a cap on oneDNN's instructions, and would ask it for what it then cannot build.
            settings["DYNAMIC_QUANTIZATION_GROUP_SIZE"] = 0 if _instruction_caps() else 128
        key = folder / name, threads
        try:
            compiled = _IN_USE.get(key) or _compiled(folder / name, settings)
        except RuntimeError as error:
            raise RoadtellError(f"{folder}: this compiled model is damaged; delete the folder to rebuild it") from error
        # A folder of the cache never changes, unlike one that is built for a trial.
        self._compiled = _IN_USE.setdefault(key, compiled) if folder.parent == cache_root() else compiled
        self.input_shapes = [tuple(port.shape) for port in compiled.inputs]
        self.output_shapes = [tuple(port.shape) for port in compiled.outputs]
        self._this_thread = threading.local()

    def __call__(self, *inputs: Image) -> tuple[Floats, ...]:
        if not hasattr(self._this_thread, "request"):
            self._this_thread.request = self._compiled.create_infer_request()
        return self._this_thread.request.infer(list(inputs), share_inputs=True).to_tuple()


def _compiled(path: Path, settings: dict[str, Any]) -> ov.CompiledModel:
    """Fitting a network to the processor takes up to a second, so the result is kept too.

    OpenVINO's own cache writes in place, where another run could read half a file.
    """
    core = ov.Core()
    if path.parent.parent != cache_root():
        return core.compile_model(str(path), "CPU", settings)
    processor = [core.get_property("CPU", name) for name in ("FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES")]
    facts = ov.__version__, processor, _instruction_caps(), settings | {"INFERENCE_NUM_THREADS": None}
    kept = path.with_name(f"{entry_name(path.stem, [repr(facts)])}.blob")
    with suppress(OSError, RuntimeError):
        return core.import_model(io.BytesIO(kept.read_bytes()), "CPU", settings)
    compiled = core.compile_model(str(path), "CPU", settings)
    with suppress(OSError), atomic_path(kept) as scratch:  # a cache may be read-only
        scratch.write_bytes(compiled.export_model().getbuffer())
    return compiled


def _instruction_caps() -> list[str]:
    return [cap for name in ("ONEDNN", "DNNL") if (cap := os.environ.get(f"{name}_MAX_CPU_ISA"))]
