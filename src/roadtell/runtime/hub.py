"""Loads Transformers models from their folders, without timm and without unpickling."""

import json
import re
from pathlib import Path
from typing import Any, Literal

import transformers
from safetensors import SafetensorError
from safetensors.torch import load_file

from roadtell.errors import RoadtellError

_VISION_CLASSES = {"dinov2": "Dinov2Model", "xclip": "XCLIPModel", "xclip_vision_model": "XCLIPVisionModel"}
_TIMM_RESNET_DEPTHS = {"resnet50": [3, 4, 6, 3], "resnet101": [3, 4, 23, 3]}


def load_vision_transformer(folder: Path) -> Any:
    """DINOv2, or the part of X-CLIP that sees."""
    _keep_quiet()
    try:
        model_class = getattr(
            transformers, _VISION_CLASSES[json.loads((folder / "config.json").read_bytes())["model_type"]]
        )
        model, report = model_class.from_pretrained(folder, use_safetensors=True, output_loading_info=True)
    except (OSError, ValueError, KeyError, RuntimeError, SafetensorError) as error:
        raise RoadtellError(f"{folder}: cannot be loaded as a backbone ({_first_line(error)})") from error
    return getattr(_whole(model, report, folder), "vision_model", model)


def load_siglip(folder: Path, tower: Literal["Vision", "Text"]) -> Any:
    _keep_quiet()
    try:
        model_class = getattr(transformers, f"Siglip{tower}Model")
        model, report = model_class.from_pretrained(folder, use_safetensors=True, output_loading_info=True)
    except (OSError, ValueError, KeyError, RuntimeError, SafetensorError) as error:
        raise RoadtellError(f"{folder}: cannot be loaded as SigLIP ({_first_line(error)})") from error
    return getattr(_whole(model, report, folder), f"{tower.lower()}_model", model)


def load_object_detector(folder: Path) -> tuple[Any, dict[str, Any]]:
    """The torch model, and its image processor's settings."""
    _keep_quiet()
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
        cause = _first_line(error)
        raise RoadtellError(f"{folder}: not a Transformers object detector that can be loaded ({cause})") from error
    return _whole(model, report, folder), preprocessing


def _keep_quiet() -> None:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]


def _whole(model: Any, report: dict[str, Any], folder: Path) -> Any:
    if report["missing_keys"]:
        raise RoadtellError(f"{folder}: the weights lack {min(report['missing_keys'])}")
    return model.eval()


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
