"""`train probe` serves both cameras. This tells which one its data is from."""

from pathlib import Path

from roadtell.analysis.cameras import Camera, CameraTeller
from roadtell.cabin.encoder import Encoder
from roadtell.cabin.labels import DRIVING, meanings
from roadtell.datasets.cabin.sources import is_unlabelled, named_format
from roadtell.datasets.cvat_files import cvat_files
from roadtell.datasets.cvat_xml import read_document
from roadtell.datasets.intervals import read_table
from roadtell.datasets.meteor import is_meteor
from roadtell.datasets.sources import interval_table, is_cvat
from roadtell.errors import RoadtellError
from roadtell.road.labels import LABELS
from roadtell.training.data import Data
from roadtell.video.reader import VideoReader


def camera_of(data: Data) -> Camera:
    """By its format. Both have CSVs of intervals, and for those by the labels, or else by the first video."""
    path = data.path
    if path.is_dir() and (data.has_features or data.has_drives or is_meteor(path)):
        return "road"
    if is_cvat(path):
        return "cabin" if read_document(cvat_files(path)[0]).camera == "cabin" else "road"
    if named_format(path):
        return "cabin"
    if (table := interval_table(path)) is None:
        return "road" if is_unlabelled(path) else "cabin"
    by_video, names, _ = read_table(table)
    if not {*names.values()}.isdisjoint(LABELS):
        return "road"
    if {*meanings(sorted({*names.values()})).values()} - {DRIVING}:
        return "cabin"
    for video in by_video:
        try:
            reader = VideoReader(Path(table.parent, video))
        except RoadtellError:
            continue  # training says what is wrong with it
        return CameraTeller("road", None, Encoder())(reader)
    return "road"
