"""Pictures of a training run and of an evaluation."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import precision_recall_curve

from roadtell.arrays import Floats
from roadtell.report.charts import new_figure, save_figure
from roadtell.training.metrics import Epoch, known_columns

_COLUMNS = 4


def save_curves(path: Path, epochs: Sequence[Epoch], best_epoch: int, merit_name: str) -> None:
    figure = new_figure(10, 3)
    titles = "Training loss", "Validation cross-entropy", f"Validation {merit_name}"
    for axes, title, values in zip(figure.subplots(1, 3), titles, zip(*epochs, strict=True), strict=True):
        axes.plot(range(1, len(epochs) + 1), values, "o-", markersize=3)
        axes.axvline(best_epoch, color="grey", linestyle=":", label="kept")
        axes.set(title=title, xlabel="epoch")
        axes.xaxis.get_major_locator().set_params(integer=True, min_n_ticks=1)
    axes.legend()
    save_figure(figure, path)


def save_precision_recall(path: Path, labels: Sequence[str], models: Mapping[str, tuple[Floats, Floats]]) -> None:
    """`models` has each one's truth and scores."""
    columns, rows = min(len(labels), _COLUMNS), -(-len(labels) // _COLUMNS)
    figure = new_figure(max(3.2 * columns, 6), 3 * rows + 0.5)
    panels = [figure.add_subplot(rows, columns, place + 1) for place in range(len(labels))]
    lines = {}
    for number, (name, (truth, scores)) in enumerate(models.items()):
        for axes, label, (on, values) in zip(panels, labels, known_columns(truth, scores), strict=True):
            axes.set(xlabel="recall", ylabel="precision", xlim=(0, 1), ylim=(0, 1.02))
            axes.set_title(label if on.any() else f"{label}: never occurs", parse_math=False)
            if on.any():
                precision, recall, _ = precision_recall_curve(on, values, drop_intermediate=True)
                lines["chance"] = axes.axhline(on.mean(), color="grey", linestyle=":")
                (lines[name],) = axes.plot(recall, precision, drawstyle="steps-post", color=f"C{number}", linewidth=1.2)
    legend = figure.legend(lines.values(), lines, loc="outside lower center", ncols=min(max(len(lines), 1), 5))
    for text in legend.get_texts():
        text.set_parse_math(False)
    save_figure(figure, path)


def save_confusions(path: Path, models: Mapping[str, Mapping[str, Any]]) -> None:
    """A matrix for each model and label, shaded by its share of the row."""
    count = len(next(iter(models.values()))["labels"])
    columns, rows = min(count, 2 * _COLUMNS), -(-count // (2 * _COLUMNS))
    figure = new_figure(max(2.4 * columns, 4), 2.5 * rows * len(models))
    for band, (name, result) in zip(figure.subfigures(len(models), squeeze=False).flat, models.items(), strict=True):
        band.suptitle(name, parse_math=False, fontweight="bold")
        for place, (label, row) in enumerate(result["labels"].items(), 1):
            axes, counts = band.add_subplot(rows, columns, place), np.array(row["confusion"])
            shares = counts / np.maximum(counts.sum(1, keepdims=True), 1)
            axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
            for (y, x), number in np.ndenumerate(counts):
                axes.text(
                    x, y, f"{number:,}", ha="center", va="center", color="white" if shares[y, x] > 0.6 else "black"
                )
            axes.set(xticks=[0, 1], yticks=[0, 1], xticklabels=["no", "yes"], yticklabels=["no", "yes"])
            axes.set(xlabel="predicted", ylabel="labelled")
            axes.set_title(label, parse_math=False, fontsize=10)
    save_figure(figure, path)
