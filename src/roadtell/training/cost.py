"""What a model costs to run: parameters, multiply-adds and time for one step."""

import statistics
import time
from collections.abc import Callable, Sequence
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.utils.flop_counter import FlopCounterMode

from roadtell.cabin.encoder import SIDE_PX
from roadtell.cabin.loading import AnyCabinModel
from roadtell.cabin.model import CabinModel
from roadtell.cabin.networks import Scores, load_cabin_network
from roadtell.cabin.picture_networks import picture_network
from roadtell.nn.agents import Agents
from roadtell.road.behaviour.agents import AgentsNetworks
from roadtell.road.behaviour.models import compiled_agents
from roadtell.road.behaviour.networks import OneStep
from roadtell.road.whole_frame.encoders import Encoder
from roadtell.road.whole_frame.heads import load_head
from roadtell.road.whole_frame.model import WholeFrameModel
from roadtell.road.whole_frame.preprocessing import PICTURES_A_STEP
from roadtell.runtime.model_folder import read_config
from roadtell.runtime.weights import load_network

_TIMED_S, _MIN_RUNS, _MAX_RUNS = 0.5, 3, 50


def cost(folder: Path) -> dict[str, Any]:
    """Of the network as it is defined, and the median time that its compiled form takes for a step of a stream."""
    architecture = read_config(folder).architecture
    if architecture == "agents":
        step = OneStep(load_network(folder, Agents))
        compiled, inputs = AgentsNetworks(compiled_agents(folder), ()).step, [one.numpy() for one in step.example()]
        return _figures(step, step.example(), lambda: compiled(*inputs))
    return _whole_frame_cost(WholeFrameModel(folder))


def multiply_adds(network: nn.Module, example: Sequence[Tensor]) -> int:
    """Of convolutions and matrix products, as papers count them. Nothing is computed or allocated."""
    tensors = {name: value.to("meta") for name, value in [*network.named_parameters(), *network.named_buffers()]}
    with FlopCounterMode(display=False) as counter:
        functional_call(network, tensors, tuple(one.to("meta") for one in example))
    return counter.get_total_flops() // 2


def cabin_cost(model: AnyCabinModel) -> dict[str, Any]:
    """As `cost`. Finding the driver, which is done seldom, is not counted."""
    if not isinstance(model, CabinModel):
        crop, score = np.zeros((SIDE_PX, SIDE_PX, 3), np.uint8), model.scorer()
        figures = _figures(picture_network(model), [torch.from_numpy(crop[None])], lambda: score(model.encoder(crop)))
        return figures | {"precision": "int8"}
    frames, *picture = model.framing.shape
    steps = model.stream(cycle(np.random.default_rng(0).integers(256, size=(2, *picture[:2], 3), dtype=np.uint8)))
    # In colour, as the papers count. A grey model does less.
    window = torch.zeros(1, frames, *picture[:2], 3, dtype=torch.uint8)
    figures = _figures(Scores(load_cabin_network(model.folder)), [window], lambda: next(steps))
    return figures | {"precision": "float32" if model.int8_limits is None else "int8"}


def _whole_frame_cost(model: WholeFrameModel) -> dict[str, Any]:
    features = np.zeros(model.config.arguments["features"], np.float32)
    steps = iter(model.stream(cycle([features])))
    if model.config.architecture == "custom":  # only its graph is kept
        figures = {"parameters": None, "multiply_adds": None, "latency_ms": _latency_ms(lambda: next(steps))}
    else:
        example = [torch.zeros(1, model.window, len(features)), torch.ones(1, model.window, dtype=torch.bool)]
        figures = _figures(load_head(model.folder), example, lambda: next(steps))
    if "streams" in model.config.preprocessing:  # another program made its features
        return figures
    backbone = model.backbone
    pictures = torch.zeros(1, PICTURES_A_STEP, *backbone.preprocessing.size[::-1], 3, dtype=torch.uint8)
    encoder = Encoder(backbone.preprocessing, backbone.own_weights)
    return figures | {"backbone": _figures(encoder, [pictures], lambda: backbone(list(pictures[0].numpy())))}


def _figures(network: nn.Module, example: Sequence[Tensor], step: Callable[[], object]) -> dict[str, Any]:
    return {
        "parameters": sum(parameter.numel() for parameter in network.parameters()),
        "multiply_adds": multiply_adds(network, example),
        "latency_ms": _latency_ms(step),
    }


def _latency_ms(step: Callable[[], object]) -> float:
    step()
    times_s: list[float] = []
    while len(times_s) < _MIN_RUNS or (sum(times_s) < _TIMED_S and len(times_s) < _MAX_RUNS):
        start_s = time.perf_counter()
        step()
        times_s.append(time.perf_counter() - start_s)
    return round(1000 * statistics.median(times_s), 2)
