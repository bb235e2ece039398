"""A model as ONNX, for runtimes that have no Python."""

from pathlib import Path

import torch

from roadtell.arguments import StrPath, as_text, refuse_options
from roadtell.cabin.encoder import SIDE_PX
from roadtell.cabin.loading import AnyCabinModel, load_cabin_model, siglip_source
from roadtell.cabin.model import CabinModel
from roadtell.cabin.networks import Scores, load_cabin_network
from roadtell.cabin.picture_networks import picture_network
from roadtell.errors import RoadtellError, UsageError
from roadtell.nn.agents import Agents
from roadtell.road.behaviour.models import read_agents_config, road_model_folder
from roadtell.road.behaviour.networks import OneStep
from roadtell.road.whole_frame.encoders import Encoder
from roadtell.road.whole_frame.heads import load_head, write_head_onnx
from roadtell.road.whole_frame.model import GRAPH_FILE, WholeFrameModel
from roadtell.road.whole_frame.preprocessing import PICTURES_A_STEP
from roadtell.runtime.model_folder import CABIN_ARCHITECTURES, read_config
from roadtell.runtime.onnx_files import Port, copy_onnx, write_onnx
from roadtell.runtime.weights import load_network


def export(model: StrPath, out: StrPath, backbone_out: StrPath | None = None) -> None:
    """Write a model in float32, with its labels, thresholds, step and preprocessing as metadata.

    Args:
        model: `agents` or a model folder.
        out: The .onnx file.
        backbone_out: For a whole-frame model, another .onnx file for the network that makes its features.
    """
    if siglip_source(model):
        raise UsageError(f"{model} learns each driver as it goes, which ONNX cannot hold; export a probe or its pupil")
    folder, paths = road_model_folder(as_text(model)), [Path(path) for path in (out, backbone_out) if path is not None]
    if any(path.suffix.lower() != ".onnx" for path in paths) or len({path.resolve() for path in paths}) < len(paths):
        raise UsageError(f"each file to write needs a name of its own that ends in .onnx, unlike {paths[-1]}")
    config = read_config(folder)
    facts = {
        name: getattr(config, name) for name in ("architecture", "labels", "thresholds", "step_s", "preprocessing")
    }
    try:
        if config.architecture in CABIN_ARCHITECTURES:
            refuse_options("a cabin model", backbone_out=backbone_out)
            _export_cabin(load_cabin_model(folder), facts, paths[0])
        elif config.architecture != "agents":
            _export_whole_frame(WholeFrameModel(folder), facts, *paths)
        elif backbone_out is not None:
            raise UsageError(f"{model} scores tracked vehicles and has no backbone")
        else:
            read_agents_config(folder)
            step = OneStep(load_network(folder, Agents))
            inputs = [Port(*port) for port in zip(("tokens", "tracks", "past"), step.example(), strict=True)]
            write_onnx(step, inputs, ["scores", "targets", "memory"], paths[0], facts)
    except OSError as error:
        raise RoadtellError(f"{error.filename or out}: {error.strerror}") from error


def _export_cabin(model: AnyCabinModel, facts: dict[str, object], path: Path) -> None:
    network: torch.nn.Module
    if isinstance(model, CabinModel):
        network, pictures = Scores(load_cabin_network(model.folder)), torch.zeros(2, *model.framing.shape)
    else:
        network, pictures = picture_network(model), torch.zeros(2, SIDE_PX, SIDE_PX, 3)
    write_onnx(network, [Port("pictures", pictures.to(torch.uint8), True)], ["scores"], path, facts)


def _export_whole_frame(
    model: WholeFrameModel, facts: dict[str, object], path: Path, backbone_path: Path | None = None
) -> None:
    backbone = model.backbone if backbone_path else None
    if model.config.architecture == "custom":
        copy_onnx(model.folder / GRAPH_FILE, path, facts)
    else:
        write_head_onnx(load_head(model.folder), path, facts)
    if backbone and backbone_path:
        pictures = torch.zeros(1, PICTURES_A_STEP, *backbone.preprocessing.size[::-1], 3, dtype=torch.uint8)
        encoder = Encoder(backbone.preprocessing, backbone.own_weights).for_inference()
        write_onnx(encoder, [Port("pictures", pictures)], ["features"], backbone_path, facts)
