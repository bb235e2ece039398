"""A trained model of driver activity."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from importlib.metadata import version
from pathlib import Path

from roadtell.arguments import StrPath
from roadtell.arrays import Floats, Image
from roadtell.cabin.framing import Framing
from roadtell.cabin.streams import Networks, WindowStream
from roadtell.errors import RoadtellError, UsageError
from roadtell.runtime.cache import built_once, entry_name
from roadtell.runtime.model_folder import CABIN_ARCHITECTURES, CONFIG_FILE, WEIGHTS_FILE, digest, read_config

_RECIPE = "2"  # raise when compile.py changes what it builds


class CabinModel:
    """Gives each window of frames a probability for each label. Its networks are compiled on first use."""

    def __init__(self, folder: StrPath) -> None:
        self.folder = Path(folder)
        if not self.folder.is_dir():
            raise UsageError(f"cabin model {str(folder)!r} is not known; give a folder from `roadtell train a2stnet`")
        self.config = config = read_config(self.folder)
        if config.architecture not in CABIN_ARCHITECTURES:
            raise UsageError(f"{folder}: {config.architecture} is no cabin model; give it as --road-model")
        self.labels, self.thresholds = tuple(config.labels), tuple(config.thresholds)
        try:
            record = dict(config.preprocessing)
            limits = record.pop("int8_limits")
            self.int8_limits = None if limits is None else [float(limit) for limit in limits]
            self.int8_drifts = [float(drift) for drift in record.pop("int8_drifts", ())]
            self.framing = Framing(**record)
            self.normal_labels = frozenset(config.training["normal_labels"])  # which raise no event
            if config.arguments["classes"] != len(self.labels) or not self.normal_labels <= {*self.labels}:
                raise ValueError("its labels are not its network's")
            if len(self.int8_drifts) not in (0, len(self.labels)):
                raise ValueError("its INT8 drifts are not one for each label")
            if not all(0 < limit < 1e9 for limit in self.int8_limits or ()):
                raise ValueError("its INT8 limits must be above 0")
        except (LookupError, TypeError, ValueError) as error:
            raise RoadtellError(f"{self.folder / CONFIG_FILE}: it cannot be followed ({error})") from error

    @cached_property
    def networks(self) -> Networks:
        settings = repr([self.config.arguments, self.config.preprocessing])
        contents = [settings, _RECIPE, version("openvino"), digest(self.folder / WEIGHTS_FILE)]
        entry = entry_name(self.config.architecture, contents)
        return Networks(built_once(entry, "roadtell.cabin.compile", str(self.folder)), self.framing)

    def prepare(self) -> None:
        """Compile now, so that a fault of the model is not taken for one of the first video."""
        _ = self.networks

    def stream(self, pictures: Iterable[Image]) -> Iterator[Floats]:
        """Scores for the first picture and then every `framing.step_frames`. They are BGR, at `framing.rate_hz`."""
        stream = WindowStream(self.networks)
        return (stream.scores() for picture in pictures if stream.add(self.framing.fit(picture)))
