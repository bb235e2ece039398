"""Loads a Transformers object detector by hub name or folder, without timm and without unpickling."""

import json
import re
from pathlib import Path
from typing import Any

import transformers
from huggingface_hub import snapshot_download
from safetensors.torch import load_file

from roadtell.errors import RoadtellError

_TIMM_RESNET_DEPTHS = {"resnet50": [3, 4, 6, 3], "resnet101": [3, 4, 23, 3]}


def model_folder(name: str) -> Path:
    if Path(name).is_dir():
        return Path(name)
    try:
        return Path(snapshot_download(name, allow_patterns=["*.json", "*.safetensors"]))
    except Exception as error:  # the client raises from three libraries, with no common base
        raise RoadtellError(
            f"{name}: not a folder, and it could not be downloaded from huggingface.co ({type(error).__name__}). "
            "Check the name and the network, or download it elsewhere and give its folder"
        ) from error


def load_object_detector(folder: Path) -> tuple[Any, dict[str, Any]]:
    """The torch model, and its image processor's settings."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        preprocessing = json.loads((folder / "preprocessor_config.json").read_bytes())
        config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
        model_class: Any = transformers.MODEL_FOR_OBJECT_DETECTION_MAPPING[type(config)]
        options: dict[str, Any] = {"config": config, "output_loading_info": True}
        depths = _TIMM_RESNET_DEPTHS.get(getattr(getattr(config, "backbone_config", None), "backbone", ""))
        if depths:
            config.backbone_config = transformers.ResNetConfig.from_dict(
                {"depths": depths, "out_indices": [1, 2, 3, 4]}
            )
            weights = {_without_timm(key): value for key, value in load_file(folder / "model.safetensors").items()}
            model, report = model_class.from_pretrained(None, state_dict=weights, **options)
        else:
            model, report = model_class.from_pretrained(folder, use_safetensors=True, **options)
    except (OSError, ValueError, KeyError, ImportError) as error:
        cause = str(error).strip().splitlines()[0]
        raise RoadtellError(f"{folder}: not a Transformers object detector that can be loaded ({cause})") from error
    if report["missing_keys"]:
        raise RoadtellError(f"{folder}: the weights lack {min(report['missing_keys'])}")
    return model.eval(), preprocessing


def _without_timm(key: str) -> str:
    """The name that Transformers' own ResNet gives to a weight of timm's."""
    found = re.fullmatch(r"(.*backbone\.(?:conv_encoder\.)?model)\.(?:layer(\d)\.(\d+)\.)?(.+)\.(\w+)", key)
    if not found:
        return key
    prefix, stage, block, part, weight = found.groups()
    role = "convolution" if part.startswith("conv") or part == "downsample.0" else "normalization"
    if stage is None:
        return f"{prefix}.embedder.embedder.{role}.{weight}"
    branch = "shortcut" if part.startswith("downsample") else f"layer.{int(part[-1]) - 1}"
    return f"{prefix}.encoder.stages.{int(stage) - 1}.layers.{block}.{branch}.{role}.{weight}"
