"""Measures road models on the test part of any data, all on the same steps."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast, get_args

from roadtell.analysis.scenes import Traffic
from roadtell.arguments import StrPath, as_text, check_choice
from roadtell.datasets.labelled import PARTS, LabelChoice, Part, label_choice
from roadtell.files import held_folder, write_json
from roadtell.road.behaviour.models import RoadModel, VehicleModel, load_model, road_model_folder
from roadtell.runtime.model_folder import read_config
from roadtell.simulation.folder import drive_files
from roadtell.training import bootstrap, published
from roadtell.training.data import Data, name_digest
from roadtell.training.figures import figures, plain, pooled
from roadtell.training.plots import save_confusions, save_precision_recall
from roadtell.training.scoring_runs import Scored, VideoRun, score_drives, thresholds_of

logger = logging.getLogger(__name__)


def evaluate(
    model: StrPath,
    data: StrPath,
    *,
    against: Sequence[StrPath] = (),
    out: StrPath | None = None,
    part: Part = "test",
    boxes: str | None = None,
    traffic: Traffic | None = None,
    device: str = "auto",
    labels: Sequence[str] | None = None,
    actors: Sequence[str] | None = None,
    split: StrPath | None = None,
) -> dict[str, Any]:
    """A road model's figures, as `roadtell evaluate --json` prints them.

    Args:
        model: `agents`, `rules` or a model folder.
        data: Features, METEOR, a CSV of intervals, or simulated drives.
        against: Other models to score on the same steps. Their figures and differences go under `against`.
        out: A folder for figures.json, and pictures of precision against recall and of the confusion matrices.
        part: The part of the data to score.
        boxes: For models that score vehicles in videos: `detected`, which is the default, or METEOR's `labelled`.
        traffic: For those too, the side of the road that traffic keeps to.
        device: Where whole-frame models run.
        labels: Which of the data's labels to use.
        actors: For METEOR, whose manoeuvres count.
        split: `drive`, or a JSON file that lists the videos of each part.
    """
    check_choice("part", part, PARTS)
    check_choice("boxes", boxes or "detected", ("detected", "labelled"))
    check_choice("traffic", traffic or "auto", get_args(Traffic))
    check_choice("device", device, ("auto", "cpu", "cuda"))
    names = [cast(str, as_text(name)) for name in (model, *([against] if isinstance(against, str | Path) else against))]
    models = {name: load_model(name) for name in names}
    source = Data(Path(data), label_choice(labels, actors, split))
    vehicle_models = {name: one for name, one in models.items() if isinstance(one, VehicleModel)}
    if vehicle_models == models and source.has_drives and source.choice == LabelChoice() and not (boxes or traffic):
        scored = score_drives(vehicle_models, drive_files(source.path, part))
    else:
        scored = VideoRun(models, source, part, boxes == "labelled", traffic or "auto", device).scored()
    if part != "train":
        _warn_of_leaks(names, scored.video_names)
    result = compare(models, scored)
    if out is not None:
        _save(Path(out), result, scored)
    return result


def compare(models: dict[str, RoadModel], scored: Scored) -> dict[str, Any]:
    """The first model's figures, with the others' and their paired differences from it."""
    results = {
        name: figures(scored.by_model[name], scored.labels, thresholds_of(model, scored.labels), scored.in_mean)
        for name, model in models.items()
    }
    (first, (result, resampled)), *others = results.items()
    result = {"model": first, **result}
    for name, (other, other_resampled) in others:
        lead = None if result["mean_ap"] is None else plain(other["mean_ap"] - result["mean_ap"])
        spread = bootstrap.interval(other_resampled - resampled, result["videos"])
        result.setdefault("against", {})[name] = other | {"difference": lead, "difference_interval": spread}
    return result | ({"published": published.FIGURES} if scored.is_meteor else {})


def _warn_of_leaks(models: Sequence[str], videos: Sequence[str]) -> None:
    for name in (name for name in models if name != "rules"):
        seen = set(str(read_config(road_model_folder(name)).training.get("seen", "")).split())
        if leaked := [video for video in videos if name_digest(video) in seen]:
            logger.warning(
                "%s was trained on videos with the names of %d of these %d, such as %s. If they are the same videos, "
                "its figures are too good: use the split that it was trained with",
                *(name, len(leaked), len(videos), leaked[0]),
            )


def _save(out: Path, result: dict[str, Any], scored: Scored) -> None:
    with held_folder(out):
        write_json(out / "figures.json", result)
        curves = {name: pooled(videos) for name, videos in scored.by_model.items()}
        save_precision_recall(out / "precision_recall.png", scored.labels, curves)
        save_confusions(out / "confusion.png", {result["model"]: result, **result.get("against", {})})
