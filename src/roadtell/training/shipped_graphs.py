"""Traces the first-run models into the graphs that come with roadtell. Run by `make graphs`."""

from collections.abc import Callable, Iterator
from pathlib import Path

import openvino as ov
from safetensors.numpy import load_file
from torch import Tensor, nn

from roadtell.assets import SHIPPED_AGENTS
from roadtell.cabin.encoder import HUB_NAME
from roadtell.cabin.towers import ImageTower, TextTower
from roadtell.nn.agents import Agents
from roadtell.road.behaviour.networks import FORMS
from roadtell.road.detection.compile import DETR, GRAPH
from roadtell.road.detection.network import RoadUserNetwork, in_int8
from roadtell.runtime.download import model_folder
from roadtell.runtime.graphs import filled, write_graph
from roadtell.runtime.model_folder import WEIGHTS_FILE
from roadtell.runtime.rounding import with_int8_weights
from roadtell.runtime.tracing import emptied, to_graph
from roadtell.runtime.weights import load_network

_IN_INT8: dict[str, Callable[[ov.Model], ov.Model]] = {GRAPH: in_int8, "siglip_vision": with_int8_weights}


def sources() -> Iterator[tuple[str, nn.Module, list[Tensor], Path]]:
    """Each graph's name, its module, an input and the file of its weights."""
    for name, form in FORMS.items():
        agents = form(load_network(SHIPPED_AGENTS, Agents))
        yield name, agents, agents.example(), SHIPPED_AGENTS / WEIGHTS_FILE
    detector = RoadUserNetwork(DETR.name)
    yield GRAPH, detector, detector.example(), model_folder(DETR.name) / WEIGHTS_FILE
    for name, tower in (("siglip_vision", ImageTower(HUB_NAME)), ("siglip_text", TextTower(HUB_NAME))):
        yield name, tower, tower.example(), model_folder(HUB_NAME) / WEIGHTS_FILE


if __name__ == "__main__":
    for name, module, example, weights in sources():
        graph = to_graph(module, example, checkpoint := load_file(weights))
        if rounded := _IN_INT8.get(name):
            graph = emptied(rounded(filled(graph, weights)), checkpoint)
        write_graph(name, graph)
