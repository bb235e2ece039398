"""Finds a published model by hub name or folder."""

from pathlib import Path

from huggingface_hub import snapshot_download

from roadtell.errors import RoadtellError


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
