"""When our own vehicle stands still."""

from roadtell.events.types import Stretch

MAX_SPEED_MPS = 1.0  # under walking pace, which is as near to nothing as one camera can tell
MIN_STANDING_S, MAX_LAPSE_S = 1.0, 0.55


class Standing:
    def __init__(self) -> None:
        self._stretches: list[Stretch] = []

    def update(self, time_s: float, speed_mps: float) -> None:
        """An unknown speed, which is NaN, is not standing."""
        if abs(speed_mps) <= MAX_SPEED_MPS:
            goes_on = self._stretches and time_s - self._stretches[-1].end_s <= MAX_LAPSE_S
            # No speed can be had from the first pictures.
            start_s = self._stretches.pop().start_s if goes_on else 0.0 if time_s <= MAX_LAPSE_S else time_s
            self._stretches.append(Stretch(start_s, time_s))

    def stretches(self) -> list[Stretch]:
        return [one for one in self._stretches if one.end_s - one.start_s >= MIN_STANDING_S]
