"""Encodes the phrases that come with roadtell, which spares a first run most of a minute. Run by `make phrases`."""

from collections.abc import Sequence

import numpy as np

from roadtell.assets import SHIPPED_PHRASES
from roadtell.cabin.activities import read_activities
from roadtell.cabin.encoder import PLAIN, Encoder, phrase_key
from roadtell.cabin.places import phrase_tables
from roadtell.files import atomic_path


def wanted() -> list[tuple[list[str], Sequence[str]]]:
    """Each set of phrases with its templates."""
    activities = read_activities(())
    of_looks = {phrase for look in activities.shipped for phrase in (*look.like, *look.unlike)}
    of_places = {phrase for table in phrase_tables().values() for own in table.values() for phrase in own}
    return [(sorted(of_looks), activities.templates), (sorted(of_places), PLAIN)]


def main() -> None:
    points = {
        phrase_key(phrase, templates): point
        for phrases, templates in wanted()
        for phrase, point in Encoder().encode_phrases(phrases, templates).items()
    }
    with atomic_path(SHIPPED_PHRASES, keeps_suffix=True) as scratch:
        np.savez_compressed(scratch, keys=np.array([*points]), points=np.array([*points.values()]))


if __name__ == "__main__":
    main()
