"""SigLIP's two towers as torch modules."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from roadtell.cabin.encoder import SIDE_PX
from roadtell.errors import RoadtellError
from roadtell.runtime.download import model_folder
from roadtell.runtime.gpu import GpuNetwork, gpu_network
from roadtell.runtime.hub import load_siglip

_SHAPE = 1, SIDE_PX, SIDE_PX, 3
_TEXTS_A_CALL = 4
_PATCH_DEPTH = 0.75  # later layers have given up most of what tells one posture from another


class ImageTower(nn.Module):
    """BGR bytes in; a `View` out."""

    def __init__(self, source: str) -> None:
        super().__init__()
        self.tower = load_siglip(model_folder(source), "Vision")
        if self.tower.config.image_size != SIDE_PX:
            raise RoadtellError(f"{source}: only a SigLIP for pictures of {SIDE_PX} pixels can be used")

    def example(self) -> list[Tensor]:
        return [torch.zeros(_SHAPE, dtype=torch.uint8)]

    def forward(self, bgr: Tensor) -> tuple[Tensor, Tensor]:
        tokens = self.tower.embeddings((bgr.float().flip(-1) / 127.5 - 1).permute(0, 3, 1, 2))
        layers = self.tower.encoder.layers
        middle = max(round(_PATCH_DEPTH * len(layers)), 1)
        for layer in layers[:middle]:
            tokens = layer(tokens, None)
        side = SIDE_PX // self.tower.config.patch_size
        grid = functional.layer_norm(tokens, tokens.shape[-1:]).transpose(1, 2).unflatten(2, (side, side))
        for layer in layers[middle:]:
            tokens = layer(tokens, None)
        embedding = self.tower.head(self.tower.post_layernorm(tokens))
        return functional.normalize(embedding), functional.avg_pool2d(grid, 2).flatten(2).transpose(1, 2)


class TextTower(nn.Module):
    """Tokens in; points of length 1 out."""

    def __init__(self, source: str) -> None:
        super().__init__()
        self.tower = load_siglip(model_folder(source), "Text")

    def example(self) -> list[Tensor]:
        return [torch.zeros(_TEXTS_A_CALL, self.tower.config.max_position_embeddings, dtype=torch.int64)]

    def forward(self, ids: Tensor) -> Tensor:
        return functional.normalize(self.tower(input_ids=ids).pooler_output)


def on_gpu(source: str) -> GpuNetwork:
    return gpu_network(("siglip", source), lambda: (ImageTower(source), _SHAPE))
