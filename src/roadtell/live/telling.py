"""Which of a watch's sources is the road's, and which the cabin's."""

import logging
from collections.abc import Sequence
from typing import cast, get_args

from roadtell.analysis.cameras import TELLING_PIXELS, Camera, CameraTeller, named_camera
from roadtell.analysis.settings import Settings
from roadtell.arguments import check_choice
from roadtell.arrays import Image
from roadtell.errors import RoadtellError, UsageError
from roadtell.runtime.device import Device
from roadtell.video.display import Display
from roadtell.video.feed import Arrival, Feed
from roadtell.video.legibility import why_unreadable
from roadtell.video.reader import VideoReader

logger = logging.getLogger(__name__)


def cameras_of(feeds: Sequence[Feed], asked: str, settings: Settings, device: Device) -> list[Camera]:
    """`asked` is auto, or a camera for each with commas between."""
    readers = {feed: VideoReader(feed.source.address) for feed in feeds if feed.source.kind == "file"}
    if asked != "auto":
        names = [name.strip() for name in asked.split(",")]
        for name in names:
            check_choice("camera", name, get_args(Camera))
        if not len(names) == len({*names}) == len(feeds):
            raise UsageError("--camera must name a different camera for each source, as in road,cabin")
        cameras = cast(list[Camera], names)
    elif len(feeds) == 1 and (implied := settings.implied_camera()):
        cameras = [implied]
    else:
        teller = settings.teller(device)
        cameras = [teller(readers[feed]) if feed in readers else _by_looking(feed, teller) for feed in feeds]
        if len({*cameras}) < len(cameras):
            raise UsageError(
                f"both sources seem to show the {cameras[0]}; say which is which, as in --camera road,cabin"
            )
    settings.refuse_options_beyond(cameras)
    return cameras


def _by_looking(feed: Feed, teller: CameraTeller) -> Camera:
    name, said = feed.source.name, set[str]()
    if named := named_camera(name):
        return named

    def is_readable(arrival: Arrival) -> bool:
        if (reason := why_unreadable(_image(arrival))) and reason not in said:
            said.add(reason)
            logger.warning("%s cannot be judged: %s", name, reason)
        return reason is None

    if arrival := feed.peek(is_readable):
        return teller.of_pictures([_image(arrival)] * 2, name)  # its counts are for two pictures
    if isinstance(feed.error, RoadtellError):
        raise feed.error
    return teller.default


def _image(arrival: Arrival) -> Image:
    return Display(arrival.picture, arrival.pixel_aspect).image(arrival.picture, TELLING_PIXELS)
