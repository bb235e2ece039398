"""An explanation as files: its figures, and the paper's picture of coloured boxes above a table."""

from dataclasses import asdict
from pathlib import Path

import cv2
import numpy as np

from roadtell.arrays import Image
from roadtell.events.types import CabinExplanation, Explanation
from roadtell.files import atomic_path, held_folder, write_json
from roadtell.report import wording
from roadtell.report.cabin_explanations import draw_cabin_explanation
from roadtell.report.pictures import RANK_COLOURS, with_ranked_boxes
from roadtell.video.reader import pictures_at

FORMAT = 1
_PIXELS = 1280 * 720
_MAX_LABELS = 7
_WIDTH_PX, _MAX_HEIGHT_PX, _ROW_PX, _TEXT_PX = 1200, 880, 33, 15
_WHITE, _RULE = (255, 255, 255), (217, 217, 217)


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
    moment = f"{Path(explanation.video).name} at {wording.clock(explanation.time_s, 1)}"
    spare_px = _WIDTH_PX - image.shape[1]
    # Drawn with OpenCV, since Matplotlib takes a second to load and lay out what is only a picture and a table.
    strips = [
        _cell(f"{moment}, vehicles ranked by {explanation.label}", _WIDTH_PX, _WHITE, is_bold=True),
        cv2.copyMakeBorder(image, 0, 0, spare_px // 2, spare_px - spare_px // 2, cv2.BORDER_CONSTANT, value=_WHITE),
        *(_row(cells, number) for number, cells in enumerate(rows)),
    ]
    with atomic_path(path) as scratch:
        scratch.write_bytes(cv2.imencode(".png", np.vstack(strips))[1].tobytes())


def _row(cells: list[str], number: int) -> Image:
    """After the heading and the scores as they are, each has its vehicle's colour."""
    width_px = int(_WIDTH_PX / (len(cells) + 0.6))
    colour = RANK_COLOURS[number - 2] if number >= 2 else _WHITE
    name = _cell(cells[0], _WIDTH_PX - width_px * (len(cells) - 1), colour, is_bold=False)
    scores = (_cell(text, width_px, _WHITE, number == 0 or at == 0) for at, text in enumerate(cells[1:]))
    return np.hstack([name, *scores])


def _cell(text: str, width_px: int, colour: tuple[int, int, int], is_bold: bool) -> Image:
    cell, font = np.full((_ROW_PX, width_px, 3), colour, np.uint8), cv2.FontFace("sans")
    text, weight = text.encode(errors="replace").decode(), 600 if is_bold else 400
    text_px = cv2.getTextSize((0, 0), text, (0, 0), font, _TEXT_PX, weight)[2]
    cv2.putText(cell, text, (max((width_px - text_px) // 2, 2), _ROW_PX * 2 // 3), (0, 0, 0), font, _TEXT_PX, weight)
    return cv2.rectangle(cell, (0, 0), (width_px, _ROW_PX), _RULE)
