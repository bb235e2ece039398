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
_LOADING, _RECORDING = threading.Lock(), threading.Lock()
_FULL = "the GPU has too little free memory; use --device cpu"

Forward = Callable[[torch.Tensor], list[torch.Tensor]]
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
        try:
            self._module, self._in_half = module.eval().to(GPU), True
        except torch.OutOfMemoryError as error:
            raise RoadtellError(_FULL) from error
        self._recordings: dict[int, Forward] = {}  # by the size of the batch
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
                raise RoadtellError(_FULL) from error
        else:
            return [tuple(output[row : row + 1] for output in outputs) for row in range(len(pictures))]
        self._batcher.most = half
        return self._run(pictures[:half]) + self._run(pictures[half:])

    @torch.inference_mode()
    def _outputs(self, batch: Image) -> list[Floats]:
        outputs = [one.cpu().numpy() for one in self._recorded(torch.from_numpy(batch))]
        if self._in_half and not all(np.isfinite(one).all() for one in outputs):
            logger.warning("%s overflows in half precision, and goes on in float32", type(self._module).__name__)
            self._in_half = False
            self._recordings.clear()
            return self._outputs(batch)
        return outputs

    def _recorded(self, batch: torch.Tensor) -> list[torch.Tensor]:
        if len(batch) not in self._recordings:
            self._recordings[len(batch)] = record(self._forward, batch.to(GPU))
        return self._recordings[len(batch)](batch)

    def _forward(self, batch: torch.Tensor) -> list[torch.Tensor]:
        # The weights stay in float32, so that a model whose values overflow in half precision can go on without it.
        with torch.autocast(GPU.type, torch.float16, enabled=self._in_half, cache_enabled=False):
            found = self._module(batch)
        return [one.float() for one in (found if isinstance(found, tuple) else [found])]


def record(forward: Forward, example: torch.Tensor) -> Forward:
    """As one CUDA graph, for batches like `example`. Launching the layers one by one takes longer than running them."""

    def layer_by_layer(batch: torch.Tensor) -> list[torch.Tensor]:
        return forward(batch.to(GPU))

    if not example.is_cuda:
        return layer_by_layer
    graph = torch.cuda.CUDAGraph()
    with _RECORDING, torch.cuda.stream(stream := torch.cuda.Stream()):
        stream.wait_stream(torch.cuda.default_stream())
        try:
            forward(example)  # libraries set themselves up in a first call, which cannot be recorded
            with torch.cuda.graph(graph, capture_error_mode="thread_local"):
                outputs = forward(example)
        except torch.OutOfMemoryError:
            raise
        except RuntimeError as error:  # as when a model reads a value back to choose its next step
            logger.debug("this network cannot be recorded: %s", error)
            return layer_by_layer

    def replay(batch: torch.Tensor) -> list[torch.Tensor]:
        example.copy_(batch)
        graph.replay()
        return outputs

    return replay
