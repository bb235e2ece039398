"""Results in plain words, for the page and the terminal."""

import re

from roadtell.cabin.labels import ACCUMULATED, DRIVING, UNKNOWN
from roadtell.events.results import SEVERITIES
from roadtell.events.types import Event, Influence
from roadtell.road.labels import HARSH_BRAKING

SIMULATED_NOTE = "This drive is simulated: it was drawn by roadtell's own simulator, not filmed."

_EVIDENCE_NAMES = {
    "gap_m": "Gap",
    "gap_sigma_m": None,  # shown beside the gap
    "offset_m": "Position",
    "clearance_m": "Room beside",
    "closing_mps": "Relative speed",
    "headway_s": "Time gap",
    "ttc_s": "Time to collision",
    "ego_speed_kmh": "Our speed",
    "sideways_m": "Moved",
    "braking_mps2": "Braking",
    "final_speed_kmh": "Slowed to",
    "eyes_off_s": "Longest with eyes off the road",
    "accumulated_s": "Eyes off the road within 30 s",
}
EVIDENCE_KEYS = tuple(_EVIDENCE_NAMES)

_ACTIONS = {
    "overtaking": "overtook {target}",
    "lane_change": "changed lane",
    "cutting": "cut in front of {target}",
    "wrong_lane": "drove against the flow of its lane",
    "tailgating": "followed {target} too closely",
    "weaving": "weaved from side to side",
    "near_collision": "came close to colliding with {target}",
}
_DOINGS = {
    DRIVING: "driving",
    "phone_in_hand": "holding a phone",
    "phone_call": "on a call",
    "drinking": "drinking",
    "eating": "eating",
    "smoking": "smoking",
    "reaching": "reaching for something",
    "controls": "using the controls",
    "grooming": "grooming",
    "looking_away": "looking away",
    ACCUMULATED: "distracted again and again",
    UNKNOWN: "not seen",
}
_MOST_SHOWN, _CLEAR_DROP = 4, 0.05
_CLEARLY_SIDEWAYS_M = 0.5  # less than this is within the error of the estimate, so no side is named


def is_ours(event: Event) -> bool:
    return event.agent is not None and event.agent.kind == "ego"


def telling_influences(event: Event) -> list[Influence]:
    """The few vehicles that make a clear difference to the score."""
    return [one for one in event.influences[:_MOST_SHOWN] if one.drop >= _CLEAR_DROP]


def file_safe(text: str) -> str:
    return re.sub(r"[^\w .-]", "_", text).strip(" .")


def title(label: str) -> str:
    return label.replace("_", " ").capitalize()


def sentence(event: Event) -> str:
    """Who did what to whom, such as "A car cut in front of us from the left, 4 m ahead." """
    if event.camera == "cabin":
        length, words = duration(event.end_s - event.start_s), _DOINGS.get(event.meaning or event.label)
        return (
            f"The driver was {words} for {length}." if words else f"Driver: {title(event.label).lower()}, for {length}."
        )
    if event.agent is None:
        return f"{title(event.label)}."
    actor = "Our vehicle" if is_ours(event) else f"A {event.agent.kind}"
    if event.label == HARSH_BRAKING and {"ego_speed_kmh", "final_speed_kmh"} <= event.evidence.keys():
        before, after = event.evidence["ego_speed_kmh"], event.evidence["final_speed_kmh"]
        return f"{actor} braked hard, from {before:.0f} to {after:.0f} km/h."
    if event.label not in _ACTIONS:
        return f"{actor}: {title(event.label).lower()}."
    # A whole-frame model names no target, and it may have been us.
    target = "us" if event.target == "ego" else "someone" if event.target is None else "another vehicle"
    return f"{actor} {_ACTIONS[event.label].format(target=target)}{_direction(event)}{_nearness(event)}."


def doing(label: str) -> str:
    return _DOINGS.get(label) or title(label).lower()


def meanwhile(event: Event) -> str:
    """What the driver was doing during a road event, if there is a cabin video and it was more than driving."""
    others = dict.fromkeys(doing(one.label) for one in event.driver or () if one.label != DRIVING)
    return f"Driver: {', '.join(others)}." if others else ""


def change_of_severity(event: Event) -> str:
    if event.severity_alone is None:
        return ""
    is_raised = SEVERITIES.index(event.severity) < SEVERITIES.index(event.severity_alone)
    return f"{'Raised' if is_raised else 'Lowered'} from {event.severity_alone}: {event.severity_reason}."


def evidence(event: Event) -> list[tuple[str, str]]:
    """Each measurement's name and value, rounded to what one camera can tell."""
    known = [(name, _measure(key, event)) for key, name in _EVIDENCE_NAMES.items() if name and key in event.evidence]
    return known + [(key, _rough(value)) for key, value in event.evidence.items() if key not in _EVIDENCE_NAMES]


def clock(time_s: float, decimals: int = 0) -> str:
    """A time as a video player shows it: 1:05, 1:05.3 or 1:02:05."""
    minutes, seconds = divmod(round(time_s, decimals), 60)
    hours, minutes = divmod(int(minutes), 60)
    tail = f"{seconds:0{3 + decimals if decimals else 2}.{decimals}f}"
    return f"{hours}:{minutes:02}:{tail}" if hours else f"{minutes}:{tail}"


def duration(time_s: float) -> str:
    if time_s < 59.5:
        return f"{_rough(time_s)} s"
    minutes, seconds = divmod(round(time_s), 60)
    return f"{minutes} min {seconds} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def _direction(event: Event) -> str:
    moved_m, offset_m = event.evidence.get("sideways_m", 0), event.evidence.get("offset_m", 0)
    if event.label == "lane_change" and abs(moved_m) >= _CLEARLY_SIDEWAYS_M:
        return f" to the {_side(moved_m)}"
    if event.label == "cutting" and abs(moved_m) >= _CLEARLY_SIDEWAYS_M:
        return f" from the {_side(-moved_m)}"
    if event.label == "overtaking" and event.target == "ego" and abs(offset_m) >= _CLEARLY_SIDEWAYS_M:
        return f" on the {_side(offset_m)}"
    return ""


def _nearness(event: Event) -> str:
    gap_m, headway_s, ttc_s = (event.evidence.get(key) for key in ("gap_m", "headway_s", "ttc_s"))
    if event.label == "near_collision" and ttc_s is not None:
        return f", with {_rough(ttc_s)} s to spare"
    if event.label not in ("cutting", "tailgating", "wrong_lane") or gap_m is None:
        return ""
    gap = (f"{gap_m:.0f} m" if gap_m >= 1 else "under 1 m") + (f" ({_rough(headway_s)} s)" if headway_s else "")
    return f", {gap} {'behind' if event.label == 'tailgating' else 'ahead'}"


def _measure(key: str, event: Event) -> str:
    value = event.evidence[key]
    match key:
        case "gap_m" if "gap_sigma_m" in event.evidence:
            return f"{_rough(value)} ± {_rough(event.evidence['gap_sigma_m'])} m"
        case "offset_m" | "sideways_m":
            return f"{_rough(abs(value))} m {_side(value)}" if abs(value) >= 0.05 else "0 m"
        case "closing_mps":
            speed_kmh = round(abs(value) * 3.6)
            return f"{speed_kmh} km/h, {'closing' if value > 0 else 'parting'}" if speed_kmh else "0 km/h"
        case "ego_speed_kmh" | "final_speed_kmh":
            return f"{round(value) if event.position else 5 * round(value / 5)} km/h"  # with a position, it is from GPS
        case "braking_mps2":
            return f"{_rough(value)} m/s²"
    return f"{_rough(value)} {key.rpartition('_')[2]}"


def _side(rightwards: float) -> str:
    return "right" if rightwards > 0 else "left"


def _rough(value: float) -> str:
    return f"{value:.1f}" if abs(value) < 9.95 else f"{value:.0f}"
