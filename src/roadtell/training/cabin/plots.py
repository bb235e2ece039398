"""Pictures of a cabin model's evaluation."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from roadtell.report.charts import new_figure, save_figure

_MAX_NUMBERED_CLASSES, _MAX_NAME_CHARACTERS = 40, 42


def save_class_bars(path: Path, models: Mapping[str, Mapping[str, Any]]) -> None:
    """Classes in order of the first model's accuracy."""
    rows = {label: row for label, row in next(iter(models.values()))["labels"].items() if row["clips"]}
    labels = sorted(rows, key=lambda label: rows[label]["accuracy"])
    figure = new_figure(8, 1.3 + len(labels) * (0.12 + 0.14 * len(models)))
    axes = figure.subplots()
    bars: dict[str, Any] = {}
    for number, (name, result) in enumerate(models.items()):
        values = [result["labels"].get(label, {}).get("accuracy") or 0 for label in labels]
        places = np.arange(len(labels)) + 0.4 - 0.8 * (number + 0.5) / len(models)
        bars[f"{name}: mean {result['mean_class_accuracy']:.3f}"] = axes.barh(places, values, 0.8 / len(models))
        axes.axvline(result["mean_class_accuracy"], color=f"C{number}", linestyle=":")
    names = [f"{label[:_MAX_NAME_CHARACTERS]} ({rows[label]['clips']})" for label in labels]
    axes.set_yticks(range(len(labels)), names, parse_math=False, fontsize=9)
    axes.set(xlim=(0, 1), ylim=(-0.6, len(labels) - 0.4), xlabel="accuracy", ylabel="class (clips)")
    for text in figure.legend(bars.values(), bars, loc="outside upper center").get_texts():
        text.set_parse_math(False)
    save_figure(figure, path)


def save_confusion(path: Path, name: str, result: Mapping[str, Any]) -> None:
    """Numbers of clips, shaded by their share of the row."""
    labels, counts = [label[:_MAX_NAME_CHARACTERS] for label in result["labels"]], np.array(result["confusion"])
    shares = counts / np.maximum(counts.sum(1, keepdims=True), 1)
    side_in = min(2.5 + 0.06 * max(map(len, labels)) + 0.3 * len(labels), 30)
    figure = new_figure(side_in, side_in)
    axes = figure.subplots()
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for row, column in np.argwhere(counts) if len(labels) <= _MAX_NUMBERED_CLASSES else ():
        colour = "white" if shares[row, column] > 0.6 else "black"
        axes.text(column, row, counts[row, column], ha="center", va="center", color=colour, fontsize=8)
    axes.set_xticks(range(len(labels)), labels, parse_math=False, fontsize=8, rotation=90)
    axes.set_yticks(range(len(labels)), labels, parse_math=False, fontsize=8)
    axes.set(xlabel="predicted", ylabel="labelled")
    axes.set_title(name, parse_math=False)
    save_figure(figure, path)
