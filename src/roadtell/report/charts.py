"""Matplotlib figures that need no display and leave no global state."""

import warnings
from pathlib import Path
from typing import TYPE_CHECKING

from roadtell.files import atomic_path

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def new_figure(width_in: float, height_in: float) -> Figure:
    from matplotlib.figure import Figure  # half a second that most commands can do without

    return Figure((width_in, height_in), dpi=110, layout="constrained")


def save_figure(figure: Figure, path: Path) -> None:
    with atomic_path(path, keeps_suffix=True) as scratch, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a label in another script is drawn as boxes
        figure.savefig(scratch, pil_kwargs={"compress_level": 1})
