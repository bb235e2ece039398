"""A model's figures, from its scores and the labels of the test videos."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support, roc_auc_score

from roadtell.arrays import Bools, Floats
from roadtell.training import bootstrap
from roadtell.training.losses import with_background
from roadtell.training.metrics import (
    EventTally,
    ScoredVideo,
    average_precisions,
    calibrated_ap,
    known_columns,
    mean_of_known,
)

_WEIGHTED = ("precision", "recall", "f1", "roc_auc")


def figures(
    videos: Sequence[ScoredVideo], labels: Sequence[str], thresholds: Sequence[float], in_mean: Sequence[int]
) -> tuple[dict[str, Any], Floats]:
    """As JSON, and the mean AP of each bootstrap resample. `in_mean` lists the columns that the means are over."""
    truth, scores = pooled(videos)
    resampled = bootstrap.resampled_aps(videos, bootstrap.draws(len(videos)))
    hours, aps = np.sum([video.hours for video in videos], axis=0), average_precisions(truth, scores)
    tallies = [sum(column, EventTally()) for column in zip(*(video.tallies for video in videos), strict=True)]
    rows = [
        {
            "ap": aps[column],
            "ap_interval": bootstrap.interval(resampled[:, column], len(videos)),
            "chance_ap": on.mean() if len(on) else math.nan,
            "calibrated_ap": calibrated_ap(on, values),
            **_decisions(on, values, thresholds[column]),
            **_events(tallies[column], hours[column]),
        }
        for column, (on, values) in enumerate(known_columns(truth, scores))
    ]
    present = [rows[column] for column in in_mean if rows[column]["positives"]]
    means, everything = bootstrap.mean_by_resample(resampled[:, in_mean]), sum(tallies, EventTally())
    summary = {
        "videos": len(videos),
        "hours": hours.max(),
        "steps": len(truth),
        "scored_steps": int((~np.isnan(truth)).any(1).sum()),
        "mean_ap": mean_of_known(row["ap"] for row in present),
        "mean_ap_interval": bootstrap.interval(means, len(videos)),
        "chance_mean_ap": mean_of_known(row["chance_ap"] for row in present),
        "mean_calibrated_ap": mean_of_known(row["calibrated_ap"] for row in present),
        "weighted": _weighted(rows),
        "event_f1": everything.f_score(),
        "false_per_hour": sum(np.nan_to_num(row["false_per_hour"]) for row in rows),
        "median_delay_s": _median(everything.delays_s),
        "labels": dict(zip(labels, rows, strict=True)),
    }
    if videos[0].background is None:
        right_targets = [right for video in videos for right in video.right_targets]
        summary |= {"vehicle_steps": len(truth), "target_accuracy": mean_of_known(right_targets)}
    else:
        background = np.concatenate([video.background for video in videos if video.background is not None])
        summary["as_in_the_paper"] = _as_in_the_paper(with_background(truth), np.c_[background, scores], labels)
    return plain(summary), means


def pooled(videos: Sequence[ScoredVideo]) -> tuple[Floats, Floats]:
    return np.concatenate([video.truth for video in videos]), np.concatenate([video.scores for video in videos])


def plain(value: Any) -> Any:
    """Fit for JSON: three places, and None for what cannot be told."""
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, float | np.floating):
        return None if math.isnan(value) else round(float(value), 3) + 0.0
    return value


def _decisions(on: Bools, scores: Floats, threshold: float) -> dict[str, Any]:
    precision = recall = f1 = math.nan
    decided = scores >= threshold
    if on.any():
        precision, recall, f1, _ = precision_recall_fscore_support(on, decided, average="binary", zero_division=0)
    return {
        "positives": int(on.sum()),
        "threshold": threshold,
        "precision": precision,
        "recall": recall,
        "f1": f1,
        "roc_auc": roc_auc_score(on, scores) if on.any() and not on.all() else math.nan,
        "confusion": confusion_matrix(on, decided, labels=[False, True]).tolist() if len(on) else [[0, 0], [0, 0]],
    }


def _events(tally: EventTally, hours: float) -> dict[str, Any]:
    return {
        "events": len(tally.delays_s) + tally.missed,
        "found": len(tally.delays_s),
        "false": tally.false,
        "event_f1": tally.f_score(),
        "false_per_hour": tally.false / hours if hours else math.nan,
        "median_delay_s": _median(tally.delays_s),
    }


def _weighted(rows: Sequence[dict[str, Any]], names: Sequence[str] = _WEIGHTED) -> dict[str, float]:
    """By each label's number of positive steps."""
    means = {}
    for name in names:
        pairs = [(row[name], row["positives"]) for row in rows if row["positives"] and not math.isnan(row[name])]
        means[name] = sum(value * count for value, count in pairs) / sum(n for _, n in pairs) if pairs else math.nan
    return means


def _as_in_the_paper(truth: Floats, scores: Floats, labels: Sequence[str]) -> dict[str, Any]:
    """With Background as a class, a threshold of 0.5, and an AUC of the decisions, which is balanced accuracy."""
    columns = zip(known_columns(truth, scores), average_precisions(truth, scores), strict=True)
    rows = [{"ap": ap, **_decisions(on, (values >= 0.5).astype(float), 0.5)} for (on, values), ap in columns]
    by_label = ({name: row[name] for name in ("f1", "recall", "precision", "ap")} for row in rows)
    return {
        **_weighted(rows),
        "mean_ap": mean_of_known(row["ap"] for row in rows),
        "labels": dict(zip(["background", *labels], by_label, strict=True)),
    }


def _median(values: Sequence[float]) -> float:
    return float(np.median(values)) if values else math.nan
