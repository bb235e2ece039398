"""What the labels of known data sets mean, in the words that roadtell uses for the cabin."""

from collections.abc import Sequence

DRIVING, UNKNOWN = "driving", "unknown"
ACCUMULATED = "accumulated_distraction"  # an event that the policy makes of many short ones
PHONE_CALL = "phone_call"
PHONE_LABELS = ("phone_in_hand", PHONE_CALL)
# A hand at the controls is not among these: it says nothing of the eyes, and many drivers rest it on the gear lever.
EYES_OFF_LABELS = ("phone_in_hand", "reaching", "looking_away")
STATE_FARM = {
    "c0": DRIVING,
    "c1": "phone_in_hand",
    "c2": "phone_call",
    "c3": "phone_in_hand",
    "c4": "phone_call",
    "c5": "controls",
    "c6": "drinking",
    "c7": "reaching",
    "c8": "grooming",
    "c9": "looking_away",
}
_SYNONYMS = {  # Drive&Act's and DMD's labels, and what people often call their own
    DRIVING: (
        *("sitting_still", "safe_drive", "safe_driving", "normal", "normal_driving", "safe", "attentive"),
        *("standstill_or_waiting", "change_gear", "background", "none"),
    ),
    "phone_in_hand": ("interacting_with_phone", "texting", "texting_left", "texting_right", "phone"),
    "phone_call": ("talking_on_phone", "phonecall_left", "phonecall_right", "calling"),
    "drinking": (),
    "eating": (),
    "smoking": (),
    "reaching": ("fetching_an_object", "placing_an_object", "reach_side", "reach_backseat", "reaching_behind"),
    "controls": ("using_multimedia_display", "pressing_automation_button", "radio"),
    "grooming": ("hair_and_makeup",),
    "looking_away": ("looking_or_moving_around_(e.g._searching)", "talking_to_passenger"),
}
_MEANINGS = {word: meaning for meaning, words in _SYNONYMS.items() for word in (meaning, *words)}


def meanings(labels: Sequence[str]) -> dict[str, str]:
    """For the labels that are known. c0 to c9 are taken for State Farm's only when they are exactly those ten."""
    words = {label: label.casefold().replace(" ", "_").replace("-", "_") for label in labels}
    known = STATE_FARM if set(words.values()) == set(STATE_FARM) else _MEANINGS
    return {label: known[word] for label, word in words.items() if word in known}


def normal_labels(labels: Sequence[str]) -> list[str]:
    """Those that say that the driver is only driving."""
    return [label for label, meaning in meanings(labels).items() if meaning == DRIVING]
