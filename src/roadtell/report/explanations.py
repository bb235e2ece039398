"""An explanation as files: its figures, and the paper's picture of coloured boxes above a table."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from roadtell.events.types import CabinExplanation, Explanation
from roadtell.files import held_folder, write_json
from roadtell.report import wording
from roadtell.report.cabin_explanations import draw_cabin_explanation
from roadtell.report.charts import DPI, new_figure, save_figure
from roadtell.report.pictures import RANK_COLOURS, with_ranked_boxes
from roadtell.video.reader import pictures_at

FORMAT = 1
_PIXELS = 1280 * 720
_MAX_LABELS = 7
_WIDTH_PX, _MAX_HEIGHT_PX, _ROW_PX, _TITLE_PX, _MARGIN_PX = 1200, 880, 33, 36, 8


def write_explanation(folder: Path, explanation: Explanation | CabinExplanation) -> Path:
    """Writes a JSON file and a picture, named for what they explain. Returns the picture's path."""
    words = [
        Path(explanation.video).stem[:60],
        f"{explanation.time_s:.2f}s",
        explanation.label[:40],
        explanation.method,
    ]
    name = "-".join(wording.file_safe(word) for word in words)
    with held_folder(folder):
        write_json(folder / f"{name}.json", {"format": FORMAT, **asdict(explanation)})
        if isinstance(explanation, CabinExplanation):
            draw_cabin_explanation(explanation, folder / f"{name}.png")
        else:
            _draw(explanation, folder / f"{name}.png")
    return folder / f"{name}.png"


def table(explanation: Explanation) -> list[list[str]]:
    """A heading, the scores as they are, and for each vehicle its altered scores with how far they fell."""
    scores = explanation.scores
    kept = sorted(scores, key=lambda label: (label != explanation.label, -scores[label]))[:_MAX_LABELS]
    verb = "without" if explanation.method == "remove" else "only"
    rows = [["", *kept], ["as it is", *(f"{scores[label]:.2f}" for label in kept)]]
    for one in explanation.vehicles:
        cells = (
            f"{one.scores[label]:.2f} ({round(one.scores[label] - scores[label], 2) + 0.0:+.2f})" for label in kept
        )
        rows.append([f"{verb} {one.agent.kind} {one.agent.id}", *cells])
    return rows


def _draw(explanation: Explanation, path: Path) -> None:
    ((_, image),) = pictures_at(explanation.video, [explanation.time_s], _PIXELS)
    scale = min(_WIDTH_PX / image.shape[1], _MAX_HEIGHT_PX / image.shape[0])
    image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)
    agents = [one.agent for one in explanation.vehicles[: len(RANK_COLOURS)]]
    image = with_ranked_boxes(image, agents, image.shape[1] / explanation.width)
    rows = table(explanation)[: len(agents) + 2]
    # Placed by pixels, since Matplotlib takes half a second to lay out and rescale a picture.
    table_px = _ROW_PX * len(rows)
    width_px, height_px = _WIDTH_PX + 2 * _MARGIN_PX, table_px + image.shape[0] + 2 * _MARGIN_PX + _TITLE_PX
    figure = new_figure(width_px / DPI, height_px / DPI)
    figure.set_layout_engine(None)
    figure.figimage(image[..., ::-1], (width_px - image.shape[1]) // 2, table_px + 2 * _MARGIN_PX)
    moment = f"{Path(explanation.video).name} at {wording.clock(explanation.time_s, 1)}"
    title = f"{moment}, vehicles ranked by {explanation.label}".encode(errors="replace").decode()
    figure.suptitle(title, y=1 - _MARGIN_PX / height_px, parse_math=False)
    below: Any = figure.add_axes(
        (_MARGIN_PX / width_px, _MARGIN_PX / height_px, _WIDTH_PX / width_px, table_px / height_px)
    )
    drawn = below.table(rows, bbox=(0, 0, 1, 1), cellLoc="center", colWidths=[1.6] + [1] * (len(rows[0]) - 1))
    drawn.auto_set_font_size(False)
    for (row, column), cell in drawn.get_celld().items():
        cell.set(edgecolor="0.85")
        cell.set_text_props(parse_math=False, fontsize=9, fontweight="bold" if column == 1 or row == 0 else "normal")
        if column == 0 and row >= 2:
            cell.set(facecolor=np.array(RANK_COLOURS[row - 2][::-1]) / 255)
    below.set_axis_off()
    save_figure(figure, path)
