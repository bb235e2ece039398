"""Turns a cabin model into OpenVINO networks. Runs once per model."""

import sys
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor, nn

from roadtell.cabin.framing import SHARED_STEP_FRAMES, Framing
from roadtell.cabin.model import CabinModel
from roadtell.cabin.networks import Scores, load_cabin_network, normalized
from roadtell.cabin.streams import EARLY_FILE
from roadtell.errors import RoadtellError
from roadtell.nn.a2stnet import A2STNet
from roadtell.nn.a2stnet_folded import FoldedA2STNet
from roadtell.runtime.building import save_network
from roadtell.runtime.gpu import GpuNetwork, gpu_network
from roadtell.runtime.tracing import to_openvino


class _Whole(nn.Module):
    def __init__(self, folded: FoldedA2STNet) -> None:
        super().__init__()
        self.folded = folded

    def forward(self, windows: Tensor) -> Tensor:
        return self.folded(normalized(windows[0])).softmax(0)[None]


class _Early(_Whole):
    def forward(self, frames: Tensor, *pasts: Tensor) -> tuple[Tensor, ...]:  # type: ignore[override]
        return self.folded.early_step(normalized(frames), *pasts)


class _Late(_Whole):
    def forward(self, narrow: Tensor, kept: Tensor) -> Tensor:  # type: ignore[override]
        return self.folded.late(narrow, kept).softmax(0)[None]


@torch.no_grad()
def compile_network(
    network: nn.Module, framing: Framing, limits: Sequence[float] | None, folder: Path, drifts: Sequence[float] = ()
) -> None:
    """With `limits`, in INT8."""
    window = torch.zeros(framing.shape, dtype=torch.uint8)
    if not isinstance(network, A2STNet):
        save_network(to_openvino(Scores(network), [window[None]]), folder)
        return
    folded = FoldedA2STNet(network.eval())
    if limits is not None:
        folded.round_to_int8(limits, drifts)
    if not framing.overlaps_much:
        save_network(to_openvino(_Whole(folded), [window[None]]), folder)
        return
    frames = window[: SHARED_STEP_FRAMES + 2]
    past = [torch.zeros(1, len(folded.stem.weight), *(-(-side // 4) for side in framing.shape[1:3])) for _ in range(3)]
    save_network(to_openvino(_Early(folded), [frames, *past]), folder, EARLY_FILE)
    moments = [part.repeat(1, 1, framing.frames // 16 + 1, 1, 1) for part in _Early(folded)(frames, *past)[:2]]
    save_network(to_openvino(_Late(folded), [part[:, :, : framing.frames // 4] for part in moments]), folder)


def on_gpu(key: str, model: CabinModel) -> GpuNetwork:
    return gpu_network(key, lambda: (Scores(load_cabin_network(model.folder)), (1, *model.framing.shape)))


def build(source: str, folder: Path) -> None:
    print("Preparing the cabin model. This happens once and takes a few seconds.", file=sys.stderr)
    model = CabinModel(Path(source))
    network = load_cabin_network(model.folder)
    try:
        compile_network(network, model.framing, model.int8_limits, folder, model.int8_drifts)
    except ValueError as error:
        raise RoadtellError(f"{source}: its preprocessing does not fit its network ({error})") from error
