"""From pictures to tracked boxes and the camera's own motion."""

from collections.abc import Callable

from roadtell.arrays import Image
from roadtell.road.boxes import Boxes
from roadtell.road.motion.estimator import MotionEstimator
from roadtell.road.motion.types import EgoMotion
from roadtell.road.mounting import Mounting
from roadtell.road.picture import lifted_grey, with_road_lit
from roadtell.road.tracking.box_flow import measure_box_flow
from roadtell.road.tracking.schedule import DetectionSchedule
from roadtell.road.tracking.tracker import Tracker


class Perception:
    """One unbroken run of pictures of one size."""

    def __init__(
        self, detect: Callable[[Image, float], Boxes] | None, width: int, height: int, first_id: int = 1
    ) -> None:
        self._detect = detect
        self._tracker = Tracker(width, height, first_id)
        self._schedule = DetectionSchedule()
        self._motion = MotionEstimator()
        self._last: tuple[float, Image] | None = None

    @property
    def next_id(self) -> int:
        return self._tracker.next_id

    def update(
        self, time_s: float, image: Image, mounting: Mounting, given: Boxes | None = None
    ) -> tuple[Boxes, EgoMotion]:
        """`given` boxes stand in for detection and tracking."""
        grey = lifted_grey(image)
        motion = EgoMotion()
        if self._last:
            last_s, last_grey = self._last
            dt_s = time_s - last_s
            flow = measure_box_flow(last_grey, grey, self._tracker.occupied(), dt_s * self._tracker.drifts_px_s())
            self._tracker.follow(flow, dt_s)
            occupied = self._tracker.occupied() if given is None else given.xyxy
            motion = self._motion.update(last_grey, grey, dt_s, occupied, mounting)
        self._last = time_s, grey
        if given is not None:
            return given, motion
        if self._detect is None:
            raise ValueError("without a detector, every picture needs its boxes")
        if self._schedule.due(
            time_s, unrest=self._tracker.unrest(), entering=self._motion.entering, standing=self._motion.standing
        ):
            self._tracker.correct(self._detect(with_road_lit(image), mounting.horizon_y_px), time_s)
        return self._tracker.vehicles(time_s), motion
