"""A²STNet (Saleh et al.): 3D shuffle units with channel attention, named as in 3D-ShuffleNet V1's checkpoints."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

GROUPS = 3
STEM_WIDTH = 24
_STAGES = ((240, 4), (480, 8), (960, 4))  # width and units


class ChannelAttention(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        size = int((math.log2(channels) + 1) / 2) | 1
        self.conv = nn.Conv1d(1, 1, size, padding=size // 2, bias=False)

    def forward(self, means: Tensor) -> Tensor:
        """From each channel's mean to its weight, both as (batch, channels)."""
        return self.conv(means[:, None])[:, 0].sigmoid()


def shuffled(x: Tensor, dim: int = 1) -> Tensor:
    """Deals each group's channels out among the groups."""
    return x.unflatten(dim, (GROUPS, -1)).transpose(dim, dim + 1).flatten(dim, dim + 1)


def halved(x: Tensor) -> Tensor:
    """The shortcut of a unit with stride 2."""
    if x.shape[2] % 2:  # the last frame pairs with itself
        x = torch.cat([x, x[:, :, -1:]], 2)
    if min(x.shape[3:]) < 3:  # torch refuses to pad a map that is smaller than the kernel
        return functional.avg_pool3d(functional.pad(x, (1, 1, 1, 1)), (2, 3, 3), 2)
    return functional.avg_pool3d(x, (2, 3, 3), 2, (0, 1, 1))


class ShuffleUnit(nn.Module):
    def __init__(self, channels: int, width: int, stride: int, attention: bool) -> None:
        super().__init__()
        inner, made = width // 4, width - channels if stride > 1 else width
        self.stride = stride
        self.conv1 = nn.Conv3d(channels, inner, 1, groups=1 if channels == STEM_WIDTH else GROUPS, bias=False)
        self.conv2 = nn.Conv3d(inner, inner, 3, stride, 1, groups=inner, bias=False)
        self.conv3 = nn.Conv3d(inner, made, 1, groups=GROUPS, bias=False)
        self.bn1, self.bn2, self.bn3 = nn.BatchNorm3d(inner), nn.BatchNorm3d(inner), nn.BatchNorm3d(made)
        self.attention = ChannelAttention(made) if attention else None
        if stride == 1:
            nn.init.zeros_(self.bn3.weight)  # a new unit changes nothing, which lets a deep network learn from scratch

    def forward(self, x: Tensor) -> Tensor:
        y = shuffled(self.bn1(self.conv1(x)).relu())
        y = self.bn3(self.conv3(self.bn2(self.conv2(y))))
        if self.attention:
            y = y * self.attention(y.mean((2, 3, 4)))[..., None, None, None]
        return (y + x if self.stride == 1 else torch.cat([y, halved(x)], 1)).relu()


class A2STNet(nn.Module):
    def __init__(
        self,
        *,
        classes: int = 34,
        width: float = 2.0,
        frames: int = 64,
        size: int | tuple[int, int] = 224,
        attention: bool = True,
        dropout: float = 0.2,
    ) -> None:
        """`frames` and `size`, a side or a width and height, only set `input_shape`: any clip fits the weights."""
        super().__init__()
        if width <= 0 or width % 0.25:
            raise ValueError(f"three groups need a width that is a multiple of 0.25, not {width}")
        self.input_shape = (3, frames, *((size, size) if isinstance(size, int) else size[::-1]))
        channels = int(STEM_WIDTH * width)
        self.conv1 = nn.Sequential(nn.Conv3d(3, channels, 3, (1, 2, 2), 1, bias=False), nn.BatchNorm3d(channels))
        stages = [nn.Sequential() for _ in _STAGES]
        for stage, (stage_width, units) in zip(stages, _STAGES, strict=True):
            for index in range(units):
                stage.append(ShuffleUnit(channels, int(stage_width * width), 1 if index else 2, attention))
                channels = int(stage_width * width)
        self.layer1, self.layer2, self.layer3 = stages
        self.classifier = nn.Sequential(nn.Dropout(dropout), nn.Linear(channels, classes))

    def units(self) -> list[ShuffleUnit]:
        return [module for module in self.modules() if isinstance(module, ShuffleUnit)]

    def forward(self, clips: Tensor) -> Tensor:
        """From (batch, 3, frames, height, width) to logits. One channel stands for three equal ones."""
        if clips.ndim != 5 or clips.shape[1] not in (1, 3):
            raise ValueError(f"expected (batch, 3 or 1, frames, height, width), not {tuple(clips.shape)}")
        x = self.conv1(clips.expand(-1, 3, -1, -1, -1) if clips.shape[1] == 1 else clips).relu()
        x = self.layer3(self.layer2(self.layer1(functional.max_pool3d(x, 3, 2, 1))))
        return self.classifier(x.mean((2, 3, 4)))
