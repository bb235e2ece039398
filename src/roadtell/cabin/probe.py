"""A cabin model that has learnt its labels on top of the first-run model's frozen features."""

from functools import cached_property
from importlib.metadata import version

from roadtell.arguments import StrPath
from roadtell.cabin.encoder import Encoder, Scorer
from roadtell.cabin.trained import TrainedModel
from roadtell.errors import RoadtellError
from roadtell.runtime.cache import built_once, entry_name
from roadtell.runtime.device import Device
from roadtell.runtime.model_folder import WEIGHTS_FILE, digest
from roadtell.runtime.network import Network

FEATURES = 1  # goes up if a crop, its levels or its patches ever come out differently, which old probes cannot follow
_RECIPE = "1"  # raise when compile_probe.py changes what it builds


class ProbeModel(TrainedModel):
    def __init__(self, folder: StrPath, device: Device = "cpu") -> None:
        super().__init__(folder)
        self.needs_driver, record = True, self.config.preprocessing
        with self._following():
            if record.keys() != {"encoder", "features"} or record["features"] != FEATURES:
                raise ValueError("this version does not make its features")
            self.encoder = Encoder(record["encoder"] + "", device)

    @cached_property
    def fingerprint(self) -> str:
        """Changes whenever its scores would."""
        return digest(self.folder / WEIGHTS_FILE)

    @cached_property
    def _network(self) -> Network:
        contents = [repr(self.config.arguments), _RECIPE, version("openvino"), self.fingerprint]
        entry = entry_name(self.config.architecture, contents)
        network = Network(built_once(entry, "roadtell.cabin.compile_probe", str(self.folder)), threads=1)
        if network.input_shapes[0] != self.encoder.network.output_shapes[1]:
            raise RoadtellError(f"{self.folder}: it was not trained on the features of {self.encoder.source}")
        return network

    def prepare(self) -> None:
        _ = self._network

    def scorer(self) -> Scorer:
        return lambda view, learn=True: self._network(view.patches[None])[0][0]
