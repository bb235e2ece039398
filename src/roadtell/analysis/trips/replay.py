"""One camera's saved steps through the policy that suits their model."""

import math
from itertools import groupby

from roadtell.analysis.referee import Referee
from roadtell.analysis.steps import Scored, Step
from roadtell.analysis.trips.chain import Chain, Part
from roadtell.events.thresholds import Thresholds
from roadtell.events.types import Event
from roadtell.gps.fixes import Fixes


def replay(chain: Chain, limits: Thresholds, fixes: Fixes | None) -> list[Event]:
    """By the trip's clock and the chain's ids, with no video named."""
    events: list[Event] = []
    for (scored, size), steps in groupby(chain.steps(), _judged_by):
        referee = Referee(scored, limits, size)
        for part, step in steps:
            events += referee.update(step, fixes.speed_at(step.time_s) if fixes else math.nan, part.end_s)
        events += referee.finish()
    return events


def _judged_by(item: tuple[Part, Step]) -> tuple[Scored, tuple[int, int]]:
    part = item[0]
    return part.record.scored, (part.entry.video.width or 0, part.entry.video.height or 0)
