"""METEOR's classes and attributes, in the product's terms."""

from functools import lru_cache

from roadtell.datasets.names import word_key
from roadtell.road.kinds import BICYCLE, BUS, CAR, EGO, MOTORCYCLE, TRUCK
from roadtell.road.labels import PAPER_LABELS

NOT_A_VEHICLE = -1
CLASS_KINDS = {
    "Car": CAR,
    "MotorizedTricycle": CAR,  # an auto-rickshaw, whose size is nearest to a car's
    **dict.fromkeys(("MotorBike", "Scooter"), MOTORCYCLE),
    **dict.fromkeys(("Bicycle", "TriCycle"), BICYCLE),
    "Bus": BUS,
    **dict.fromkeys(("Van", "Truck", "MultiWheeler", "Tractor", "AgricultureVehicle", "ConstructionVehicle"), TRUCK),
    "EgoVehicle": EGO,
    **dict.fromkeys(("Pedestrian", "Animal"), NOT_A_VEHICLE),
}
CLASSES = tuple(CLASS_KINDS)
UNKNOWN_CLASS = len(CLASSES)
CLASS_ALIASES = {"Pedestrain": "Pedestrian", "Ego": "EgoVehicle", "Motorcycle": "MotorBike"}
DEFAULT_ACTORS = ("Car", "MotorBike", "Scooter")

METEOR_LABELS = (*PAPER_LABELS, "weaving", "yielding", "overspeeding", "wrong_turn", "traffic_light")
# Attributes that are true or false. The labels that remain are values of the attribute RuleBreak.
FLAGS = {
    "OverTaking": "overtaking",
    "LaneChanging": "lane_change",
    "LaneChanging(m)": "lane_change",
    "Cutting": "cutting",
    "ZigzagMovement": "weaving",
    "Yield": "yielding",
    "OverSpeeding": "overspeeding",
}

_BITS = {label: 1 << place for place, label in enumerate(METEOR_LABELS)}
_FLAG_BITS = {word_key(flag): _BITS[label] for flag, label in FLAGS.items()}
_RULE_BITS = {word_key(label): bit for label, bit in _BITS.items() if label not in FLAGS.values()}
_CLASS_NUMBERS = {word_key(name): CLASSES.index(CLASS_ALIASES.get(name, name)) for name in (*CLASSES, *CLASS_ALIASES)}
_FALSE = ("false", "fasle", "")
UNCLEAR_SHIFT = len(METEOR_LABELS)


@lru_cache(maxsize=256)
def class_number(name: str) -> int:
    return _CLASS_NUMBERS.get(word_key(name), UNKNOWN_CLASS)


@lru_cache(maxsize=4096)
def label_bits(attribute: str | None, value: str | None) -> int:
    """Bit k says that METEOR_LABELS[k] is shown, and bit k + UNCLEAR_SHIFT that its value makes no sense."""
    attribute, value = word_key(attribute or ""), word_key(value or "")
    if value in _FALSE:
        return 0
    if attribute == "rulebreak":
        return _RULE_BITS.get(value, sum(_RULE_BITS.values()) << UNCLEAR_SHIFT)
    return _FLAG_BITS.get(attribute, 0) << (0 if value == "true" else UNCLEAR_SHIFT)
