"""Traces the first-run models into the graphs that come with roadtell. Run by `make graphs`."""

from collections.abc import Iterator
from pathlib import Path

from safetensors.numpy import load_file
from torch import Tensor, nn

from roadtell.assets import SHIPPED_AGENTS
from roadtell.cabin.encoder import HUB_NAME
from roadtell.cabin.towers import ImageTower, TextTower
from roadtell.nn.agents import Agents
from roadtell.road.behaviour.networks import FORMS
from roadtell.road.detection.compile import DETR, GRAPH
from roadtell.road.detection.network import RoadUserNetwork
from roadtell.runtime.download import model_folder
from roadtell.runtime.graphs import write_graph
from roadtell.runtime.model_folder import WEIGHTS_FILE
from roadtell.runtime.tracing import to_graph
from roadtell.runtime.weights import load_network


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
        write_graph(name, to_graph(module, example, load_file(weights)))
