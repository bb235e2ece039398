"""The measurements behind an event, and how serious they make it."""

import math
from dataclasses import dataclass

from roadtell.events.types import Severity
from roadtell.road.scene import Scene


@dataclass(frozen=True)
class SeverityLimits:
    critical_ttc_s: float = 1.5
    warning_ttc_s: float = 3.0
    critical_headway_s: float = 0.5
    warning_headway_s: float = 1.0
    parting_mps: float = 2.0  # a vehicle that cuts in and pulls away faster than this has made room
    parting_headway_s: float = 0.7  # if a second later it has left this much
    warning_gap_m: float = 4.0
    close_pass_m: float = 0.3
    close_pass_gap_m: float = 6.0  # further ahead, a small offset is a merge and not a squeeze
    close_pass_mps: float = 5.0


def measure(scene: Scene, actor: int, target: int | None) -> dict[str, float]:
    """Gaps and speeds between two rows of the scene. With no target, the actor is measured against the ego."""
    found = {"ego_speed_kmh": math.nan if scene.speed_is_rough else 3.6 * scene.ego_speed_mps}
    other = target or 0
    if other != actor:
        behind, ahead = sorted((actor, other), key=lambda row: scene.range_m[row] if row else -math.inf)
        gap_m = max(scene.range_m[ahead] - scene.range_m[behind] - scene.size_m[behind, 1], 0)
        closing_mps = scene.closing_mps[ahead] - scene.closing_mps[behind]
        clearance_m = abs(scene.offset_m[actor] - scene.offset_m[other]) - scene.size_m[[actor, other], 0].mean()
        found |= {
            "gap_m": gap_m,
            "gap_sigma_m": math.hypot(scene.range_sigma_m[actor], scene.range_sigma_m[other], 0.1 * gap_m),
            "offset_m": scene.offset_m[actor or other],
            "closing_mps": closing_mps,
        }
        if clearance_m > -0.5:  # beside, as far as one camera can tell
            found["clearance_m"] = max(clearance_m, 0)
        if clearance_m < 0.3 and closing_mps > 0.5:
            found["ttc_s"] = gap_m / closing_mps
        if not scene.speed_is_rough and scene.speed_mps[behind] > 2:
            found["headway_s"] = gap_m / scene.speed_mps[behind]
    return {name: float(value) for name, value in found.items() if math.isfinite(value)}


def rounded(evidence: dict[str, float]) -> dict[str, float]:
    """No finer than one uncalibrated camera can tell."""
    return {name: round(value, 0 if abs(value) >= 10 else 1) + 0.0 for name, value in evidence.items()}


def severity(label: str, evidence: dict[str, float], involves_ego: bool, limits: SeverityLimits) -> Severity:
    ttc_s, headway_s = evidence.get("ttc_s", math.inf), evidence.get("headway_s", math.inf)
    closing_mps = evidence.get("closing_mps", 0.0)
    if label == "near_collision":
        return "critical"
    if label in ("wrong_lane", "weaving"):
        return "critical" if ttc_s < limits.critical_ttc_s else "warning"
    if not involves_ego:
        return "info"  # the gap between two other vehicles is the difference of two estimates
    if label == "tailgating":
        return "critical" if headway_s < limits.critical_headway_s else "warning"
    if label == "cutting":
        if ttc_s < limits.critical_ttc_s or (headway_s < limits.critical_headway_s and closing_mps > 0):
            return "critical"
        gap_m = evidence.get("gap_m", math.inf)
        later_s = headway_s * (1 - closing_mps / max(gap_m, 1))  # the time gap a second on
        makes_room = closing_mps <= -limits.parting_mps and later_s >= limits.parting_headway_s
        tight, near = headway_s < limits.warning_headway_s and not makes_room, gap_m < limits.warning_gap_m
        return "warning" if tight or near or ttc_s < limits.warning_ttc_s else "info"
    if label == "overtaking" and evidence.get("gap_m", math.inf) < limits.close_pass_gap_m:
        squeezed = evidence.get("clearance_m", math.inf) < limits.close_pass_m
        return "warning" if squeezed and abs(closing_mps) > limits.close_pass_mps else "info"
    return "info"
