"""How long a camera has been sending the very same picture."""

import numpy as np
from av.video.frame import VideoFrame


class Stillness:
    def __init__(self) -> None:
        self._sample, self._since_s = b"", 0.0

    def lasted_s(self, picture: VideoFrame, time_s: float) -> float:
        plane = picture.planes[0]
        rows = np.frombuffer(plane, np.uint8, plane.height * abs(plane.line_size)).reshape(plane.height, -1)
        # Pixels are picked and not averaged, which would smooth away the noise of a sensor that works.
        if (sample := rows[::4, : plane.width : 4].tobytes()) != self._sample:
            self._sample, self._since_s = sample, time_s
        return time_s - self._since_s
