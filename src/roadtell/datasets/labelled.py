"""Videos with labels, whichever format they came in."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol, get_args

from roadtell.arguments import StrPath
from roadtell.arrays import Bools, Floats, Ints

Part = Literal["train", "val", "test"]
PARTS: tuple[Part, ...] = get_args(Part)
MAX_BOXES_PER_PICTURE = 256  # in any format, since some of the work on a picture grows with their square


@dataclass(frozen=True)
class LabelChoice:
    """Which of a data set's labels to use, and how to split it. None leaves the choice to its reader."""

    labels: tuple[str, ...] | None = None
    actors: tuple[str, ...] | None = None  # the classes of road user whose manoeuvres count
    split: str | None = None  # "drive", or the path of a JSON file that lists the videos of each part


def label_choice(labels: Sequence[str] | None, actors: Sequence[str] | None, split: StrPath | None) -> LabelChoice:
    """From a caller's arguments, where names may also be one string with commas."""

    def names(given: Sequence[str] | None) -> tuple[str, ...] | None:
        return None if given is None else tuple(given.split(",") if isinstance(given, str) else given)

    return LabelChoice(
        names(labels),
        names(actors),
        None if split is None else "drive" if split == "drive" else str(Path(split).resolve()),
    )


@dataclass(frozen=True)
class VehicleLabels:
    """One row for each vehicle and picture, by picture. The ego has rows too, of kind EGO."""

    pictures: Ints  # the picture's number in the video, from 0
    ids: Ints  # never negative, and never twice in one picture
    kinds: Ints  # index into KINDS
    xyxy: Floats  # as fractions of the picture's width and height
    labels: Bools | Floats  # (rows, labels), NaN if unknown, whether or not the vehicle is one of the chosen actors
    known: Bools  # for each picture from 0 on: whether it was labelled at all


class Annotation(Protocol):
    """The labels of one video."""

    @property
    def problems(self) -> Counter[str]:
        """How often each fault was met, by a plural phrase such as "empty frame files"."""

    @property
    def vehicles(self) -> VehicleLabels | None: ...

    def truth(self, steps: Ints, last_pictures: Ints, step_s: float) -> Floats:
        """(steps, labels) of 1, 0, or NaN where it is not known.

        `steps` are in order. Step k covers k * step_s to (k + 1) * step_s, and `last_pictures` has its last picture.
        """


@dataclass(frozen=True)
class LabelledVideo:
    name: str  # unique in its set whatever the letter case, and safe as a file name
    path: Path
    part: Part
    # Reading labels can be slow, so it waits until they are needed. It can be sent to another process.
    annotation: Callable[[], Annotation]
    stamp: str  # changes whenever `annotation` would give something else


@dataclass(frozen=True)
class LabelledVideos:
    kind: Literal["meteor", "cvat", "intervals", "unlabelled"]
    labels: tuple[str, ...]  # without Background
    videos: list[LabelledVideo]
    actor_kinds: tuple[int, ...] | None = None  # indexes into KINDS; None when anyone's manoeuvre counts
    problems: Counter[str] = field(default_factory=Counter)  # of the set as a whole

    @property
    def has_tracks(self) -> bool:
        return self.kind in ("meteor", "cvat")
