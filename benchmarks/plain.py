"""The three heads as the papers write them, on a trained model's weights, with no work saved.

They are what the product's forms are timed against, and what the tests check those forms against.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from roadtell.nn import Colar, Hybrid, WindowModel


def plain_logits(model: WindowModel, features: Tensor) -> Tensor:
    """For full windows, in evaluation mode."""
    x = model.standardize(features)
    if isinstance(model, Colar):
        return model.fusion(torch.cat([_dynamic(model.dynamic, x), _static(model.static, x[:, -1])], dim=-1))
    logits = _oadtr(model, x)
    return (
        model.fusion(torch.cat([logits, _static(model.static, x[:, -1])], -1)) if isinstance(model, Hybrid) else logits
    )


def _attend(query: Tensor, key: Tensor, value: Tensor, heads: int, causal: bool = False) -> Tensor:
    query, key, value = (x.unflatten(-1, (heads, -1)).transpose(1, 2) for x in (query, key, value))
    return functional.scaled_dot_product_attention(query, key, value, is_causal=causal).transpose(1, 2).flatten(2)


def _oadtr(model: nn.Module, x: Tensor) -> Tensor:
    memory = torch.cat([model.project(x), model.class_token.expand(len(x), -1, -1)], dim=1) + model.positions
    for block in model.encoder:
        memory = memory + block.merge(_attend(*block.project(memory).chunk(3, -1), block.heads))
        memory = memory + block.mix(memory)
    memory, queries = model.encoder_norm(memory), model.queries.expand(len(x), -1, -1)
    for block in model.decoder:
        for layer, norm, causal in ((block.among, block.norms[0], True), (block.across, block.norms[1], False)):
            source = queries if causal else memory
            found = _attend(layer.query(queries), layer.key(source), layer.value(source), layer.heads, causal)
            queries = norm(queries + layer.merge(found))
        queries = block.norms[2](queries + block.mix(queries))
    return model.present_head(torch.cat([memory[:, -1], model.decoder_norm(queries).mean(1)], dim=-1))


def _static(branch: nn.Module, present: Tensor) -> Tensor:
    keys, values = branch.exemplar_key(branch.exemplars), branch.exemplar_value(branch.exemplars)
    weights = functional.cosine_similarity(branch.key(present)[:, None, None], keys, dim=-1).softmax(-1)
    by_class = (weights[..., None] * values).sum(2)
    consulted = (branch.gate(by_class).sigmoid() * by_class).sum(1)
    return branch.head(torch.cat([branch.value(present), consulted], dim=-1).relu())


def _dynamic(branch: nn.Module, x: Tensor) -> Tensor:
    def stage(keys: Tensor, values: Tensor) -> Tensor:
        weights = functional.cosine_similarity(keys, keys[:, -1:], dim=-1).softmax(-1)
        return torch.cat([values[:, :-1], values[:, -1:] + weights[:, None] @ values], dim=1).relu()

    x = stage(branch.key(x), branch.value(x)).transpose(1, 2)
    return branch.head(stage(branch.local_key(x).transpose(1, 2), branch.local_value(x).transpose(1, 2))[:, -1])
