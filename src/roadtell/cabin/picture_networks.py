"""The models that score one crop, as torch modules."""

from torch import Tensor, nn

from roadtell.cabin.loading import PictureModel
from roadtell.cabin.probe import ProbeModel
from roadtell.cabin.towers import ImageTower
from roadtell.nn.patch_probe import PatchProbe
from roadtell.runtime.weights import load_network


class _Probed(nn.Module):
    def __init__(self, model: ProbeModel) -> None:
        super().__init__()
        self.tower, self.probe = ImageTower(model.encoder.source), load_network(model.folder, PatchProbe)

    def forward(self, crops: Tensor) -> Tensor:
        return self.probe(self.tower(crops)[1]).softmax(1)


def picture_network(model: PictureModel) -> nn.Module:
    """From BGR crops to a probe's scores, or to what `siglip` sees."""
    return _Probed(model) if isinstance(model, ProbeModel) else ImageTower(model.encoder.source)
