"""An A²STNet run as 2D layers on its own parameters, for training on a CPU, where torch's 3D layers are slow.

Maps are (frames * batch, channels, height, width) with the channels last in memory. Time comes first, so that a shift
in time is a slice.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from roadtell.nn.a2stnet import A2STNet, ShuffleUnit, shuffled


def flat_logits(network: A2STNet, clips: Tensor) -> Tensor:
    """The same as `network(clips)`, gradients and running statistics included."""
    batch = len(clips)
    x = functional.max_pool2d(_normed(_stem(clips, network.conv1[0]), network.conv1[1]), 3, 2, 1)
    # With time for rows and all else for columns and channels, a 2D pool runs over time.
    _, channels, height, width = x.shape
    by_time = _last(x).reshape(1, -1, batch * height, width * channels)
    x = _first(
        _last(functional.max_pool2d(_first(by_time), (3, 1), (2, 1), (1, 0))).reshape(-1, height, width, channels)
    )
    x = x.relu()
    for unit in network.units():
        x = _unit(unit, x, batch)
    return network.classifier(x.mean((2, 3)).unflatten(0, (-1, batch)).mean(0))


def _stem(clips: Tensor, conv: Any) -> Tensor:
    """Over each frame stacked with its neighbours. For grey clips it does a third of the work."""
    frames = functional.pad(clips.permute(2, 0, 1, 3, 4), (0, 0) * 4 + (1, 1))
    stacked = torch.cat([frames[:-2], frames[1:-1], frames[2:]], 2).flatten(0, 1)
    weight = conv.weight.sum(1, keepdim=True) if clips.shape[1] == 1 else conv.weight
    stacked = stacked.contiguous(memory_format=torch.channels_last)
    return functional.conv2d(stacked, weight.transpose(1, 2).flatten(1, 2), None, 2, 1)


def _unit(unit: ShuffleUnit, x: Tensor, batch: int) -> Tensor:
    y = _first(shuffled(_last(_normed(_pointwise(x, unit.conv1), unit.bn1).relu_()), 3))
    y = _normed(_depthwise(y, unit.conv2.weight, unit.stride, batch), unit.bn2)
    y = _normed(_pointwise(y, unit.conv3), unit.bn3)
    if unit.attention:
        by_clip = _last(y).unflatten(0, (-1, batch))
        means = by_clip.sum((0, 2, 3)) / (by_clip.numel() // (batch * y.shape[1]))  # `mean` divides a whole gradient
        y = _first((by_clip * unit.attention(means)[:, None, None]).flatten(0, 1))
    if unit.stride == 1:
        return (y + x).relu_()
    even, odd = _even_and_odd(functional.avg_pool2d(x, 3, 2, 1), batch)
    if len(odd) < len(even):
        odd = torch.cat([odd, even[-batch:]])
    return _first(torch.cat([_last(y.relu()), _last(even + odd) / 2], 3))


def _depthwise(x: Tensor, weight: Tensor, stride: int, batch: int) -> Tensor:
    def tap(frames: Tensor, place: int) -> Tensor:
        return functional.conv2d(frames, weight[:, :, place], None, stride, 1, groups=len(weight))

    middle, others = (x, x) if stride == 1 else _even_and_odd(x, batch)
    before, after = others[: len(middle) - batch], others[batch:] if stride == 1 else others
    y = tap(middle, 1)
    if len(before):
        y[batch:] += tap(before, 0)
    if len(after):
        y[: len(after)] += tap(after, 2)
    return y


def _even_and_odd(x: Tensor, batch: int) -> tuple[Tensor, Tensor]:
    frames = _last(x).unflatten(0, (-1, batch))
    # Unbinding has the cheaper gradient.
    even, odd = (frames[::2], frames[1::2]) if len(frames) % 2 else frames.unflatten(0, (-1, 2)).unbind(1)
    return _first(even.flatten(0, 1)), _first(odd.flatten(0, 1))


def _pointwise(x: Tensor, conv: Any) -> Tensor:
    return functional.conv2d(x, conv.weight[:, :, 0], groups=conv.groups)


def _normed(x: Tensor, norm: Any) -> Tensor:
    statistics = norm.running_mean, norm.running_var
    return functional.batch_norm(x, *statistics, norm.weight, norm.bias, norm.training, norm.momentum, norm.eps)


def _last(x: Tensor) -> Tensor:
    return x.permute(0, 2, 3, 1)


def _first(x: Tensor) -> Tensor:
    return x.permute(0, 3, 1, 2)
