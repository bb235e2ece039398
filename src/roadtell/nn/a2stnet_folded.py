"""An A²STNet recast for inference: norms folded, INT8 where asked, and early layers that a stream can share.

Attention averages over the whole window, so only what comes before the first unit's last convolution is the same in
windows that overlap. That part is `early`, or `early_step` in a stream, and the rest is `late`. The early layers take
a frame at a time, which keeps their large maps in the processor's cache.
"""

from collections.abc import Iterable, Sequence
from functools import reduce
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import fuse_conv_bn_weights

from roadtell.nn.a2stnet import GROUPS, A2STNet, ShuffleUnit, halved, shuffled

# With all eight bits, a sum of two products can overflow on CPUs without VNNI, and results would differ by machine.
_WEIGHT_LIMIT = 63


class _Pooled(NamedTuple):
    plain: Tensor
    mixed: Tensor  # by the first unit's first convolution


class _Rounding(nn.Module):
    """To 256 levels up to `limit`. Until it has one it changes nothing, and can note the largest values."""

    def __init__(self, signed: bool = False) -> None:
        super().__init__()
        self.signed = signed
        self.limit: float | None = None
        self.largest: list[Tensor] | None = None

    def forward(self, x: Tensor) -> Tensor:
        if self.largest is not None:
            self.largest.append(x.abs().max())
        if self.limit is None:
            return x
        if self.signed:  # shifted to be positive, since signed inputs make a convolution slower
            return torch.fake_quantize_per_tensor_affine(x + self.offset, self.limit / 127, 0, 0, 255)
        return torch.fake_quantize_per_tensor_affine(x, self.limit / 255, 0, 0, 255)

    @property
    def offset(self) -> float:
        return self.limit * 128 / 127 if self.signed and self.limit else 0.0


class _Conv(nn.Module):
    def __init__(self, conv: Any, norm: Any) -> None:
        super().__init__()
        self.weight, self.bias = fuse_conv_bn_weights(
            conv.weight, None, norm.running_mean, norm.running_var, norm.eps, norm.weight, norm.bias
        )
        self.stride, self.padding, self.groups = conv.stride, conv.padding, conv.groups
        self.scales: Tensor | None = None

    def round_weights(self, input_offset: float = 0.0) -> None:
        limit = 127 if self.groups == len(self.weight) else _WEIGHT_LIMIT
        self.scales = self.weight.detach().abs().amax((1, 2, 3, 4)).clamp_min(1e-8) / limit
        self.bias = nn.Parameter(self.bias - input_offset * self.rounded().sum((1, 2, 3, 4)))

    def rounded(self) -> Tensor:
        if self.scales is None:
            return self.weight
        zeros = torch.zeros(len(self.scales), dtype=torch.int32, device=self.scales.device)
        return torch.fake_quantize_per_channel_affine(self.weight, self.scales, zeros, 0, -127, 127)

    def forward(self, x: Tensor) -> Tensor:
        return functional.conv3d(x, self.rounded(), self.bias, self.stride, self.padding, groups=self.groups)


class _Unit(nn.Module):
    def __init__(self, unit: ShuffleUnit) -> None:
        super().__init__()
        self.stride, self.attention = unit.stride, unit.attention
        self.first, self.second = _Conv(unit.conv1, unit.bn1), _Conv(unit.conv2, unit.bn2)
        self.third = _Conv(unit.conv3, unit.bn3)
        # The shuffle comes after the depthwise convolution here, where a stride has left an eighth as much to move.
        places = shuffled(torch.arange(len(self.second.weight)), 0).argsort()
        self.second.weight, self.second.bias = (nn.Parameter(one[places]) for one in self.second.parameters())
        self.after_first, self.after_second, self.after_all = _Rounding(), _Rounding(signed=True), _Rounding()

    def widen(self, narrow: Tensor, kept: Tensor) -> Tensor:
        narrow = self.after_second(narrow)
        y = self.third(_shuffled_quickly(narrow))
        if self.attention:
            # The mean of a linear map is the map of the mean, which has a quarter as much to read.
            means = self.third(shuffled(narrow.mean((2, 3, 4)))[..., None, None, None])
            y = y * self.attention(means.flatten(1))[..., None, None, None]
        if self.stride == 1:
            return self.after_all((y + kept).relu())
        return torch.cat([self.after_all(y.relu()), self.after_all(kept)], 1)

    def forward(self, x: Tensor) -> Tensor:
        narrow = self.second(self.after_first(self.first(x).relu()))
        # A pool of one changes nothing, but keeps OpenVINO from storing a float32 copy of the rounded input.
        kept = halved(x) if self.stride > 1 else functional.max_pool3d(x, 1) if self.after_all.limit else x
        return self.widen(narrow, kept)


class FoldedA2STNet(nn.Module):
    """Takes one clip at a time, as (frames, channels, height, width)."""

    def __init__(self, network: A2STNet) -> None:
        super().__init__()
        self.stem = _Conv(*network.conv1)
        self.entry, *others = map(_Unit, network.units())
        self.others, self.classifier = nn.Sequential(*others), network.classifier[-1]
        self.drifts = torch.zeros(len(network.state_dict()["classifier.1.bias"]))

    def forward(self, clip: Tensor) -> Tensor:
        return self.late(*self.early(clip))

    def early(self, clip: Tensor) -> tuple[Tensor, Tensor]:
        stems = [self._stem(taps) for taps in _threes([None, *clip.split(1), None], 1)]
        pooled = [self._pooled(taps) for taps in _threes([None, *stems, None], 2)]
        return self._entered(_threes([None, *pooled, None], 2))

    def early_step(self, frames: Tensor, *past: Tensor) -> tuple[Tensor, ...]:
        """`early` for the eight new frames of a stream, given with the two before them and the last step's past.

        Each of its two results has four moments: one for a window that starts with these frames, two for windows that
        hold them and the frames before, and one for a window that ends with them. The new past follows.
        """
        each = frames.split(1)
        stems = [past[0], None, *(self._stem(taps) for taps in _threes([*each, None], 1))]
        pooled = [*map(self._mixed, past[1:]), *(self._pooled(taps) for taps in _threes(stems, 2))]
        # At both levels, moment 3 is the first of the new frames. Only that one changes when a window starts there.
        first = self._pooled([None, self._stem([None, *each[2:4]]), stems[4]])
        narrow, kept = self._entered([[None, first, pooled[4]], *_threes(pooled, 2)])
        return narrow, kept, _highest(stems[-3:-1]), pooled[-3].plain, pooled[-2].plain

    def late(self, narrow: Tensor, kept: Tensor) -> Tensor:
        return self.classifier(self.others(self.entry.widen(narrow, kept)).mean((2, 3, 4)))[0] - self.drifts

    def limits(self, clips: Iterable[Tensor]) -> list[float]:
        """How large each value that INT8 would round gets on these clips."""
        notes: list[list[Tensor]] = [[] for _ in self._roundings()]
        for rounding, largest in zip(self._roundings(), notes, strict=True):
            rounding.largest = largest
        with torch.no_grad():
            for clip in clips:
                self(clip)
        for rounding in self._roundings():
            rounding.largest = None
        return [float(f"{max(torch.stack(largest).max().item(), 1e-4):.4g}") for largest in notes]

    def round_to_int8(self, limits: Sequence[float], drifts: Sequence[float] = ()) -> None:
        """Everything in `late`. The order of `limits` is that of `_roundings`, and is part of stored models.

        `drifts` are how far rounding moves each logit on average, which is most of its error. They are taken off.
        """
        self.drifts = torch.tensor(drifts or 0.0).expand_as(self.drifts)
        for rounding, limit in zip(self._roundings(), limits, strict=True):
            rounding.limit = limit
        for unit in (module for module in self.modules() if isinstance(module, _Unit)):
            unit.third.round_weights(unit.after_second.offset)
            if unit is not self.entry:
                unit.first.round_weights()
                unit.second.round_weights()

    def _roundings(self) -> list[_Rounding]:
        return [one for one in self.modules() if isinstance(one, _Rounding) and one is not self.entry.after_first]

    def _stem(self, taps: Sequence[Tensor | None]) -> Tensor:
        """Over stacked frames. For grey ones it does a third of the work."""
        present = {tap: frame for tap, frame in enumerate(taps) if frame is not None}
        weight = self.stem.weight.sum(1, keepdim=True) if present[1].shape[1] == 1 else self.stem.weight
        weight = torch.cat([weight[:, :, tap] for tap in present], 1)
        x = functional.conv2d(torch.cat(list(present.values()), 1), weight, self.stem.bias, 2, 1)
        return functional.max_pool2d(x.relu(), 3, 2, 1)

    def _pooled(self, taps: Sequence[Tensor | None]) -> _Pooled:
        return self._mixed(_highest(taps))

    def _mixed(self, frame: Tensor) -> _Pooled:
        conv = self.entry.first
        return _Pooled(frame, functional.conv2d(frame, conv.weight[:, :, 0], conv.bias, groups=conv.groups).relu())

    def _entered(self, moments: Iterable[Sequence[_Pooled | None]]) -> tuple[Tensor, Tensor]:
        conv, narrow, kept = self.entry.second, [], []
        for taps in moments:
            parts = (
                functional.conv2d(frame.mixed, conv.weight[:, :, tap], None, 2, 1, groups=conv.groups)
                for tap, frame in enumerate(taps)
                if frame is not None
            )
            narrow.append(reduce(torch.add, parts) + conv.bias[:, None, None])
            pair = [functional.avg_pool2d(frame.plain, 3, 2, 1) for frame in taps[1:] if frame is not None]
            kept.append((pair[0] + pair[-1]) / 2)
        return torch.stack(narrow, 2), torch.stack(kept, 2)


def _shuffled_quickly(x: Tensor) -> Tensor:
    """As the one order of four axes for which OpenVINO has a fast kernel."""
    last = x.permute(0, 2, 3, 4, 1)
    dealt = last.reshape(-1, GROUPS, 1, x.shape[1] // GROUPS).permute(0, 3, 1, 2)
    return dealt.reshape(last.shape).permute(0, 4, 1, 2, 3)


def _threes[T](moments: Sequence[T], stride: int) -> list[Sequence[T]]:
    """What each place of a kernel of three meets. None is padding."""
    return [moments[start : start + 3] for start in range(0, len(moments) - 2, stride)]


def _highest(frames: Sequence[Tensor | None]) -> Tensor:
    return reduce(torch.maximum, [frame for frame in frames if frame is not None])
