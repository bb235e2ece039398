"""A folder that is blurred once stays so, and what it showed before is hidden too."""

import logging
from pathlib import Path

import cv2
import numpy as np

from roadtell.analysis.review.blur import Blur
from roadtell.analysis.store.folder import CLIPS, EXPORTS, REPORT, OutputFolder
from roadtell.errors import RoadtellError
from roadtell.files import write_text
from roadtell.report.pictures import PICTURES, save_picture
from roadtell.video.reader import VideoReader
from roadtell.video.writer import open_writer

logger = logging.getLogger(__name__)

_MARK = "blurred.txt"
_BEGUN, _DONE = "Being blurred.\n", "Every picture and video that roadtell writes in this folder is blurred.\n"


def blur_for(output: OutputFolder, is_asked: bool, detector: str | None, will_film: bool) -> Blur | None:
    mark = output.path / _MARK
    if not (is_asked or mark.exists()):
        return None
    blur = Blur(detector)
    if not mark.exists() or mark.read_bytes().strip() != _DONE.strip().encode():
        write_text(mark, _BEGUN)
        (output.path / REPORT).unlink(missing_ok=True)  # it has pictures inside it
        _hide_earlier(output, blur, will_film)
        write_text(mark, _DONE)
    return blur


def _hide_earlier(output: OutputFolder, blur: Blur, will_film: bool) -> None:
    for entry in (one for one in output.entries if one.name):
        camera, clips = entry.video.camera, output.path / CLIPS / entry.name
        paths = [*clips.glob("road-*"), *clips.glob("cabin-*"), *(output.path / PICTURES / entry.name).glob("*.jpg")]
        for path in [*paths, output.path / EXPORTS / f"{entry.name}.mp4"]:
            shown = path.name.partition("-")[0] if path.parent == clips else camera
            if will_film and path.parent == clips and shown == camera and entry.source:
                path.unlink()  # made again from the video, its boxes stay sharp
            elif path.exists() and not output.is_input(path):
                _blur_in_place(path, shown, blur)


def _blur_in_place(path: Path, camera: str, blur: Blur) -> None:
    if path.suffix == ".jpg":
        if (image := cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR)) is None:
            raise RoadtellError(f"{path}: it cannot be read, and so cannot be blurred; delete it")
        save_picture(path, next(blur([(0.0, image)], camera))[1])
        return
    with open_writer(path, 30) as write, VideoReader(path) as reader:
        for time_s, image in blur(((frame.time_s, frame.image) for frame in reader.frames()), camera):
            write(image, time_s)
