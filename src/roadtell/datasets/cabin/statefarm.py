"""State Farm's distracted drivers (Kaggle, 2016): images in class folders, and a list of who is in each."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from roadtell.datasets.cabin.clips import IMAGE_SUFFIXES, Clip, ClipSet
from roadtell.datasets.cabin.people import person_in
from roadtell.datasets.names import word_key
from roadtell.datasets.tables import named_rows, row_error
from roadtell.errors import RoadtellError

LIST_FILE = "driver_imgs_list.csv"


def read_statefarm(table: Path, files: Sequence[Path]) -> ClipSet:
    images = {
        (path.parent.name.casefold(), path.name.casefold()): path
        for path in files
        if path.suffix.lower() in IMAGE_SUFFIXES
    }
    listed = {}
    for line, (person, label, image) in named_rows(table, ("subject", "classname", "img")):
        if not (word_key(person) and label and image):
            raise row_error(table, line, "subject, classname and img must all be given")
        listed[label.casefold(), image.casefold()] = person_in(person) or word_key(person)
    clips = [Clip(images[key], "/".join(key), key[0], person=person) for key, person in listed.items() if key in images]
    if not clips:
        raise RoadtellError(
            f"{table}: none of its images is below {table.parent}, such as train/{'/'.join(min(listed))[:100]}"
        )
    labels = tuple(sorted({clip.label for clip in clips}))
    problems = {
        "listed images not found": len(listed) - len(clips),
        "images that the list does not name": sum(key[0] in labels for key in images.keys() - listed.keys()),
    }
    return ClipSet("State Farm", labels, clips, problems=+Counter(problems))
