"""Learns, from the past alone, how one driver looks when only driving, and scores each picture against that."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from roadtell.arrays import Floats
from roadtell.cabin.activities import Look

MEMORY_STEPS = 480
MAX_POSTURE_STEPS, _HELD_SHARE = 120, 0.9  # no one leans over for a minute; the light or the seat has changed
# A picture that seems to show an activity still counts a little, or a wrong start could never be put right.
_POSTURE_WEIGHT, _OBJECT_WEIGHT = 0.01, 1e-5
_ROUNDS = 3


class Neutral:
    """A posture is only ever judged against the driver's own. An object has a cap on its neutral margin, so a phone
    that is never put down cannot become the way that this driver looks."""

    def __init__(self, looks: Sequence[Look]) -> None:
        self._leads, self._gains, self._serves_below = np.array([(x.lead, x.gain, x.serves_below) for x in looks]).T
        self._is_object = np.array([look.is_object for look in looks])
        self._least, self._most = np.array([look.neutral or (-np.inf, np.inf) for look in looks]).T
        self._past: deque[Floats] = deque(maxlen=MEMORY_STEPS)
        self._centre, self._doubt = np.zeros(len(looks)), np.ones(len(looks))

    def learn(self, margins: Floats) -> None:
        """Take one step's."""
        if not self._past:
            self._centre = margins.clip(self._least, self._most)
        self._past.append(margins)
        past = np.array(self._past)
        for _ in range(_ROUNDS):
            odds = self.odds(past)
            no_object, no_posture = (1 / (1 + odds[:, kind].sum(1)) for kind in (self._is_object, ~self._is_object))
            # The powers let a few plain pictures outweigh a long call, or a long reach that is all but certain.
            weights = (no_object**3 + _OBJECT_WEIGHT) * (no_posture**2 + _POSTURE_WEIGHT)
            self._centre = np.average(past, 0, weights).clip(self._least, self._most)
            # The first picture or two may have caught the driver moving, so more is asked of a posture at first.
            self._doubt = np.where(self._is_object, 1, 1 + 1 / max(weights.sum(), 1))
        if len(past) > MAX_POSTURE_STEPS:
            lately = self.odds(past[-MAX_POSTURE_STEPS:])
            leads = (lately > 1) & (lately == lately.max(1, keepdims=True)) & ~self._is_object
            if leads.mean(0).max() >= _HELD_SHARE:
                self._past.clear()

    def odds(self, margins: Floats) -> Floats:
        """Each look's, against plain driving."""
        log_odds = self._gains * (margins - self._centre - self._doubt * self._leads)
        return np.exp(log_odds.clip(-50, 50)) * (self._centre < self._serves_below)
