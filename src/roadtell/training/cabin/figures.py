"""How often a classifier is right, overall and for each class."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from roadtell.arrays import Floats, Ints
from roadtell.errors import RoadtellError
from roadtell.training import bootstrap

_ACCURACIES = ("mean_class_accuracy", "top1_accuracy", "window_mean_class_accuracy")


def mean_class_accuracy(truth: Ints, predicted: Ints) -> float:
    """Over the classes that occur."""
    counts = np.bincount(truth)
    return float((np.bincount(truth, truth == predicted)[counts > 0] / counts[counts > 0]).mean())


def class_figures(
    labels: Sequence[str], truth: Ints, windows: Ints, scores: Floats, groups: Sequence[str]
) -> tuple[dict[str, Any], Floats]:
    """For clips, each judged by the mean scores of its `windows`, and the mean per-class accuracy of each resample.

    Whole `groups` are resampled, since one person's clips are alike.
    """
    predicted = np.add.reduceat(scores, np.cumsum(windows) - windows).argmax(1)
    confusion = np.zeros((len(labels), len(labels)), int)
    np.add.at(confusion, (truth, predicted), 1)
    names, owners = np.unique(groups, return_inverse=True)
    hits, counts = np.zeros((2, len(names), len(labels)))
    np.add.at(hits, (owners, truth), truth == predicted)
    np.add.at(counts, (owners, truth), 1)
    draws = bootstrap.draws(len(names))
    with np.errstate(invalid="ignore"):
        resampled = bootstrap.mean_by_resample(draws @ hits / (draws @ counts))
    return {
        "mean_class_accuracy": round(mean_class_accuracy(truth, predicted), 4),
        "mean_class_accuracy_interval": bootstrap.interval(resampled, len(names)),
        "chance_mean_class_accuracy": round(1 / len(labels), 4),
        "top1_accuracy": round(float((truth == predicted).mean()), 4),
        "window_mean_class_accuracy": round(mean_class_accuracy(np.repeat(truth, windows), scores.argmax(1)), 4),
        "clips": len(truth),
        "windows": len(scores),
        "groups": len(names),
        **_by_class(labels, confusion),
    }, resampled


def mean_over_splits(results: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """Accuracies are averaged, as in the paper. Counts, and the figures of each class, are of all splits together."""
    if any(list(one["labels"]) != list(results[0]["labels"]) for one in results):
        raise RoadtellError("the models of the splits have different labels; train them again with --split all")
    confusion = np.sum([one["confusion"] for one in results], 0)
    return {
        **results[0],
        **{key: round(float(np.mean([one[key] for one in results])), 4) for key in _ACCURACIES},
        **{key: sum(one[key] for one in results) for key in ("clips", "windows", "groups")},
        **_by_class(list(results[0]["labels"]), confusion),
        "split": "all",
        "mean_class_accuracy_interval": None,
        "left_out": dict(sum((Counter(one["left_out"]) for one in results), Counter())),
        "splits": {one["split"]: one for one in results},
    }


def _by_class(labels: Sequence[str], confusion: Ints) -> dict[str, Any]:
    def share(part: int, whole: int) -> float | None:
        return round(float(part / whole), 4) if whole else None

    counts = zip(labels, confusion.diagonal(), confusion.sum(1), confusion.sum(0), strict=True)
    return {
        "labels": {
            label: {"clips": int(labelled), "accuracy": share(hits, labelled), "precision": share(hits, predicted)}
            for label, hits, labelled, predicted in counts
        },
        "confusion": confusion.tolist(),
    }
