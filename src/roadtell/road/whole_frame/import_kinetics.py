"""Turns a user's Kinetics checkpoint into a folder of plain weights. Runs once for each checkpoint."""

import json
from pathlib import Path

from safetensors.torch import save_file

from roadtell.road.whole_frame.checkpoints import read_kinetics
from roadtell.runtime.model_folder import CONFIG_FILE, WEIGHTS_FILE


def build(source: str, folder: Path) -> None:
    network, arguments = read_kinetics(Path(source))
    save_file(network.state_dict(), folder / WEIGHTS_FILE)
    (folder / CONFIG_FILE).write_text(json.dumps(arguments), encoding="utf-8")
