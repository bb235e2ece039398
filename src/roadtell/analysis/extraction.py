"""Videos through a backbone into a folder of features, resumably."""

import json
import logging
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path

from tqdm import tqdm

from roadtell.analysis.feature_jobs import FeatureJob, FeatureMaker
from roadtell.arguments import StrPath, as_text
from roadtell.datasets import feature_folder
from roadtell.datasets.feature_folder import FeatureIndex, VideoSteps
from roadtell.datasets.labelled import LabelChoice, LabelledVideo, LabelledVideos, label_choice
from roadtell.datasets.sources import read_labelled
from roadtell.errors import RoadtellError, UsageError
from roadtell.files import held_folder
from roadtell.road.whole_frame.backbone import Backbone, choose_backbone
from roadtell.road.whole_frame.preprocessing import BACKBONE_FOLDER, STEP_S, differences
from roadtell.runtime.model_folder import CONFIG_FILE
from roadtell.storage.mirror import mirrored
from roadtell.storage.paths import check_url, locate
from roadtell.workers.spread import Spread, open_spread

logger = logging.getLogger(__name__)

_CONTENTS = feature_folder.INDEX_FILE, CONFIG_FILE, "features", "steps", BACKBONE_FOLDER


@dataclass
class Extraction:
    """The outcome of `extract`."""

    videos: int = 0
    steps: int = 0
    reused: int = 0  # videos whose features were already there
    failures: list[str] = field(default_factory=list)  # a message for each video that was not read whole
    problems: Counter[str] = field(default_factory=Counter)  # faults in the labels, which were masked


def extract(
    data: StrPath,
    out: StrPath,
    *,
    backbone: StrPath | None = None,
    size: Sequence[int] | None = None,
    grid: Sequence[int] | None = None,
    precision: str | None = None,
    labels: Sequence[str] | None = None,
    actors: Sequence[str] | None = None,
    split: StrPath | None = None,
    device: str = "auto",
    workers: int | None = None,
    ray: str | None = None,
) -> Extraction:
    """Write a feature vector for every 8/30 s of each video, with its labels. What `out` already holds is kept.

    Args:
        data: METEOR, CVAT's files, a CSV of intervals, or videos with no labels. This and `out` may be URLs.
        out: The folder to write.
        backbone: `inflated`, `dinov2`, `xclip`, a Kinetics I3D checkpoint, or the folder of a whole-frame model.
            The default is the one that `out` was begun with, or else `inflated`.
        size: The width and height that pictures are stretched to.
        grid: The columns and rows of cells in which the backbone's output is averaged.
        precision: `int8`, which is the default on a CPU and runs only there, or `float32`.
        labels: Which of the data's labels to use.
        actors: For METEOR or CVAT, whose manoeuvres count.
        split: `drive`, or a JSON file that lists the videos of each part.
        device: `auto`, `cpu` or `cuda`.
        workers: How many videos to work on at a time, as in `analyze`.
        ray: The address of a Ray cluster to do that on, or `local` to start one.
    """
    check_url(data)
    choice = label_choice(labels, actors, split)
    try:
        videos = read_labelled(locate(data), choice)
    except OSError as error:
        raise RoadtellError(f"{error.filename}: {error.strerror}") from error
    with open_spread(device, workers, ray) as spread, mirrored(out, _CONTENTS) as mirror:
        if backbone is None and (mirror.path / feature_folder.INDEX_FILE).exists():
            backbone = mirror.path
        chosen = choose_backbone(as_text(backbone), size, grid, precision, spread.device)
        return extract_videos(videos, locate(data), choice, chosen, mirror.path, spread, mirror.push_if_due)


def extract_videos(
    videos: LabelledVideos,
    path: Path,
    choice: LabelChoice,
    backbone: Backbone,
    out: Path,
    spread: Spread | None = None,
    after_each: Callable[[], None] = lambda: None,
) -> Extraction:
    source = {"path": str(path.resolve()), "kind": videos.kind, "choice": asdict(choice)}
    parts = {video.name: video.part for video in videos.videos}
    index = FeatureIndex(backbone.preprocessing.record, STEP_S, list(videos.labels), source, parts, finished=False)
    outcome = Extraction(problems=Counter(videos.problems))
    with held_folder(out):
        _check_fits(out, index)
        spread = spread or Spread(backbone.device)
        if backbone.preprocessing.precision == "int8":
            if spread.asked_device == "cuda":
                logger.warning("INT8 features are made on the CPU; a new folder with --precision float32 uses the GPU")
            spread = replace(spread, asked_device="cpu")
        if spread.cluster is None:
            _ = backbone.width  # so that a fault of the backbone leaves the folder as it was
        backbone.store_in(out)
        feature_folder.write_index(out, index)
        for video, steps, reused in _extract_all(videos, backbone, out, spread):
            after_each()
            if failure := steps if isinstance(steps, str) else steps.damage:
                logger.error("%s", failure)
                outcome.failures.append(failure)
            if isinstance(steps, str):
                del parts[video.name]
                outcome.problems["videos that could not be read"] += 1
                continue
            outcome.videos, outcome.steps = outcome.videos + 1, outcome.steps + len(steps.steps)
            outcome.reused += reused
            outcome.problems += Counter(json.loads(steps.label_problems))
        feature_folder.write_index(out, replace(index, finished=True, problems=dict(outcome.problems)))
    return outcome


def _check_fits(out: Path, index: FeatureIndex) -> None:
    if not (out / feature_folder.INDEX_FILE).exists():
        if any((out / name).exists() for name in ("features", "steps", CONFIG_FILE)):
            raise UsageError(f"{out}: it holds a model, or features from another program; choose another folder")
        return
    earlier = feature_folder.read_index(out)
    if difference := differences(earlier.preprocessing, index.preprocessing):
        raise UsageError(f"{out}: its features were made another way ({difference}); choose another folder")
    if earlier.source.get("path") != index.source["path"] and earlier.videos.keys() - index.videos.keys():
        raise UsageError(f"{out}: it holds the features of {earlier.source.get('path')}; choose another folder")


def _extract_all(
    videos: LabelledVideos, backbone: Backbone, out: Path, spread: Spread
) -> Iterator[tuple[LabelledVideo, VideoSteps | str, bool]]:
    """For each video its steps or why it failed, and whether its features were there."""
    jobs = [FeatureJob.of(video, videos.labels, out) for video in videos.videos]
    yield from ((job.video, job.steps, True) for job in jobs if job.steps and job.is_done)
    if not (jobs := [job for job in jobs if not job.is_done]):
        return
    count = spread.count_for([job.length_s() for job in jobs])
    # A copy has no network loaded, so it can be sent. Another node has not the files of its weights either.
    own_files = {} if spread.cluster is None else backbone.own_files()
    make = partial(FeatureMaker, replace(backbone), spread.workers_device, own_files)
    ended = spread.run(make, [[job] for job in jobs], count, out, lambda job, why: f"{job}: {why}")
    with closing(ended):
        for job, steps in tqdm(ended, "extracting", len(jobs), unit="video", disable=None):
            yield job.video, steps, job.steps is not None
