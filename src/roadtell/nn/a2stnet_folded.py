"""An A²STNet recast for inference: norms folded, INT8 where asked, and early layers that a stream can share.

Attention averages over the whole window, so only what comes before the first unit's last convolution is the same in
windows that overlap. That part is `early`, or `early_step` in a stream, and the rest is `late`.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import fuse_conv_bn_weights

from roadtell.nn.a2stnet import A2STNet, ShuffleUnit, halved, shuffled, stem_on_stacked_frames

# With all eight bits, a sum of two products can overflow on CPUs without VNNI, and results would differ by machine.
_WEIGHT_LIMIT = 63


class _Rounding(nn.Module):
    """To 256 levels up to `limit`. Until it has one, it only notes the largest value."""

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

    def forward(self, x: Tensor, pad_time: bool = True) -> Tensor:
        padding = self.padding if pad_time else (0, *self.padding[1:])
        return functional.conv3d(x, self.rounded(), self.bias, self.stride, padding, groups=self.groups)


class _Unit(nn.Module):
    def __init__(self, unit: ShuffleUnit) -> None:
        super().__init__()
        self.stride, self.attention = unit.stride, unit.attention
        self.first, self.second = _Conv(unit.conv1, unit.bn1), _Conv(unit.conv2, unit.bn2)
        self.third = _Conv(unit.conv3, unit.bn3)
        self.after_first, self.after_second, self.after_all = _Rounding(), _Rounding(signed=True), _Rounding()

    def narrow(self, x: Tensor, pad_time: bool = True) -> Tensor:
        y = self.after_first(self.first(x).relu())
        return self.second(shuffled(y.permute(0, 2, 3, 4, 1), 4).permute(0, 4, 1, 2, 3), pad_time)

    def widen(self, narrow: Tensor, kept: Tensor) -> Tensor:
        narrow = self.after_second(narrow)
        y = self.third(narrow)
        if self.attention:
            # The mean of a linear map is the map of the mean, which has a quarter as much to read.
            means = self.third(narrow.mean((2, 3, 4), keepdim=True))
            y = y * self.attention(means.flatten(1))[..., None, None, None]
        if self.stride == 1:
            return self.after_all((y + kept).relu())
        return torch.cat([self.after_all(y.relu()), self.after_all(kept)], 1)

    def forward(self, x: Tensor) -> Tensor:
        return self.widen(self.narrow(x), x if self.stride == 1 else halved(x))


class FoldedA2STNet(nn.Module):
    """Takes one clip at a time, as (frames, channels, height, width)."""

    def __init__(self, network: A2STNet) -> None:
        super().__init__()
        self.stem = _Conv(*network.conv1)
        self.entry, *others = map(_Unit, network.units())
        self.others, self.classifier = nn.Sequential(*others), network.classifier[-1]

    def forward(self, clip: Tensor) -> Tensor:
        return self.late(*self.early(clip))

    def early(self, clip: Tensor) -> tuple[Tensor, Tensor]:
        return self._entered(_pooled(self._stem(clip, 1, 1)))

    def early_step(self, frames: Tensor, past_stem: Tensor, past_pooled: Tensor) -> tuple[Tensor, ...]:
        """`early` for the eight new frames of a stream, given with the two before them.

        Each of its two results has four moments: one for a window that starts with these frames, two for windows that
        hold them and the frames before, and one for a window that ends with them. The new pasts follow.
        """
        stem = torch.cat([past_stem, self._stem(frames, 0, 1)], 2)
        pooled = torch.cat([past_pooled, _pooled(stem, pad_time=False)], 2)
        # At both levels, moment 3 is the first of the new frames. Only that one changes when a window starts there.
        first_pooled = _pooled(torch.cat([self._stem(frames[2:4], 1, 0), stem[:, :, 4:5]], 2))
        start = self._entered(torch.cat([first_pooled, pooled[:, :, 4:5]], 2))
        rest = self.entry.narrow(pooled, pad_time=False), halved(pooled[:, :, 1:])
        return *(torch.cat(pair, 2) for pair in zip(start, rest, strict=True)), stem[:, :, -3:-1], pooled[:, :, -3:-1]

    def late(self, narrow: Tensor, kept: Tensor) -> Tensor:
        return self.classifier(self.others(self.entry.widen(narrow, kept)).mean((2, 3, 4)))[0]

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

    def round_to_int8(self, limits: Sequence[float]) -> None:
        """Everything in `late`. The early layers cost little once shared, and suffer most from rounding."""
        for rounding, limit in zip(self._roundings(), limits, strict=True):
            rounding.limit = limit
        for unit in (module for module in self.modules() if isinstance(module, _Unit)):
            unit.third.round_weights(unit.after_second.offset)
            if unit is not self.entry:
                unit.first.round_weights()
                unit.second.round_weights()

    def _roundings(self) -> list[_Rounding]:
        return [one for one in self.modules() if isinstance(one, _Rounding) and one is not self.entry.after_first]

    def _stem(self, frames: Tensor, before: int, after: int) -> Tensor:
        padded = functional.pad(frames, (0, 0, 0, 0, 0, 0, before, after))
        x = stem_on_stacked_frames(padded[:, None], self.stem.weight, self.stem.bias).relu()
        return functional.max_pool2d(x, 3, 2, 1).transpose(0, 1)[None]

    def _entered(self, pooled: Tensor) -> tuple[Tensor, Tensor]:
        return self.entry.narrow(pooled), halved(pooled)


def _pooled(stem: Tensor, pad_time: bool = True) -> Tensor:
    return functional.max_pool3d(stem, (3, 1, 1), (2, 1, 1), (int(pad_time), 0, 0))
