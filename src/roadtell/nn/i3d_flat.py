"""An I3D recast as 2D convolutions over a list of frames, for inference.

On eight frames, most taps of the temporal kernels meet only padding. This form leaves those out, folds the batch norms,
and gives runtimes the 2D kernels that they are best at.
"""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import fuse_conv_bn_weights

from roadtell.nn.i3d import I3D, Bottleneck


class _Conv(nn.Module):
    def __init__(self, conv: nn.Module, norm: nn.Module) -> None:
        super().__init__()
        assert isinstance(conv, nn.Conv3d) and isinstance(norm, nn.BatchNorm3d) and isinstance(conv.padding, tuple)
        assert norm.running_mean is not None and norm.running_var is not None
        self.weight, self.bias = fuse_conv_bn_weights(
            conv.weight, None, norm.running_mean, norm.running_var, norm.eps, norm.weight, norm.bias
        )
        self.stride, self.padding = conv.stride, conv.padding
        # Inflating an image network leaves most taps zero, and in the stem all but one colour of the others.
        self.live: dict[int, slice] = {}
        for tap in range(conv.kernel_size[0]):
            if channels := self.weight[:, :, tap].any(dim=(0, 2, 3)).nonzero().flatten().tolist():
                self.live[tap] = slice(channels[0], channels[0] + 1) if len(channels) == 1 else slice(None)

    def forward(self, frames: Sequence[Tensor]) -> list[Tensor]:
        outputs = []
        for first in range(-self.padding[0], len(frames) + self.padding[0] - self.weight.shape[2] + 1, self.stride[0]):
            taps = {tap: channels for tap, channels in self.live.items() if 0 <= first + tap < len(frames)}
            taps = taps or {self.padding[0]: slice(None)}
            parts = [
                frames[first + tap] if at == slice(None) else frames[first + tap][:, at] for tap, at in taps.items()
            ]
            seen = parts[0] if len(parts) == 1 else torch.cat(parts, 1)
            weight = torch.cat([self.weight[:, channels, tap] for tap, channels in taps.items()], 1)
            outputs.append(functional.conv2d(seen, weight, self.bias, self.stride[1:], self.padding[1:]))
        return outputs


class _Block(nn.Module):
    def __init__(self, block: nn.Module) -> None:
        super().__init__()
        assert isinstance(block, Bottleneck)
        self.first, self.second = _Conv(block.conv1, block.bn1), _Conv(block.conv2, block.bn2)
        self.third, self.non_local = _Conv(block.conv3, block.bn3), block.non_local
        self.shortcut = _Conv(*block.downsample) if len(block.downsample) else nn.Identity()

    def forward(self, frames: list[Tensor]) -> list[Tensor]:
        changes = self.third(_relu(self.second(_relu(self.first(frames)))))
        frames = _relu([change + kept for change, kept in zip(changes, self.shortcut(frames), strict=True)])
        return frames if self.non_local is None else list(self.non_local(torch.stack(frames, 2)).unbind(2))


def _relu(frames: list[Tensor]) -> list[Tensor]:
    return [frame.relu() for frame in frames]


def _pooled(frames: list[Tensor], pool: Any) -> list[Tensor]:
    span, size, _ = pool.kernel_size
    if size > 1:
        frames = [functional.max_pool2d(frame, size, pool.stride[1], pool.padding[1]) for frame in frames]
    return [reduce(torch.maximum, frames[at : at + span]) for at in range(0, len(frames) - span + 1, pool.stride[0])]


class FlatI3D(nn.Module):
    def __init__(self, network: I3D) -> None:
        super().__init__()
        self.stem = _Conv(network.conv1, network.bn1)
        self.pools = network.pool1, network.pool2
        self.early = nn.Sequential(*map(_Block, network.layer1))
        self.late = nn.Sequential(*map(_Block, [*network.layer2, *network.layer3, *network.layer4]))

    def forward(self, frames: Sequence[Tensor]) -> Tensor:
        """From frames of (batch, 3, height, width) to `I3D.feature_map`, averaged over time."""
        early = self.early(_pooled(_relu(self.stem(frames)), self.pools[0]))
        late = self.late(_pooled(early, self.pools[1]))
        return late[0] if len(late) == 1 else torch.stack(late).mean(0)
