"""A cabin explanation as a picture: where the model looked, above the moments of its window."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np

from roadtell.arrays import Image
from roadtell.events.types import CabinExplanation
from roadtell.report import wording
from roadtell.report.charts import new_figure, save_figure
from roadtell.video.reader import pictures_at

_PIXELS, _WIDTH_IN, _MAX_LABELS = 960 * 540, 11.0, 6


def draw_cabin_explanation(explanation: CabinExplanation, path: Path) -> None:
    moments, (left, top, right, bottom) = explanation.moments, explanation.seen_xyxy
    times_s = [(moment.start_s + moment.end_s) / 2 for moment in moments]
    images = {time_s: image[..., ::-1] for time_s, image in pictures_at(explanation.video, times_s, _PIXELS)}
    drops, aspect = [moment.drop for moment in moments], explanation.height / explanation.width
    picture_in, strip_in = min(7 * aspect, 6), min(_WIDTH_IN / max(len(moments), 6) * aspect, 2)
    heights_in = [picture_in + 0.7, strip_in + 1.7][: min(len(moments), 2)]  # one picture has no moments to compare
    figure = new_figure(_WIDTH_IN, sum(heights_in))
    above, *below = figure.subfigures(len(heights_in), squeeze=False, height_ratios=heights_in).flat

    picture, ranking = above.subplots(1, 2, width_ratios=[3, 1])
    picture.imshow(images[times_s[int(np.argmax(drops))]], extent=(0, explanation.width, explanation.height, 0))
    cells = np.maximum(explanation.cells, 0)
    heat = cv2.resize(cells / max(cells.max(), 1e-3), (180, 180), interpolation=cv2.INTER_LINEAR)
    picture.imshow(heat, "autumn", alpha=0.65 * heat, vmin=0, vmax=1, extent=(left, right, bottom, top))
    picture.plot([left, right, right, left, left], [top, top, bottom, bottom, top], "w--", linewidth=1)
    picture.set(xlim=(0, explanation.width), ylim=(explanation.height, 0), xticks=[], yticks=[])
    title = f"{Path(explanation.video).name} at {wording.clock(explanation.time_s, 1)}: {explanation.label}"
    picture.set_title(title.encode(errors="replace").decode(), parse_math=False)
    picture.set_xlabel(f"Hiding the brightest part lowers the log-odds by {cells.max():.1f}")

    labels = sorted(explanation.scores, key=lambda label: (label != explanation.label, -explanation.scores[label]))
    labels = labels[:_MAX_LABELS][::-1]
    colours = ["C1" if label == explanation.label else "0.7" for label in labels]
    ranking.barh(range(len(labels)), [explanation.scores[label] for label in labels], color=colours)
    ranking.set_yticks(range(len(labels)), [label[:28] for label in labels], parse_math=False)
    ranking.set(xlim=(0, 1), xlabel="score")
    if below:
        _draw_moments(below[0], [(time_s, images[time_s]) for time_s in times_s], drops, strip_in)
    save_figure(figure, path)


def _draw_moments(figure: Any, pictures: list[tuple[float, Image]], drops: list[float], strip_in: float) -> None:
    panels = figure.subplots(2, len(drops), squeeze=False, sharey="row", height_ratios=[strip_in, 1])
    for thumbnail, bar, (time_s, image), drop in zip(*panels, pictures, drops, strict=True):
        thumbnail.imshow(image)
        thumbnail.set_axis_off()
        bar.bar([wording.clock(time_s, 1)], [drop], color="C1")
        bar.spines[["top", "right"]].set_visible(False)
    figure.supxlabel("The fall in log-odds when that part is hidden at one moment only", fontsize=10)
