"""From float networks to INT8 ones."""

import logging
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout

import nncf
import openvino as ov

from roadtell.arrays import Image

nncf.set_log_level(logging.ERROR)


def quantized(network: ov.Model, examples: Sequence[Image], spared_depth: int = 0) -> ov.Model:
    """With INT8 convolutions, whose ranges are those met on `examples`. The first `spared_depth` stay in float."""
    # INT8 attention and feed-forward layers make boxes less steady, and save no time without VNNI.
    kinds = ["MatMul", "Softmax", "MVN", "ScaledDotProductAttention"]
    in_float = nncf.Scope(types=kinds, names=_early_layers(network, spared_depth), validate=False)
    with redirect_stdout(sys.stderr):
        return nncf.quantize(network, nncf.Dataset(examples), subset_size=len(examples), ignored_scope=in_float)


def _early_layers(network: ov.Model, depth: int) -> list[str]:
    """Those with one to `depth` convolutions on the longest way to them. Their names are no guide."""
    depths: dict[str, int] = {}
    for layer in network.get_ordered_ops():
        before = max((depths[one.get_node().get_name()] for one in layer.input_values()), default=0)
        depths[layer.get_name()] = before + (layer.get_type_name() == "Convolution")
    return [one.get_friendly_name() for one in network.get_ordered_ops() if 0 < depths[one.get_name()] <= depth]


def with_int8_weights(network: ov.Model) -> ov.Model:
    """For transformers, whose outliers no fixed range of activations can hold. See `Network.int8_activations`."""
    with redirect_stdout(sys.stderr):
        return nncf.compress_weights(network)
