"""Keeps each vehicle's identity: optical flow carries its box, and detections correct it.

Stock trackers expect a detection in every picture. With two a second, only flow can say where a box has gone.
"""

from dataclasses import dataclass, field

import numpy as np
from scipy.optimize import linear_sum_assignment

from roadtell.arrays import Bools, Floats, Ints
from roadtell.overlap import areas, intersections, ious
from roadtell.road.boxes import Boxes
from roadtell.road.detection.cleanup import PERSON
from roadtell.road.kinds import KINDS, MOTORCYCLE
from roadtell.road.tracking.box_flow import BoxFlow

BIRTH_CONFIDENCE = 0.7
MIN_HEIGHT_PX = 11  # below this the detector reports crowds of vehicles that are not there
MAX_TRACKS = 16
KEEP_UNSEEN_S = 1.6
SHOW_UNSEEN_S = 1.1
EDGE_PX = 3
_VOTE_WEIGHTS = np.where(np.arange(len(KINDS)) == PERSON, 0.1, 1)


@dataclass
class _Track:
    id: int
    xyxy: Floats
    confidence: float
    detected_s: float
    hits: int = 1
    misses: int = 0
    lost_flow: int = 0
    votes: Floats = field(default_factory=lambda: np.zeros(len(KINDS)))
    drift_px_s: Floats = field(default_factory=lambda: np.zeros(2))
    growth_per_s: float = 0.0

    @property
    def kind(self) -> int:
        """A rider whose machine is out of the picture is detected as a person, so any glimpse of it counts."""
        return int((self.votes * _VOTE_WEIGHTS).argmax())

    @property
    def certainty(self) -> float:
        """The detector's confidence, less for a box that is new, unconfirmed or no longer followed."""
        return self.confidence * 0.6**self.misses * 0.8**self.lost_flow * (0.7 if self.hits == 1 else 1)

    @property
    def height_px(self) -> float:
        return float(self.xyxy[3] - self.xyxy[1])


class Tracker:
    def __init__(self, width: int, height: int, first_id: int = 1) -> None:
        self._corner = np.array([width, height, width, height], float)
        self._tracks: list[_Track] = []
        self.next_id = first_id

    def drifts_px_s(self) -> Floats:
        """How each of the occupied boxes has been moving."""
        return np.array([track.drift_px_s for track in self._tracks]).reshape(-1, 2)

    def follow(self, flow: BoxFlow, dt_s: float) -> None:
        """Carry the occupied boxes into the next picture."""
        for track, shift, scale, followed in zip(self._tracks, flow.shifts_px, flow.scales, flow.followed, strict=True):
            if followed:
                track.lost_flow, track.drift_px_s, track.growth_per_s = 0, shift / dt_s, float(np.log(scale)) / dt_s
            else:
                track.lost_flow += 1
                track.drift_px_s, track.growth_per_s = track.drift_px_s * 0.8, track.growth_per_s * 0.8
            self._move(track, dt_s)
        self._tracks = [track for track in self._tracks if (track.xyxy[2:] - track.xyxy[:2]).min() > 4]

    def _move(self, track: _Track, dt_s: float) -> None:
        centre = (track.xyxy + track.xyxy[[2, 3, 0, 1]]) / 2
        moved = (
            centre + (track.xyxy - centre) * np.exp(track.growth_per_s * dt_s) + track.drift_px_s[[0, 1, 0, 1]] * dt_s
        )
        # A vehicle cut off by the border stays so until the detector sees all of it.
        at_border = np.concatenate([track.xyxy[:2], self._corner[2:] - track.xyxy[2:]]) < EDGE_PX
        track.xyxy = np.clip(np.where(at_border, track.xyxy, moved), 0, self._corner)

    def correct(self, found: Boxes, time_s: float) -> None:
        """Match fresh detections to the tracks, end tracks that have none, and start new ones."""
        found = found[found.xyxy[:, 3] - found.xyxy[:, 1] >= 0.7 * MIN_HEIGHT_PX]
        matches = self._match(found)
        for index, track in enumerate(self._tracks):
            if index in matches:
                self._absorb(track, found, matches[index], time_s)
            else:
                track.misses += 1
        self._tracks = [track for track in self._tracks if self._survives(track, time_s)]
        taken = set(matches.values())
        for row in np.argsort(-areas(found.xyxy)):
            if row not in taken and self._is_new(found, row):
                track = _Track(self.next_id, found.xyxy[row], float(found.confidence[row]), time_s)
                track.votes[found.kinds[row]] = 1
                self._tracks.append(track)
                self.next_id += 1
        self._tracks = sorted(self._tracks, key=lambda track: -track.height_px / (1 + track.misses))[:MAX_TRACKS]

    def _match(self, found: Boxes) -> dict[int, int]:
        if not self._tracks or not len(found):
            return {}
        xyxy = self.occupied()
        # Grown boxes still meet where flow has lost a fast vehicle.
        likeness = np.maximum(ious(xyxy, found.xyxy), 0.6 * ious(_grown(xyxy, 0.5), _grown(found.xyxy, 0.5)))
        kinds = np.array([track.kind for track in self._tracks])
        likeness *= np.where(_is_narrow(kinds)[:, None] == _is_narrow(found.kinds), 1, 0.35)
        # Flow knows a box's size well enough to tell a vehicle from the one in front of it.
        sure = np.array([track.hits > 1 and not track.lost_flow for track in self._tracks])
        heights = (xyxy[:, 3] - xyxy[:, 1])[:, None] / (found.xyxy[:, 3] - found.xyxy[:, 1])
        likeness *= np.where(sure[:, None] & (np.abs(np.log(heights)) > 0.45), 0.5, 1)
        likeness[likeness < 0.2] = 0
        likeness *= 0.5 + 0.5 * found.confidence
        likeness *= np.array([1 / (1 + 0.3 * track.misses) for track in self._tracks])[:, None]
        rows, columns = linear_sum_assignment(likeness**2, maximize=True)
        return {int(row): int(column) for row, column in zip(rows, columns, strict=True) if likeness[row, column] > 0}

    @staticmethod
    def _absorb(track: _Track, found: Boxes, row: int, time_s: float) -> None:
        box = found.xyxy[row].copy()
        if found.kinds[row] == PERSON and track.kind != PERSON:
            box[3] = max(box[3], track.xyxy[3])  # the machine under the rider was missed this time
        # Flow is steadier than the detector on small boxes; on large ones it drifts.
        trust = 0.6 if track.height_px < 40 and not track.lost_flow and track.hits > 1 else 1.0
        track.xyxy = trust * box + (1 - trust) * track.xyxy
        track.votes *= 0.95
        track.votes[found.kinds[row]] += found.confidence[row]
        track.confidence = (track.confidence + float(found.confidence[row])) / 2
        track.hits, track.misses, track.lost_flow, track.detected_s = track.hits + 1, 0, 0, time_s

    def _survives(self, track: _Track, time_s: float) -> bool:
        if not track.misses:
            return True
        seen = np.array([other.xyxy for other in self._tracks if not other.misses and other.kind != PERSON])
        replaced = len(seen) > 0 and ious(track.xyxy[None], seen).max() > 0.3
        left = min(track.xyxy[0], self._corner[0] - track.xyxy[2]) < EDGE_PX and track.growth_per_s > 0.1
        return not replaced and not left and track.misses <= track.hits and time_s - track.detected_s < KEEP_UNSEEN_S

    def _is_new(self, found: Boxes, row: int) -> bool:
        box = found.xyxy[row]
        least_px = 0.2 * self._corner[1] if found.kinds[row] == PERSON else MIN_HEIGHT_PX
        # The detector is surest of what is smallest, and least right about it.
        least_confidence = np.interp(box[3] - box[1], (MIN_HEIGHT_PX, 3 * MIN_HEIGHT_PX), (0.95, BIRTH_CONFIDENCE))
        if found.confidence[row] < least_confidence or box[3] - box[1] < least_px:
            return False
        vehicles = np.array([track.xyxy for track in self._tracks if track.kind != PERSON and not track.misses])
        if not len(vehicles):
            return True
        # Wholly inside another vehicle and off the ground: a driver, a load or a reflection.
        inside = intersections(box[None], vehicles)[0] > 0.85 * areas(box)
        return not (inside & (box[3] < vehicles[:, 3] + 1)).any()

    def occupied(self) -> Floats:
        """Every box being followed, people and doubtful ones too."""
        return np.array([track.xyxy for track in self._tracks]).reshape(-1, 4)

    def vehicles(self, time_s: float) -> Boxes:
        shown = [
            track
            for track in self._tracks
            if track.kind != PERSON
            and track.lost_flow <= 2
            and (not track.misses or (track.hits > 2 and time_s - track.detected_s < SHOW_UNSEEN_S))
        ]
        return Boxes(
            np.array([track.xyxy for track in shown]).reshape(-1, 4),
            np.array([track.kind for track in shown], int),
            np.array([track.certainty for track in shown]),
            np.array([track.id for track in shown], int),
        )

    def unrest(self) -> float:
        """How fast the near vehicles' boxes change, in box heights a second; at least 1 while one is in doubt."""
        near = [track for track in self._tracks if track.height_px > 0.11 * self._corner[1] and track.misses < 2]
        rates = [0.0]
        for track in near:
            rate = max(np.hypot(*track.drift_px_s) / track.height_px + 2 * abs(track.growth_per_s), track.hits == 1)
            # Parked and oncoming vehicles sweep outwards. They change fast, and nothing comes of it.
            aside = (track.xyxy[0] + track.xyxy[2]) / self._corner[0] - 1
            going_by = abs(aside) > 0.15 and aside * track.drift_px_s[0] > 0 and track.growth_per_s >= 0
            rates.append(min(rate, 0.5) if going_by else rate)
        return max(rates)


def _is_narrow(kinds: Ints) -> Bools:
    return (kinds == PERSON) | (kinds >= MOTORCYCLE)


def _grown(xyxy: Floats, share: float) -> Floats:
    margin = share * (xyxy[:, 2:] - xyxy[:, :2])
    return xyxy + np.hstack([-margin, margin])
