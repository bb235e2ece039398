"""What the encoder sees of labelled clips: a few pictures of each, cropped to the driver."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from tqdm import tqdm

from roadtell.analysis.cabin_monitor import load_seats
from roadtell.arrays import Floats, Image
from roadtell.cabin.encoder import Scorer
from roadtell.cabin.framing import Framing
from roadtell.cabin.loading import PictureModel
from roadtell.cabin.seats import cut
from roadtell.training.cabin.footage import Footage

# Only says how large to keep the pictures, and that each second of a clip gives one.
PICTURES = Framing([640, 360], 1.0, True, 1, 1.0)
MAX_SCORED_A_CLIP = 8


def pictures_of(footage: Footage, count: int) -> Iterator[Image]:
    """Evenly spread, and not yet cropped."""
    length_s = footage.duration_s / count
    return (footage.pictures(number * length_s, length_s)[0] for number in range(count))


def clip_scores(model: PictureModel, footage: Sequence[Footage], title: str) -> list[Floats]:
    """A row for each picture of each clip. One person's clips are one drive, in the order that the data has them."""
    model.prepare()
    seats = load_seats(model.encoder)
    scorers: dict[str, Scorer] = defaultdict(model.scorer)
    scores = []
    for one in tqdm(footage, title, leave=False, disable=None):
        score = scorers[one.clip.person or (str(one.clip.path.parent) if one.clip.is_image else one.clip.name)]
        pictures = pictures_of(one, min(one.windows, MAX_SCORED_A_CLIP))
        scores.append(np.array([score(model.encoder.of_driver(cut(each, seats.crop(each)))) for each in pictures]))
    return scores
