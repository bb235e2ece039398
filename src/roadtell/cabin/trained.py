"""What every cabin model that comes from a folder has."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from roadtell.arguments import StrPath
from roadtell.errors import RoadtellError, UsageError
from roadtell.runtime.model_folder import CABIN_ARCHITECTURES, CONFIG_FILE, read_config


class TrainedModel:
    def __init__(self, folder: StrPath) -> None:
        self.folder = Path(folder)
        if not self.folder.is_dir():
            raise UsageError(
                f"cabin model {str(folder)!r} is not known; give siglip, or a folder from `roadtell train`"
            )
        self.config = config = read_config(self.folder)
        if config.architecture not in CABIN_ARCHITECTURES:
            raise UsageError(f"{folder}: {config.architecture} is no cabin model; give it as --road-model")
        self.labels, self.thresholds = tuple(config.labels), tuple(config.thresholds)
        with self._following():
            self.normal_labels = frozenset(config.training["normal_labels"])  # which raise no event
            self.eyes_off = frozenset(config.training.get("eyes_off_labels", ()))
            self.needs_driver = bool(config.training.get("needs_driver"))  # or it would judge an empty seat too
            if config.arguments["classes"] != len(self.labels) or not self.normal_labels <= {*self.labels}:
                raise ValueError("its labels are not its network's")

    @contextmanager
    def _following(self) -> Iterator[None]:
        try:
            yield
        except (LookupError, TypeError, ValueError) as error:
            raise RoadtellError(f"{self.folder / CONFIG_FILE}: it cannot be followed ({error})") from error
