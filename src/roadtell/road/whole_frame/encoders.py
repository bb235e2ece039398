"""The backbones as torch modules: a step's pictures in, its features out."""

from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn import functional

from roadtell.nn.i3d import I3D
from roadtell.nn.i3d_flat import FlatI3D
from roadtell.road.whole_frame.checkpoints import inflate_resnet, read_i3d
from roadtell.road.whole_frame.preprocessing import Preprocessing
from roadtell.runtime.download import model_folder
from roadtell.runtime.model_folder import WEIGHTS_FILE


class Encoder(nn.Module):
    rgb_mean: Tensor  # plain `mean` clashes with a name that the ONNX exporter makes
    deviation: Tensor

    def __init__(self, preprocessing: Preprocessing, own_weights: Path | None) -> None:
        super().__init__()
        self.kind, self.grid = preprocessing.backbone, preprocessing.grid[::-1]
        self.register_buffer("rgb_mean", torch.tensor(preprocessing.mean), persistent=False)
        self.register_buffer("deviation", torch.tensor(preprocessing.deviation), persistent=False)
        folder = own_weights or model_folder(preprocessing.weights)
        self.network: Any
        if self.kind == "i3d":
            self.network = read_i3d(folder / WEIGHTS_FILE, preprocessing.arguments)
        elif self.kind == "inflated":
            self.network = inflate_resnet(folder / WEIGHTS_FILE, preprocessing.arguments)
        else:
            from roadtell.runtime.hub import load_vision_transformer  # Transformers takes seconds to import

            self.network = load_vision_transformer(folder)
        self.eval()

    def for_inference(self) -> Encoder:
        if isinstance(self.network, I3D):
            self.network = FlatI3D(self.network)
        return self.eval()

    def save(self, folder: Path) -> None:
        if isinstance(self.network, I3D):
            save_file({k: v.contiguous() for k, v in self.network.state_dict().items()}, folder / WEIGHTS_FILE)
        else:
            self.network.save_pretrained(folder)

    def forward(self, pictures: Tensor) -> Tensor:
        """From BGR bytes as (batch, 8, height, width, 3) to (batch, features)."""
        frames = [
            ((picture.float().flip(-1) - self.rgb_mean) / self.deviation).permute(0, 3, 1, 2)
            for picture in pictures.unbind(1)
        ]
        return _cell_means(self._feature_map(frames), *self.grid)

    def _feature_map(self, frames: list[Tensor]) -> Tensor:
        if isinstance(self.network, FlatI3D):
            return self.network(frames)
        if isinstance(self.network, I3D):
            return self.network.feature_map(torch.stack(frames, 2)).mean(2)
        if self.kind == "dinov2":
            tokens = self.network(frames[-1]).last_hidden_state
        else:
            tokens = self.network(torch.stack(frames, 1).flatten(0, 1), interpolate_pos_encoding=True).last_hidden_state
            tokens = self.network.post_layernorm(tokens).unflatten(0, (-1, len(frames))).mean(1)
        if self.grid == [1, 1]:
            return tokens[:, 0, :, None, None]  # the class token, which is what these were trained to sum up in
        rows = frames[0].shape[2] // self.network.config.patch_size
        return tokens[:, 1:].transpose(1, 2).unflatten(2, (rows, -1))


def _cell_means(feature_map: Tensor, rows: int, columns: int) -> Tensor:
    """As a product with fixed weights, since runtimes lack adaptive pooling for cells of unequal size."""
    height, width = (int(side) for side in feature_map.shape[2:])
    places = torch.eye(height * width, device=feature_map.device).unflatten(1, (height, width))
    weights = functional.adaptive_avg_pool2d(places, (rows, columns)).flatten(1)
    return (feature_map.flatten(2) @ weights).transpose(1, 2).flatten(1)
