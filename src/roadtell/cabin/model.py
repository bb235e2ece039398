"""A trained model of driver activity that scores windows of frames."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from importlib.metadata import version

from roadtell.arguments import StrPath
from roadtell.arrays import Floats, Image
from roadtell.cabin.encoder import HUB_NAME, Encoder
from roadtell.cabin.framing import Framing
from roadtell.cabin.streams import Networks, WindowStream
from roadtell.cabin.trained import TrainedModel
from roadtell.runtime.cache import built_once, entry_name
from roadtell.runtime.device import Device
from roadtell.runtime.model_folder import WEIGHTS_FILE, digest

_RECIPE = "2"  # raise when compile.py changes what it builds


class CabinModel(TrainedModel):
    """Gives each window of frames a probability for each label. Its networks are compiled on first use."""

    def __init__(self, folder: StrPath, device: Device = "cpu") -> None:
        super().__init__(folder)
        with self._following():
            record = dict(self.config.preprocessing)
            limits = record.pop("int8_limits")
            self.int8_limits = None if limits is None else [float(limit) for limit in limits]
            self.int8_drifts = [float(drift) for drift in record.pop("int8_drifts", ())]
            self.framing = Framing(**record)
            # To find the driver, if at all.
            self.encoder = Encoder(self.config.training.get("encoder", HUB_NAME) + "", device)
            if len(self.int8_drifts) not in (0, len(self.labels)):
                raise ValueError("its INT8 drifts are not one for each label")
            if not all(0 < limit < 1e9 for limit in self.int8_limits or ()):
                raise ValueError("its INT8 limits must be above 0")

    @cached_property
    def networks(self) -> Networks:
        settings = repr([self.config.arguments, self.config.preprocessing])
        contents = [settings, _RECIPE, version("openvino"), digest(self.folder / WEIGHTS_FILE)]
        entry = entry_name(self.config.architecture, contents)
        if self.encoder.device == "cuda":
            from roadtell.cabin.compile import on_gpu

            return Networks(self.framing, on_gpu(entry, self))
        return Networks.compiled(built_once(entry, "roadtell.cabin.compile", str(self.folder)), self.framing)

    def prepare(self) -> None:
        """Compile now, so that a fault of the model is not taken for one of the first video."""
        _ = self.networks

    def stream(self, pictures: Iterable[Image]) -> Iterator[Floats]:
        """Scores for the first picture and then every `framing.step_frames`. They are BGR, at `framing.rate_hz`."""
        stream = WindowStream(self.networks)
        return (stream.scores() for picture in pictures if stream.add(self.framing.fit(picture)))
