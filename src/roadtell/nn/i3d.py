"""I3D ResNet-50 (Wang et al., 2018), with the parameter names of its Facebook checkpoints."""

from typing import Literal

import torch
from torch import Tensor, nn

MIN_FRAMES = 8
_STAGES = ((64, (3, 3, 3)), (128, (3, 1, 3, 1)), (256, (3, 1, 3, 1, 3, 1)), (512, (1, 3, 1)))  # width, frames a kernel
_STEM_POOLS = {  # kernel, stride and padding
    "facebook": ((2, 3, 3), (2, 2, 2), (0, 0, 0)),
    "mmaction": ((1, 3, 3), (2, 2, 2), (0, 1, 1)),
    "whole_step": ((1, 3, 3), (1, 2, 2), (0, 1, 1)),
}


class NonLocal(nn.Module):
    """Embedded-Gaussian attention between all places and times."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.theta, self.phi, self.g = (nn.Conv3d(width, width // 2, 1) for _ in range(3))
        self.pool = nn.MaxPool3d((1, 2, 2))
        self.out, self.bn = nn.Conv3d(width // 2, width, 1), nn.BatchNorm3d(width)
        nn.init.zeros_(self.bn.weight)  # so that a new block starts out changing nothing

    def forward(self, x: Tensor) -> Tensor:
        keys, values = self.pool(self.phi(x)).flatten(2), self.pool(self.g(x)).flatten(2)
        weights = (self.theta(x).flatten(2).transpose(1, 2) @ keys).softmax(-1)
        return x + self.bn(self.out((values @ weights.transpose(1, 2)).unflatten(2, x.shape[2:])))


class Bottleneck(nn.Module):
    def __init__(self, channels: int, width: int, frames: int, stride: int, non_local: bool) -> None:
        super().__init__()
        self.conv1 = nn.Conv3d(channels, width, (frames, 1, 1), padding=(frames // 2, 0, 0), bias=False)
        self.conv2 = nn.Conv3d(width, width, (1, 3, 3), (1, stride, stride), (0, 1, 1), bias=False)
        self.conv3 = nn.Conv3d(width, 4 * width, 1, bias=False)
        self.bn1, self.bn2, self.bn3 = nn.BatchNorm3d(width), nn.BatchNorm3d(width), nn.BatchNorm3d(4 * width)
        self.downsample = nn.Sequential()
        if channels != 4 * width:
            shortcut = nn.Conv3d(channels, 4 * width, 1, (1, stride, stride), bias=False)
            self.downsample.extend([shortcut, nn.BatchNorm3d(4 * width)])
        self.non_local = NonLocal(4 * width) if non_local else None

    def forward(self, x: Tensor) -> Tensor:
        y = self.bn2(self.conv2(self.bn1(self.conv1(x)).relu())).relu()
        y = (self.bn3(self.conv3(y)) + self.downsample(x)).relu()
        return y if self.non_local is None else self.non_local(y)


class I3D(nn.Module):
    def __init__(
        self,
        *,
        classes: int | None = None,
        non_local: bool = False,
        family: Literal["facebook", "mmaction", "whole_step"] = "facebook",
        stages: int = 4,
    ) -> None:
        """With no `classes` it has no head.

        The two families of Kinetics checkpoint differ in the pooling after the stem. `whole_step` is ours: its stem
        takes eight frames at once, so nothing is pooled over time.
        """
        super().__init__()
        frames, stride, padding = (MIN_FRAMES, MIN_FRAMES, 0) if family == "whole_step" else (5, 2, 2)
        self.conv1 = nn.Conv3d(3, 64, (frames, 7, 7), (stride, 2, 2), (padding, 3, 3), bias=False)
        self.bn1 = nn.BatchNorm3d(64)
        self.pool1 = nn.MaxPool3d(*_STEM_POOLS[family])
        self.pool2 = nn.MaxPool3d((1 if family == "whole_step" else 2, 1, 1))
        layers, channels = [nn.Sequential() for _ in _STAGES], 64
        for stage, (width, kernels) in enumerate(_STAGES[:stages]):
            for index, frames in enumerate(kernels):
                attends = non_local and stage in (1, 2) and index % 2 == 1
                layers[stage].append(Bottleneck(channels, width, frames, 2 if stage and not index else 1, attends))
                channels = 4 * width
        self.layer1, self.layer2, self.layer3, self.layer4 = layers
        self.fc = nn.Identity() if classes is None else nn.Linear(channels, classes)

    def feature_map(self, clips: Tensor) -> Tensor:
        """With all four stages, (batch, 2048, frames / 8, height / 32, width / 32)."""
        if clips.ndim != 5 or clips.shape[2] < MIN_FRAMES:
            raise ValueError(f"expected (batch, 3, at least {MIN_FRAMES} frames, height, width), not {clips.shape}")
        x = self.pool2(self.layer1(self.pool1(self.bn1(self.conv1(clips)).relu())))
        return self.layer4(self.layer3(self.layer2(x)))

    def forward(self, clips: Tensor) -> Tensor:
        """From normalized RGB (batch, 3, frames, height, width) to 2048 features, or to logits if there is a head."""
        return self.fc(torch.mean(self.feature_map(clips), dim=(2, 3, 4)))
