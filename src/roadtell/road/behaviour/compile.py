"""Turns an `agents` folder into OpenVINO networks. Runs once per model."""

import sys
from pathlib import Path

import openvino as ov

from roadtell.assets import SHIPPED_AGENTS
from roadtell.road.behaviour.agents import REPLAY_FILE
from roadtell.runtime.building import save_network
from roadtell.runtime.graphs import filled, read_graph
from roadtell.runtime.model_folder import WEIGHTS_FILE, read_config


def float_network(model: Path, form: str) -> ov.Model:
    if read_config(model).arguments == read_config(SHIPPED_AGENTS).arguments:
        return filled(read_graph(form), model / WEIGHTS_FILE)
    from roadtell.nn.agents import Agents
    from roadtell.road.behaviour.networks import FORMS
    from roadtell.runtime.tracing import to_openvino
    from roadtell.runtime.weights import load_network

    module = FORMS[form](load_network(model, Agents))
    return to_openvino(module, module.example())


def build(source: str, folder: Path) -> None:
    print("Preparing the road model. This happens once.", file=sys.stderr)
    save_network(float_network(Path(source), "agents_step"), folder)
    save_network(float_network(Path(source), "agents_replay"), folder, REPLAY_FILE)
