"""One video's features and labels, as a job for any worker."""

import json
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

import numpy as np

from roadtell.arrays import Floats
from roadtell.datasets import feature_folder
from roadtell.datasets.feature_folder import VideoSteps
from roadtell.datasets.labelled import LabelledVideo
from roadtell.errors import RoadtellError
from roadtell.parallel import cores
from roadtell.road.whole_frame.backbone import Backbone
from roadtell.road.whole_frame.preprocessing import STEP_S
from roadtell.road.whole_frame.snippets import read_snippets
from roadtell.runtime.device import choose_device
from roadtell.storage.paths import on_disk
from roadtell.video.container import read_header
from roadtell.video.reader import VideoReader
from roadtell.workers.local import raise_if_stopped

_MAX_DECODING_THREADS = 8


@dataclass(frozen=True)
class FeatureJob:
    video: LabelledVideo
    label_stamp: str
    steps: VideoSteps | None  # if its features are there already

    @classmethod
    def of(cls, video: LabelledVideo, labels: Sequence[str], out: Path) -> Self:
        steps = None
        with suppress(RoadtellError, OSError):
            found = feature_folder.read_steps(out, video.name)
            steps = found if found.video_stamp == _stamp(video.path) else None
        return cls(video, json.dumps([video.stamp, labels]), steps)

    @property
    def is_done(self) -> bool:
        return self.steps is not None and self.steps.label_stamp == self.label_stamp

    def length_s(self) -> float:
        """Of what is left to decode."""
        with suppress(RoadtellError):  # decoding it will say why
            return 0.0 if self.steps else read_header(self.video.path)[0]
        return 0.0

    def __str__(self) -> str:
        return str(self.video.path)


class FeatureMaker:
    def __init__(self, backbone: Backbone, device: str, own_files: dict[str, bytes]) -> None:
        backbone = replace(backbone, device=choose_device(device))
        if own_files:
            self._weights = TemporaryDirectory(prefix="roadtell-")
            for name, content in own_files.items():
                Path(self._weights.name, name).write_bytes(content)
            backbone = replace(backbone, own_weights=Path(self._weights.name))
        self._backbone, self._width = backbone, backbone.width

    def __call__(self, job: FeatureJob, out: Path) -> VideoSteps | str:
        """Its steps, or why it failed."""
        try:
            steps, annotation = job.steps or self._write_features(job.video, out), job.video.annotation()
        except RoadtellError as error:
            return str(error)
        truth = annotation.truth(steps.steps, steps.last_pictures, STEP_S)
        steps = replace(steps, truth=truth, label_stamp=job.label_stamp, label_problems=json.dumps(annotation.problems))
        feature_folder.write_steps(out, job.video.name, steps)
        return steps

    def _write_features(self, video: LabelledVideo, out: Path) -> VideoSteps:
        places: list[tuple[int, float, int]] = []

        def rows(reader: VideoReader) -> Iterator[Floats]:
            for snippet in read_snippets(reader, self._backbone.preprocessing):
                raise_if_stopped()
                places.append((snippet.step, snippet.time_s, snippet.frames[-1].index))
                yield self._backbone(snippet.pictures)
            if not places:
                raise RoadtellError(f"{video.path}: at {reader.duration_s:.2f} s, it is shorter than a step of 8/30 s")

        with ExitStack() as stack:
            try:
                stamp = _stamp(video.path)
                stack.enter_context(on_disk(video.path))
            except OSError as error:
                raise RoadtellError(f"{video.path}: {error.strerror}") from error
            # Decoding full HD takes longer than the default backbone, so it may use all of this worker's cores too.
            threads = min(cores(), _MAX_DECODING_THREADS) if self._backbone.device == "cpu" else None
            reader = stack.enter_context(VideoReader(video.path, threads=threads))
            feature_folder.write_features(out, video.name, rows(reader), self._width)
        steps, times_s, last_pictures = (np.array(column) for column in zip(*places, strict=True))
        damage = f"{video.path}: {reader.damage}" if reader.damage else ""
        return VideoSteps(steps, times_s, last_pictures, stamp, damage, np.empty(0), "", "{}")


def _stamp(path: Path) -> str:
    status = path.stat()
    return f"{status.st_size} {status.st_mtime_ns}"
