"""Keeps each vehicle's identity: optical flow carries its box, and detections correct it.

Stock trackers expect a detection in every picture. With two a second, only flow can say where a box has gone.
"""

from dataclasses import dataclass, field

import numpy as np
from scipy.optimize import linear_sum_assignment

from roadtell.arrays import Floats, Image
from roadtell.road.boxes import Boxes, areas, intersections, ious
from roadtell.road.detection.cleanup import PERSON
from roadtell.road.flow import follow_points
from roadtell.road.kinds import KINDS, MOTORCYCLE

BIRTH_CONFIDENCE = 0.7
MIN_HEIGHT_PX = 11  # below this the detector reports crowds of vehicles that are not there
MAX_TRACKS = 16
KEEP_UNSEEN_S = 1.6
SHOW_UNSEEN_S = 1.1
EDGE_PX = 3

_GRID = np.stack(np.meshgrid(np.linspace(0.2, 0.8, 4), np.linspace(0.22, 0.78, 4)), axis=-1).reshape(-1, 2)
_FIRST, _SECOND = np.triu_indices(len(_GRID), 1)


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
        return int(np.argmax(self.votes * np.where(np.arange(len(KINDS)) == PERSON, 0.1, 1)))

    @property
    def height_px(self) -> float:
        return float(self.xyxy[3] - self.xyxy[1])


class Tracker:
    def __init__(self, width: int, height: int, first_id: int = 1) -> None:
        self._corner = np.array([width, height, width, height], float)
        self._tracks: list[_Track] = []
        self.next_id = first_id

    def follow(self, before: Image, after: Image, dt_s: float) -> None:
        """Carry every box from one grey picture to the next."""
        if not self._tracks:
            return
        xyxy = self.occupied()
        centres, sizes = (xyxy[:, :2] + xyxy[:, 2:]) / 2, xyxy[:, 2:] - xyxy[:, :2]
        points = xyxy[:, None, :2] + _GRID * sizes[:, None]
        guess = points + dt_s * np.array([track.drift_px_s for track in self._tracks])[:, None]
        moved, good = follow_points(before, after, points.reshape(-1, 2), guess.reshape(-1, 2), window_px=11)
        moved = moved.reshape(points.shape)
        # A point behind a nearer vehicle moves with that vehicle.
        inside = ((points[:, :, None] > xyxy[:, :2]) & (points[:, :, None] < xyxy[:, 2:])).all(-1)
        good = good.reshape(len(xyxy), -1) & ~(inside & (xyxy[:, 3] > xyxy[:, 3, None] + 2)[:, None]).any(-1)
        shifts, scales, agreeing = _shift_and_scale(points - centres[:, None], moved - centres[:, None], good)
        for track, shift, scale, count in zip(self._tracks, shifts, scales, agreeing, strict=True):
            if count >= 4:
                track.lost_flow, track.drift_px_s, track.growth_per_s = 0, shift / dt_s, float(np.log(scale)) / dt_s
            else:
                track.lost_flow += 1
                track.drift_px_s, track.growth_per_s = track.drift_px_s * 0.8, track.growth_per_s * 0.8
            self._move(track, dt_s)
        self._tracks = [track for track in self._tracks if (track.xyxy[2:] - track.xyxy[:2]).min() > 4]

    def _move(self, track: _Track, dt_s: float) -> None:
        centre = np.tile((track.xyxy[:2] + track.xyxy[2:]) / 2, 2)
        moved = centre + (track.xyxy - centre) * np.exp(track.growth_per_s * dt_s) + np.tile(track.drift_px_s, 2) * dt_s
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
            np.array([track.confidence for track in shown]),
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


def _is_narrow(kinds: Floats) -> Floats:
    return (kinds == PERSON) | (kinds >= MOTORCYCLE)


def _grown(xyxy: Floats, share: float) -> Floats:
    margin = share * (xyxy[:, 2:] - xyxy[:, :2])
    return xyxy + np.hstack([-margin, margin])


def _median(values: Floats, valid: Floats) -> Floats:
    """The median of the valid values of each row; much faster than nanmedian on small arrays."""
    ordered, count = np.sort(np.where(valid, values, np.inf), axis=1), valid.sum(1)
    rows = np.arange(len(values))
    return np.where(count > 0, (ordered[rows, (count - 1) // 2] + ordered[rows, count // 2]) / 2, 0)


def _shift_and_scale(before: Floats, after: Floats, good: Floats) -> tuple[Floats, Floats, Floats]:
    """For each box, the motion that most of its points agree on, and how many do."""
    spans = [np.linalg.norm(points[:, _FIRST] - points[:, _SECOND], axis=-1) for points in (before, after)]
    reach = spans[0].max(1)
    usable = good[:, _FIRST] & good[:, _SECOND] & (spans[0] > 0.3 * reach[:, None])
    scales = (1 + _median(spans[1] / spans[0] - 1, usable)).clip(0.75, 1.3)
    moves = after - scales[:, None, None] * before
    shifts = np.stack([_median(moves[..., axis], good) for axis in (0, 1)], axis=1)
    agree = good & (np.linalg.norm(moves - shifts[:, None], axis=-1) < 1 + 0.05 * reach[:, None])
    return shifts, scales, agree.sum(1)
