"""The stretches of a video that cannot be judged."""

from roadtell.events.types import Unknown

MAX_GAP_S = 1.1  # between two pictures; neither optical flow nor a window of frames can bridge more
MIN_READABLE_S = 2.0  # a passing lamp does not make a dark road readable
NO_PICTURES = "no pictures, or too few a second"


class UnknownStretches:
    def __init__(self) -> None:
        self._by_reason: dict[str, list[Unknown]] = {}

    def mark(self, start_s: float, end_s: float, reason: str) -> None:
        stretches = self._by_reason.setdefault(reason, [])
        if stretches and start_s - stretches[-1].end_s < MIN_READABLE_S:
            start_s = stretches.pop().start_s
        stretches.append(Unknown(start_s, end_s, reason))

    def in_order(self) -> list[Unknown]:
        stretches = (one for stretches in self._by_reason.values() for one in stretches if one.end_s > one.start_s)
        return sorted(stretches, key=lambda stretch: stretch.start_s)
