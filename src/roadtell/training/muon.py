"""Muon (Jordan et al., 2024) for convolutions. torch's own takes only matrices, and knows nothing of groups."""

from typing import Any

import torch
from torch import Tensor, nn

_MOMENTUM = 0.9
_QUINTIC = (3.4445, -4.775, 2.0315)  # pushes singular values towards 1 in few steps
_ADAM_STEP_SIZE = 0.2  # the usual root mean square of Adam's update, so that one learning rate serves both


class Muon(torch.optim.AdamW):
    """Orthogonalizes the updates of convolutions that mix channels, and is AdamW for all else."""

    def __init__(self, network: nn.Module, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        convolutions = (one for one in network.modules() if isinstance(one, nn.Conv3d) and one.weight.shape[1] > 1)
        self._blocks = {one.weight: one.groups for one in convolutions}
        self._step_supports_amp_scaling = False  # so that a step with infinite gradients is not taken at all

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for weight in (one for one in group["params"] if one in self._blocks and one.grad is not None):
                if not (state := self.state[weight]):
                    state.update(step=torch.zeros(()), momentum=torch.zeros_like(weight))
                update = weight.grad.lerp(state["momentum"].lerp_(weight.grad, 1 - _MOMENTUM), _MOMENTUM)
                blocks = _orthogonal(update.flatten(1).unflatten(0, (self._blocks[weight], -1)))
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.sub_(
                    blocks.reshape(weight.shape), alpha=group["lr"] * _ADAM_STEP_SIZE * max(blocks.shape) ** 0.5
                )
                weight.grad = None
        return super().step(closure)


def _orthogonal(matrices: Tensor) -> Tensor:
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonal(matrices.mT).mT
    x, (a, b, c) = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-9), _QUINTIC
    for _ in range(4):
        gram = x @ x.mT
        x = a * x + (b * gram + c * gram @ gram) @ x
    return x
