"""From torch modules to OpenVINO networks."""

import logging
import warnings
from collections.abc import Mapping, Sequence

import numpy as np
import openvino as ov
import torch
from torch import Tensor, nn

from roadtell.arrays import Floats
from roadtell.runtime.graphs import WEIGHT_MARK, as_stored

_LEAST_EMPTIED = 4096  # values; ranges and biases stay


def to_openvino(module: nn.Module, example: Sequence[Tensor]) -> ov.Model:
    """Convert for inputs of exactly the example's shapes."""
    logging.getLogger("torch.utils.cpp_extension").setLevel(logging.ERROR)  # it remarks that there is no GPU
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        program = torch.export.export(module.eval(), tuple(example))
        return ov.convert_model(program, input=[list(x.shape) for x in example])


def to_graph(module: nn.Module, example: Sequence[Tensor], checkpoint: Mapping[str, Floats]) -> ov.Model:
    """The same without the weights that came from `checkpoint`. Each is a further input, under its name there."""
    state = module.eval().state_dict()
    keys = {name: key for name, value in state.items() if (key := _key_of(name, value.numpy(), checkpoint))}

    class Bare(nn.Module):
        def forward(self, *values: Tensor) -> object:
            weights = dict(zip(keys, values[len(example) :], strict=True))
            return torch.func.functional_call(module, weights, values[: len(example)])

    graph = to_openvino(Bare(), [*example, *(state[name].clone() for name in keys)])
    for weight, key in zip(graph.get_parameters()[len(example) :], keys.values(), strict=True):
        weight.set_friendly_name(WEIGHT_MARK + key)
        if not weight.output(0).get_target_inputs():
            graph.remove_parameter(weight)
    return graph


def emptied(network: ov.Model, checkpoint: Mapping[str, Floats]) -> ov.Model:
    """A graph again, once a filled one has been rounded to INT8."""
    for constant in network.get_ordered_ops():
        if constant.get_type_name() == "Constant" and (value := constant.get_data()).size >= _LEAST_EMPTIED:
            slack = 0 if constant.get_element_type().is_real() else 1
            for key in (key for key, one in checkpoint.items() if one.size == value.size):
                if np.abs(as_stored(checkpoint[key], constant).astype(np.float32) - value).max() <= slack:
                    place = ov.op.Parameter(constant.get_element_type(), constant.get_output_shape(0))
                    place.set_friendly_name(WEIGHT_MARK + key)
                    constant.output(0).replace(place.output(0))
                    network.add_parameters([place])
                    break
    return network


def _key_of(name: str, value: Floats, checkpoint: Mapping[str, Floats]) -> str | None:
    """By value, since Transformers renames weights as it loads them."""
    equal = [key for key, one in checkpoint.items() if one.shape == value.shape and np.array_equal(one, value)]
    return next((key for key in equal if name.endswith(key)), equal[0] if equal else None)
