"""Has the first-run model, or a probe, label footage for a faster network to learn from."""

import logging
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from roadtell.analysis.cabin_judges import CropJudge
from roadtell.analysis.cabin_monitor import CabinModels, CabinMonitor
from roadtell.arguments import StrPath
from roadtell.arrays import Floats
from roadtell.cabin.labels import UNKNOWN
from roadtell.cabin.loading import PictureModel, load_cabin_model
from roadtell.cabin.model import CabinModel
from roadtell.datasets.cabin.clips import Clip, ClipSet
from roadtell.datasets.cabin.sources import read_unlabelled
from roadtell.errors import RoadtellError, UsageError
from roadtell.files import atomic_path
from roadtell.runtime.cache import cache_root
from roadtell.runtime.device import choose_device
from roadtell.storage.stamps import stamp
from roadtell.training.cabin.footage import load_footage
from roadtell.training.cabin.views import PICTURES, clip_scores
from roadtell.video.reader import VideoReader

logger = logging.getLogger(__name__)

_PICTURE_S = 0.05  # a clip that holds just the picture that the teacher saw
_VALIDATION_EVERY, _BLOCK = 10, 4  # pictures; neighbours are alike, so they are set aside in blocks


@dataclass(frozen=True)
class Teacher:
    model: PictureModel

    @classmethod
    def named(cls, name: StrPath | None, activities: Sequence[StrPath], device: str = "cpu") -> Teacher:
        if isinstance(model := load_cabin_model(name, activities, choose_device(device)), CabinModel):
            raise UsageError(f"--teacher must be siglip or a probe, and {name} is {model.config.architecture}")
        return cls(model)

    @property
    def labels(self) -> tuple[str, ...]:
        """That no driver is in view is told as it was for the teacher, and is not learnt."""
        return tuple(label for label in self.model.labels if self._is_learnt(label))

    @property
    def facts(self) -> dict[str, Any]:
        """What a pupil takes over, as its record of training has it."""
        return {
            "teacher": self.model.fingerprint[:12],
            "normal_labels": [label for label in self.labels if label in self.model.normal_labels],
            "eyes_off_labels": sorted(self.model.eyes_off),
            "needs_driver": True,
            "encoder": self.model.encoder.source,
        }

    @property
    def thresholds(self) -> list[float]:
        return [self.model.thresholds[self.model.labels.index(label)] for label in self.labels]

    def label(self, data: Path, window_s: float) -> ClipSet:
        """A clip for each picture that the teacher looked at, with the `window_s` before it."""
        files, taught, problems = read_unlabelled(data), [], Counter[str]()
        models = CabinModels.load(self.model)
        for file in tqdm([one for one in files if not one.is_image], "labelling", leave=False, disable=None):
            try:
                rows = self._watched(models, file.path)
            except RoadtellError as error:
                logger.warning("%s", error)
                problems["videos that cannot be read"] += 1
                continue
            problems["videos that show no driver"] += not len(rows)
            spans = (
                {"start": max(time_s - window_s, 0), "stop": time_s + _PICTURE_S} for time_s in rows[:, 0].tolist()
            )
            taught += [(replace(file, **span), scores) for span, scores in zip(spans, rows[:, 1:], strict=True)]
        if images := [one for one in files if one.is_image]:
            footage, faults = load_footage(images, PICTURES)
            scores = clip_scores(self.model, footage, "labelling")
            taught += [(one.clip, own[0]) for one, own in zip(footage, scores, strict=True)]
            problems += faults
        if not taught:
            raise RoadtellError(f"{data}: none of its footage shows a driver in a cabin")
        clips = [self._clip(clip, scores, number) for number, (clip, scores) in enumerate(taught)]
        counts = Counter(clip.label for clip in clips)
        logger.info("The teacher saw %s", ", ".join(f"{label} {count} times" for label, count in counts.most_common()))
        return ClipSet("unlabelled", self.labels, clips, problems=+problems)

    def _is_learnt(self, label: str) -> bool:
        return label != UNKNOWN or label not in self.model.normal_labels

    def _clip(self, clip: Clip, scores: Floats, number: int) -> Clip:
        scores = scores[[self._is_learnt(label) for label in self.model.labels]]
        is_held_out = number // _BLOCK % _VALIDATION_EVERY == _VALIDATION_EVERY - 1
        label = self.labels[scores.argmax()]
        return replace(
            clip, label=label, scores=tuple(scores.round(4).tolist()), part="val" if is_held_out else "train"
        )

    def _watched(self, models: CabinModels, path: Path) -> Floats:
        """A row of time and scores for each picture that differed from the last. Kept, so a stopped run goes on."""
        entry = (
            cache_root()
            / "taught"
            / f"{stamp(str(path.resolve()), path, self.model.fingerprint, version('roadtell'))}.npy"
        )
        with suppress(OSError, ValueError, EOFError):
            return np.load(entry)
        rows = []
        with VideoReader(path) as reader:
            monitor = CabinMonitor(models, reader.width, reader.height)
            judge = monitor.judge
            assert isinstance(judge, CropJudge) and monitor.finder
            for frame in reader.frames(monitor.rate_hz, monitor.pixels):
                encoded, steps = judge.encoded, monitor.update(frame)
                if judge.encoded > encoded and not monitor.finder.absence:
                    rows += [[step.time_s, *step.scores] for step in steps]
            if reader.damage:
                logger.warning("%s: %s", path, reader.damage)
        table = np.array(rows).reshape(-1, 1 + len(self.model.labels))
        with suppress(OSError), atomic_path(entry, keeps_suffix=True) as scratch:
            np.save(scratch, table)
        return table
