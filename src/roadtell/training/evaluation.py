"""Measures models on the test part of any data, all on the same steps."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast, get_args

from roadtell.analysis.scenes import Traffic
from roadtell.arguments import StrPath, as_text, check_choice, refuse_options
from roadtell.datasets.labelled import PARTS, LabelChoice, Part, label_choice
from roadtell.files import held_folder, write_json
from roadtell.road.behaviour.models import RoadModel, VehicleModel, load_model, road_model_folder
from roadtell.runtime.device import DEVICES, choose_device
from roadtell.runtime.model_folder import read_config
from roadtell.simulation.folder import drive_files
from roadtell.training import bootstrap, published
from roadtell.training.cabin.evaluation import CabinRun, cabin_folders
from roadtell.training.cost import cost as model_cost
from roadtell.training.data import Data, warn_of_leaks
from roadtell.training.figures import figures, plain, pooled
from roadtell.training.plots import save_confusions, save_precision_recall
from roadtell.training.scoring_runs import Scored, VideoRun, score_drives, thresholds_of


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
    split: StrPath | int | None = None,
    view: str | None = None,
    label_map: StrPath | None = None,
    compiled: bool = False,
    cost: bool | None = None,
) -> dict[str, Any]:
    """A model's figures, as `roadtell evaluate --json` prints them.

    Args:
        model: `agents`, `rules`, a model folder, or a folder with a model for each of Drive&Act's splits.
        data: Labelled data, of any kind that `train` takes for the model's camera.
        against: Other models to score on the same steps. Their figures and differences go under `against`.
        out: A folder for figures.json, and pictures of the figures.
        part: The part of the data to score.
        boxes: For models that score vehicles in videos: `detected`, the default, or `labelled` in METEOR or CVAT.
        traffic: For those too, the side of the road that traffic keeps to.
        device: Where whole-frame and cabin models run.
        labels: Which of the data's labels to use.
        actors: For METEOR and CVAT, whose manoeuvres count.
        split: As for `train`. On Drive&Act the default is the model's own.
        view: For Drive&Act and DMD, the camera. The default is the model's own.
        label_map: For a cabin model on other data: a CSV of data_label,model_label, or `common`.
        compiled: Score a cabin model in the form that `analyze` runs, and not in torch.
        cost: Whether to add parameters, multiply-adds and latency. The default is to do so for cabin models.
    """
    check_choice("part", part, PARTS)
    check_choice("boxes", boxes or "detected", ("detected", "labelled"))
    check_choice("traffic", traffic or "auto", get_args(Traffic))
    check_choice("device", device, DEVICES)
    names = [cast(str, as_text(name)) for name in (model, *([against] if isinstance(against, str | Path) else against))]
    split = None if split is None else str(split)
    source = Data(Path(data), label_choice(labels, actors, split))
    if names[0] not in ("agents", "rules") and cabin_folders(names[0]):
        refuse_options("a cabin model", boxes=boxes, traffic=traffic, actors=actors)
        run = CabinRun(source.path, part, source.choice.labels, split, view, as_text(label_map), device, compiled)
        return run.compare(list(dict.fromkeys(names)), cost is not False, None if out is None else Path(out))
    models = {name: load_model(name, choose_device(device)) for name in names}
    refuse_options("a road model", view=view, label_map=label_map, compiled=compiled)
    vehicle_models = {name: one for name, one in models.items() if isinstance(one, VehicleModel)}
    if vehicle_models == models and source.has_drives and source.choice == LabelChoice() and not (boxes or traffic):
        scored = score_drives(vehicle_models, drive_files(source.path, part))
    else:
        scored = VideoRun(models, source, part, boxes == "labelled", traffic or "auto", device).scored()
    folders = {name: road_model_folder(name) for name in names if name != "rules"}
    for name, folder in folders.items() if part != "train" else ():
        warn_of_leaks(name, read_config(folder), scored.video_names, "videos")
    result = compare(models, scored)
    for name, folder in folders.items() if cost else ():
        (result if name == names[0] else result["against"][name])["cost"] = model_cost(folder)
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


def _save(out: Path, result: dict[str, Any], scored: Scored) -> None:
    with held_folder(out):
        write_json(out / "figures.json", result)
        curves = {name: pooled(videos) for name, videos in scored.by_model.items()}
        save_precision_recall(out / "precision_recall.png", scored.labels, curves)
        save_confusions(out / "confusion.png", {result["model"]: result, **result.get("against", {})})
