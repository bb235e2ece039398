"""What DATA is, and the features or videos that it gives."""

import json
import logging
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from roadtell.analysis.extraction import extract_videos
from roadtell.arrays import Floats
from roadtell.datasets.cvat_files import cvat_files
from roadtell.datasets.feature_folder import INDEX_FILE, read_feature_folder, read_index
from roadtell.datasets.features import FeatureSet
from roadtell.datasets.folders import files_below
from roadtell.datasets.intervals import find_intervals
from roadtell.datasets.labelled import PARTS, LabelChoice, LabelledVideos, Part, label_choice
from roadtell.datasets.lstr import is_lstr, read_lstr
from roadtell.datasets.sources import read_labelled
from roadtell.errors import RoadtellError, UsageError
from roadtell.road.whole_frame.backbone import Backbone
from roadtell.runtime.cache import cache_root, entry_name
from roadtell.runtime.model_folder import ModelConfig

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Data:
    path: Path
    choice: LabelChoice

    @property
    def has_drives(self) -> bool:
        return any(any((self.path / part).glob("[!.]*.npz")) for part in PARTS) and not self.has_features

    @property
    def has_features(self) -> bool:
        return (self.path / INDEX_FILE).is_file() or is_lstr(self.path)

    @cached_property
    def videos(self) -> LabelledVideos:
        """For a folder of features, the videos that they came from, in the same parts."""
        if (self.path / INDEX_FILE).is_file():
            return self._source_videos()
        if self.has_features:
            raise RoadtellError(f"{self.path}: it has features and no videos, which only whole-frame models can use")
        if self.path.is_dir() and not (files_below(self.path) or find_intervals(self.path) or cvat_files(self.path)):
            raise RoadtellError(f"{self.path}: the folder has no videos; `roadtell simulate --render` can fill it")
        videos = read_labelled(self.path, self.choice)
        if not videos.labels:
            raise RoadtellError(
                f"{self.path}: no labels here; give METEOR, CVAT files or a CSV of video,label,start_s,end_s"
            )
        return videos

    def features(self, backbone: Backbone | None, parts: Iterable[Part]) -> FeatureSet:
        """Those in the folder, or else those that `backbone` makes of these parts of its videos."""
        if (self.path / INDEX_FILE).is_file():
            self._refuse_choice()
            features = read_feature_folder(self.path)
        elif self.has_features:
            features = read_lstr(self.path, self.choice)
        else:
            assert backbone is not None
            features = self._extracted(backbone, set(parts))
        if not features.labels:
            raise RoadtellError(f"{self.path}: its videos had no labels; extract METEOR, CVAT files or intervals")
        log_problems(features.problems)
        return features

    def require(self, part: Part) -> None:
        videos = self.features(None, [part]).videos if self.has_features else self.videos.videos
        if not any(video.part == part for video in videos):
            raise RoadtellError(f"{self.path}: it has no video in {part}")

    def _refuse_choice(self) -> None:
        for option, value in vars(self.choice).items():
            if value is not None:
                raise UsageError(f"{self.path}: give --{option} to `roadtell extract`, which keeps the features")

    def _source_videos(self) -> LabelledVideos:
        self._refuse_choice()
        index = read_index(self.path)
        source, choice = Path(index.source["path"]), label_choice(**index.source["choice"])
        if not source.exists():
            raise RoadtellError(f"{self.path}: its videos are needed, and they are no longer at {source}")
        videos = Data(source, choice).videos
        kept = [replace(video, part=index.videos[video.name]) for video in videos.videos if video.name in index.videos]
        return replace(videos, videos=kept)

    def _extracted(self, backbone: Backbone, parts: set[Part]) -> FeatureSet:
        videos = replace(self.videos, videos=[video for video in self.videos.videos if video.part in parts])
        if not videos.videos:
            raise RoadtellError(f"{self.path}: it has no video in {' or '.join(sorted(parts))}")
        made_of = [str(self.path.resolve()), json.dumps([backbone.preprocessing.record, asdict(self.choice)])]
        folder = cache_root() / "features" / entry_name(self.path.resolve().name, made_of)
        logger.info("Keeping the features of %s in %s", self.path, folder)
        extract_videos(videos, self.path, self.choice, backbone, folder)
        return read_feature_folder(folder)


def log_problems(problems: Counter[str]) -> None:
    if +problems:
        logger.warning("left out or masked: %s", "; ".join(f"{what}: {count}" for what, count in (+problems).items()))


def check_labelled(truth: Floats, labels: Sequence[str], path: Path) -> int:
    """The number of training steps with labels, once it is clear that there is something to learn."""
    shown = (truth == 1).any(0)
    if not shown.any():
        raise RoadtellError(f"{path}: no training step shows any of {', '.join(labels)}")
    if not shown.all():
        logger.warning("no training step shows %s, which cannot be learnt", ", ".join(np.array(labels)[~shown]))
    return int((~np.isnan(truth)).any(1).sum())


def warn_of_leaks(model: str, config: ModelConfig, names: Sequence[str], noun: str) -> None:
    seen = set(str(config.training.get("seen", "")).split())
    if leaked := [name for name in names if name_digest(name) in seen]:
        logger.warning(
            "%s was trained on %s with the names of %d of these %d, such as %s. If they are the same %s, "
            "its figures are too good: use the split that it was trained with",
            *(model, noun, len(leaked), len(names), leaked[0], noun),
        )


def name_digest(name: str) -> str:
    """Lets a model tell which videos it has seen, without carrying their names."""
    return f"{zlib.crc32(name.casefold().encode(errors='replace')):08x}"
