"""Runs a torch module on the GPU in half precision, with the calls of several threads in one batch."""

import logging
import threading
from collections.abc import Callable, Hashable, Sequence
from weakref import WeakValueDictionary

import numpy as np
import torch

from roadtell.arrays import Floats, Image
from roadtell.errors import RoadtellError
from roadtell.runtime.batching import Batcher

logger = logging.getLogger(__name__)

GPU = torch.device("cuda")  # nothing else here is particular to one
_MAX_BATCH = 16
_IN_USE: WeakValueDictionary[Hashable, GpuNetwork] = WeakValueDictionary()
_LOADING = threading.Lock()

Loaded = tuple[torch.nn.Module, Sequence[int]]  # with the shape of the bytes that it takes, as a batch of one


def trial_problem() -> str | None:
    """Why the GPU cannot be used. One can be found and yet be full, or too old for this build of torch."""
    if not torch.cuda.is_available():
        return "torch finds none"
    try:
        with torch.autocast(GPU.type, torch.float16):
            torch.nn.Conv2d(3, 8, 3).to(GPU)(torch.ones(1, 3, 8, 8, device=GPU)).sum().item()
    except RuntimeError as error:
        cause = str(error).strip().partition("\n")[0]
        logger.warning("the GPU does not work (%s)", cause)
        return cause
    return None


def gpu_network(key: Hashable, load: Callable[[], Loaded]) -> GpuNetwork:
    """All who ask for one key share a network, and so its batches."""
    with _LOADING:
        return _IN_USE.get(key) or _IN_USE.setdefault(key, GpuNetwork(*load()))


class GpuNetwork:
    def __init__(self, module: torch.nn.Module, input_shape: Sequence[int]) -> None:
        self._module, self._in_half = module.eval(), True
        self._batcher = Batcher(self._run, _MAX_BATCH)
        self.input_shapes = [tuple(input_shape)]
        self.output_shapes = [one.shape for one in self(np.zeros(input_shape, np.uint8))]

    def __call__(self, *inputs: Image) -> tuple[Floats, ...]:
        return self._batcher(*inputs)

    def _run(self, pictures: list[Image]) -> list[tuple[Floats, ...]]:
        try:
            outputs = self._outputs(np.concatenate(pictures))
        except torch.OutOfMemoryError as error:
            if (half := len(pictures) // 2) == 0:
                raise RoadtellError("the GPU has too little free memory; use --device cpu") from error
        else:
            return [tuple(output[row : row + 1] for output in outputs) for row in range(len(pictures))]
        self._batcher.most = half
        return self._run(pictures[:half]) + self._run(pictures[half:])

    def _outputs(self, batch: Image) -> list[Floats]:
        if next(self._module.parameters()).device.type != GPU.type:
            self._module.to(GPU)
        # The weights stay in float32, so that a model whose values overflow in half precision can go on without it.
        with torch.inference_mode(), torch.autocast(GPU.type, torch.float16, enabled=self._in_half):
            found = self._module(torch.from_numpy(batch).to(GPU))
            outputs = [one.float().cpu().numpy() for one in (found if isinstance(found, tuple) else [found])]
        if self._in_half and not all(np.isfinite(one).all() for one in outputs):
            logger.warning("%s overflows in half precision, and goes on in float32", type(self._module).__name__)
            self._in_half = False
            return self._outputs(batch)
        return outputs
