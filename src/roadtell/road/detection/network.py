"""A Transformers object detector as a torch module."""

from typing import Any

import openvino as ov
import torch

from roadtell.errors import RoadtellError
from roadtell.road.detection.calibration import calibration_pictures
from roadtell.road.detection.cleanup import CLASS_NAMES
from roadtell.runtime.download import model_folder
from roadtell.runtime.gpu import GpuNetwork, Loaded, gpu_network
from roadtell.runtime.hub import load_object_detector

INPUT_WIDTH, INPUT_HEIGHT = 640, 256
_CALIBRATION_PICTURES = 12


class RoadUserNetwork(torch.nn.Module):
    """BGR bytes in; for each query, the probability of each of CLASS_NAMES and a box as fractions of the picture."""

    mean: torch.Tensor
    std: torch.Tensor
    classes: torch.Tensor

    def __init__(self, name: str, input_height: int = INPUT_HEIGHT) -> None:
        super().__init__()
        self.model, preprocessing = load_object_detector(model_folder(name))
        normalised = preprocessing.get("do_normalize", True)
        for part, plain in (("mean", 0.0), ("std", 1.0)):
            rgb = preprocessing[f"image_{part}"] if normalised else [plain] * 3
            self.register_buffer(part, 255 * torch.tensor(rgb[::-1]))
        names = [self.model.config.id2label.get(i, "").lower() for i in range(self.model.config.num_labels)]
        self.register_buffer("classes", torch.tensor([[float(n in group) for group in CLASS_NAMES] for n in names]))
        if not self.classes[:, 1:].any():
            raise RoadtellError(f"{name}: none of its classes is a vehicle such as 'car'")
        # A detector trained at one fixed size does badly at any other.
        size: dict[str, Any] = preprocessing["size"] if isinstance(preprocessing.get("size"), dict) else {}
        self.width, self.height = size.get("width") or INPUT_WIDTH, size.get("height") or input_height

    def example(self) -> list[torch.Tensor]:
        return [torch.zeros(1, self.height, self.width, 3, dtype=torch.uint8)]

    def forward(self, bgr: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        found = self.model(pixel_values=((bgr.float() - self.mean) / self.std).permute(0, 3, 1, 2).flip(1))
        has_background_class = found.logits.shape[-1] > len(self.classes)
        scores = found.logits.softmax(-1)[..., :-1] if has_background_class else found.logits.sigmoid()
        centre, half = found.pred_boxes[..., :2].float(), found.pred_boxes[..., 2:].float() / 2
        return scores @ self.classes, torch.cat([centre - half, centre + half], dim=-1)


def in_int8(network: ov.Model) -> ov.Model:
    from roadtell.runtime.rounding import quantized  # slow to import, and a GPU has no use for it

    _, height, width, _ = network.input().shape
    pictures = [picture[None] for picture in calibration_pictures(width, height, _CALIBRATION_PICTURES)]
    return quantized(network, pictures)


def on_gpu(name: str) -> GpuNetwork:
    def load() -> Loaded:
        module = RoadUserNetwork(name)
        return module, module.example()[0].shape

    return gpu_network(("detector", name), load)
