"""Everything that decides what a step's features are. A model takes only features that were made its own way."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal, Self

from roadtell.errors import RoadtellError
from roadtell.road.picture import ANALYSIS_PIXELS
from roadtell.storage.typed import typed

PICTURES_A_STEP, PICTURE_RATE_HZ = 8, 30.0
STEP_S = PICTURES_A_STEP / PICTURE_RATE_HZ
COLOUR_PICTURES = (1, 4, 7)  # those of a step that `inflated` takes red, green and blue from
VERSION = 1  # raise when the same settings would give other features
OWN_WEIGHTS = "sha256:"  # weights named so travel with the features or the model, in this folder
BACKBONE_FOLDER = "backbone"
TRANSFORMERS = ("dinov2", "xclip")  # INT8 spoils the features of DINOv2, and makes it no faster
MIN_SIDE_PX, MAX_SIDE_PX, MAX_CELLS = 64, 1280, 64


@dataclass(frozen=True)
class Preprocessing:
    backbone: Literal["i3d", "inflated", "dinov2", "xclip"]
    weights: str  # a hub name, or OWN_WEIGHTS and a digest
    arguments: dict[str, Any]  # of I3D
    mean: list[float]  # of red, green and blue, from 0 to 255
    deviation: list[float]
    size: list[int]  # width and height; every picture is stretched to it, so nothing is cropped
    grid: list[int]  # columns and rows of the cells that the feature map is averaged in
    precision: Literal["int8", "float32"]
    version: int = VERSION

    def __post_init__(self) -> None:
        (width, height), (columns, rows) = self.size, self.grid
        if not (min(width, height) >= MIN_SIDE_PX and max(width, height) <= MAX_SIDE_PX):
            raise ValueError(f"each side of the size must be {MIN_SIDE_PX} to {MAX_SIDE_PX}, not {width}x{height}")
        if not (min(columns, rows) >= 1 and columns * rows <= MAX_CELLS):
            raise ValueError(f"the grid must have 1 to {MAX_CELLS} cells, not {columns}x{rows}")
        if not (len(self.mean) == len(self.deviation) == 3 and min(self.deviation) > 0):
            raise ValueError("mean and deviation must be of red, green and blue, and a deviation above 0")
        if self.precision not in ("int8", "float32"):
            raise ValueError(f"precision {self.precision!r} is not known; choose int8 or float32")
        if self.precision == "int8" and self.backbone in TRANSFORMERS:
            raise ValueError(f"{self.backbone} runs only in float32")
        if self.backbone not in ("i3d", "inflated", *TRANSFORMERS) or self.version != VERSION:
            raise ValueError(f"{self.backbone!r} at version {self.version} is not known; upgrade roadtell")

    @classmethod
    def stored(cls, record: dict[str, Any], folder: Path) -> Self:
        """From the record in a model's or features' folder."""
        if "streams" in record:
            raise RoadtellError(
                f"{folder}: its features ({', '.join(record['streams'])}) were made by another program, so roadtell "
                "cannot make them from video. To use a model on video, train it on features from `roadtell extract`"
            )
        try:
            return typed(cls, vars(cls(**record)))
        except (TypeError, ValueError) as error:
            raise RoadtellError(f"{folder}: its preprocessing cannot be followed ({error!s:.200})") from error

    @property
    def record(self) -> dict[str, Any]:
        return asdict(self)

    @property
    def decoded_pixels(self) -> int:
        """The area to decode at: that of the vehicle stages where it is enough, so that one pass serves both."""
        return max(ANALYSIS_PIXELS, self.size[0] * self.size[1])

    @property
    def seen_pictures(self) -> tuple[int, ...]:
        """Those of a step that the backbone looks at. The last is always one."""
        every = tuple(range(PICTURES_A_STEP))
        return {"inflated": COLOUR_PICTURES, "dinov2": every[-1:]}.get(self.backbone, every)

    @property
    def has_own_weights(self) -> bool:
        return self.weights.startswith(OWN_WEIGHTS)


def differences(first: dict[str, Any], second: dict[str, Any]) -> str:
    """Where two records differ, in words. Empty if nowhere."""
    if ("streams" in first) != ("streams" in second):
        return "only one of them comes from `roadtell extract`"
    # As JSON, since the order of an LSTR folder's streams matters too.
    pairs = {key: (json.dumps(first.get(key)), json.dumps(second.get(key))) for key in first | second}
    return "; ".join(f"{key} {one} against {other}" for key, (one, other) in pairs.items() if one != other)
