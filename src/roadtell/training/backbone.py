"""Fine-tunes a backbone on labelled driving, through a linear head on single steps."""

import json
import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import batched
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save
from torch import Tensor, nn
from tqdm import tqdm

from roadtell.arrays import Floats, Ints
from roadtell.datasets.labelled import LabelledVideo, Part
from roadtell.errors import RoadtellError
from roadtell.files import atomic_path
from roadtell.nn.window import Probe
from roadtell.road.whole_frame.backbone import Backbone, choose_backbone, weights_name
from roadtell.road.whole_frame.encoders import Encoder
from roadtell.road.whole_frame.preprocessing import PICTURES_A_STEP, STEP_S, Preprocessing
from roadtell.road.whole_frame.snippets import read_snippets
from roadtell.runtime.cache import entry_name
from roadtell.runtime.model_folder import CONFIG_FILE, ModelConfig, write_model
from roadtell.training import holding_out
from roadtell.training.checkpoint import UNFINISHED, plain_weights
from roadtell.training.data import Data, check_labelled
from roadtell.training.fit import Recipe, Validation
from roadtell.training.losses import class_weights, weighted_bce, with_background
from roadtell.training.metrics import best_thresholds
from roadtell.training.options import Options, run_record, run_training
from roadtell.training.windows import set_statistics
from roadtell.video.reader import VideoReader

logger = logging.getLogger(__name__)

_RECIPE = Recipe(epochs=4, batch_size=8, learning_rate=1e-3, weight_decay=0.05, style="ours", patience=2, seed=20)
_BACKBONE_RATE_SHARE = 0.02
_MAX_STEPS = {"train": 4000, "val": 1000}  # decoded once and kept on disk, at 0.8 MB each for the default size
_STATISTICS_STEPS = 64

Sample = tuple[Path, int, Floats]  # a file of snippets, a row of it, and that step's labels


class _Network(nn.Module):
    def __init__(self, encoder: Encoder, probe: Probe) -> None:
        super().__init__()
        self.encoder, self.probe = encoder, probe

    def forward(self, pictures: Tensor) -> Tensor:
        self.encoder.eval()  # batches are too small to estimate its norms from
        return self.probe(self.encoder(pictures)[:, None])


class _Task:
    def __init__(self, network: _Network, train: Sequence[Sample], val: Sequence[Sample]) -> None:
        self.network, self._train, self._val = network, train, val
        self._weights = class_weights(with_background(_truth(train))).sqrt()

    def rate_shares(self) -> dict[float, list[nn.Parameter]]:
        network = self.network
        return {1.0: list(network.probe.parameters()), _BACKBONE_RATE_SHARE: list(network.encoder.parameters())}

    def batches(self, rng: np.random.Generator, size: int) -> list[Sequence[Sample]]:
        return list(batched((self._train[row] for row in rng.permutation(len(self._train))), size, strict=False))

    def load(self, batch: Sequence[Sample]) -> list[Tensor]:
        return [_pictures(batch), torch.from_numpy(with_background(_truth(batch)))]

    def loss(self, *tensors: Tensor) -> Tensor:
        pictures, targets = tensors
        return weighted_bce(self.network(pictures), targets, self._weights.to(targets.device))

    def validate(self, device: torch.device) -> Validation:
        batches = batched(self._val, 8, strict=False)
        logits = torch.cat([self.network(_pictures(batch).to(device)) for batch in batches])
        return Validation(_truth(self._val), logits[:, 1:].sigmoid().cpu().numpy())


def train_backbone(data: Data, out: Path, options: Options) -> ModelConfig:
    videos, recipe = data.videos, options.recipe_over(_RECIPE)
    start = choose_backbone(options.backbone or (str(data.path) if data.has_features else None))
    encoder, preprocessing = Encoder(start.preprocessing, start.own_weights), start.preprocessing
    if preprocessing.backbone == "inflated":  # it will come to see all eight pictures, like any other I3D
        preprocessing = replace(preprocessing, backbone="i3d")
    parts: dict[Part, list[LabelledVideo]] = {
        part: [video for video in videos.videos if video.part == part] for part in ("train", "val")
    }
    if is_shared := not parts["val"]:
        holding_out.announce()
        parts["val"] = parts["train"]
    samples: dict[str, list[Sample]] = {}
    for part, members in parts.items():
        quota = max(_MAX_STEPS[part] // max(len(members), 1), 2)
        sample = partial(_sample, preprocessing, out / UNFINISHED, quota, part, is_shared, recipe.seed)
        samples[part] = [step for video in tqdm(members, f"decoding {part}", disable=None) for step in sample(video)]
        if not samples[part]:
            raise RoadtellError(f"{data.path}: it has no labelled steps in {part}")
    train, val = samples.values()
    steps = check_labelled(_truth(train), videos.labels, data.path)

    torch.manual_seed(recipe.seed)
    with torch.no_grad():
        spread = train[:: max(len(train) // _STATISTICS_STEPS, 1)]
        features = torch.cat([encoder(_pictures(batch)) for batch in batched(spread, 8, strict=False)])
    arguments = {"features": features.shape[1], "classes": len(videos.labels) + 1, "window": 1}
    probe = Probe(**arguments)
    set_statistics(probe, features)
    facts = {"backbone_from": start.preprocessing.weights, "videos": len(parts["train"]), "steps": steps}
    made_of = sorted({path.name for path, _, _ in [*train, *val]})
    task, seen = _Task(_Network(encoder, probe), train, val), (video.name for video in parts["train"])
    record, validation = run_training(task, recipe, options, out, run_record(recipe, facts, made_of), seen)

    tuned = _saved(encoder, preprocessing, out / UNFINISHED / "tuned")
    thresholds = best_thresholds(validation.truth, validation.scores)
    config = ModelConfig(
        "probe", arguments, list(videos.labels), thresholds, STEP_S, tuned.preprocessing.record, record
    )
    tuned.store_in(out)
    write_model(out, config, save(plain_weights(probe)))
    return config


def _saved(encoder: Encoder, preprocessing: Preprocessing, folder: Path) -> Backbone:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / CONFIG_FILE).write_text(json.dumps(preprocessing.arguments), encoding="utf-8")
    encoder.save(folder)
    return Backbone(replace(preprocessing, weights=weights_name(folder)), folder)


def _sample(
    preprocessing: Preprocessing,
    folder: Path,
    quota: int,
    part: Part,
    is_shared: bool,
    seed: int,
    video: LabelledVideo,
) -> list[Sample]:
    """Some of a video's labelled steps, decoded into a file. `is_shared` says that it serves both parts."""
    try:
        made_of = [preprocessing.record, video.stamp, video.path.stat().st_mtime_ns, quota, part, is_shared, seed]
        path = folder / f"{entry_name(video.name, [json.dumps(made_of)])}.npy"
        if not path.exists():
            with VideoReader(video.path) as reader:
                _decode(reader, video, preprocessing, path, partial(_choose, quota, part, is_shared, seed))
    except (RoadtellError, OSError) as error:
        logger.warning("%s; it is left out", error)
        return []
    return [(path, row, truth) for row, truth in enumerate(np.load(path.with_suffix(".labels.npy")))]


def _choose(quota: int, part: Part, is_shared: bool, seed: int, truth: Floats) -> Ints:
    """For training, up to half are manoeuvres."""
    usable = ~np.isnan(holding_out.truth_of_part(truth, part) if is_shared else truth).all(1)
    rows = np.random.default_rng(seed).permutation(np.flatnonzero(usable))
    if part == "train":
        rows = np.r_[rows[(truth[rows] == 1).any(1)][: quota // 2], rows[~(truth[rows] == 1).any(1)]]
    return np.sort(rows[:quota])


def _decode(
    reader: VideoReader, video: LabelledVideo, preprocessing: Preprocessing, path: Path, choose: partial[Ints]
) -> None:
    places = np.array([(snippet.step, snippet.frames[-1].index) for snippet in read_snippets(reader, preprocessing)])
    steps, last_pictures = places.reshape(-1, 2).astype(int).T
    truth = video.annotation().truth(steps, last_pictures, STEP_S)
    if not len(rows := choose(truth)):
        raise RoadtellError(f"{video.path}: it has no labelled step")
    shape, wanted = (len(rows), PICTURES_A_STEP, *preprocessing.size[::-1], 3), set(steps[rows].tolist())
    with atomic_path(path) as scratch, scratch.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "|u1", "fortran_order": False, "shape": shape})
        for snippet in read_snippets(reader, preprocessing):
            if snippet.step in wanted:
                file.write(np.stack(snippet.pictures).tobytes())
        np.save(path.with_suffix(".labels.npy"), truth[rows])


def _pictures(samples: Sequence[Sample]) -> Tensor:
    return torch.from_numpy(np.stack([np.array(np.load(path, "r")[row]) for path, row, _ in samples]))


def _truth(samples: Sequence[Sample]) -> Floats:
    return np.array([truth for _, _, truth in samples])
