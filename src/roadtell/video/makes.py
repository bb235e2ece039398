"""How each make of dashcam names its files."""

import re
from dataclasses import dataclass
from typing import Literal

Channel = Literal["road", "cabin", "other"]  # the last looks at the road, but not ahead


@dataclass(frozen=True)
class Make:
    """`pattern` is for a name in capitals with no suffix.

    Its groups are the `channel`, a `mode` if it has one, and the name of a GPS `log` if all its channels share one.
    """

    name: str
    pattern: str
    channels: dict[str, Channel | None]  # None: the picture decides; unlisted: other
    locked: tuple[str, ...] = ()  # modes of clips that are kept from being overwritten, often as copies
    parked: tuple[str, ...] = ()  # modes that film while no one drives, often as a time lapse
    proxy: tuple[str, ...] = ()  # modes of small copies


MAKES = (
    Make(
        "Viofo",
        r"\d{4}_\d{4}_\d{6}_\d+(?P<mode>[PE]?)(?P<channel>[FIRT]?)",
        {"F": "road", "I": "cabin", "": None},
        locked=("E",),
        parked=("P",),
    ),
    Make(
        "BlackVue",
        r"(?P<log>\d{8}_\d{6}_(?P<mode>[A-Z]))(?P<channel>[FIRO])[LS]?",
        {"F": "road", "I": "cabin"},
        locked=tuple("EMOATBRXGDLYF"),
        parked=("P", "I"),
    ),
    Make("Nextbase", r"\d{6}_\d{6}_\d{3}_(?P<channel>[FRB])(?P<mode>[HL])", {"F": "road"}, proxy=("L",)),
    Make("Garmin", r"GRMN\d{4}(?P<channel>)", {"": None}),
    Make(
        "Vantrue",
        r"\d{8}_\d{6}_\d+_(?P<mode>[A-Z])_(?P<channel>[ABC])",
        {"A": None, "B": "cabin"},
        locked=("E",),
        parked=("P", "T"),
    ),
    Make(
        "70mai",
        r"(?P<mode>NO|EV|PA|LA)\d{8}-\d{6}-\d+(?P<channel>[FIRB]?)",
        {"F": "road", "I": "cabin", "": "road"},
        locked=("EV",),
        parked=("PA", "LA"),
    ),
    Make(
        "Thinkware",
        r"(?P<mode>[A-Z]{3})_\d{4}(?:_\d\d){5}_(?P<channel>[FR])",
        {"F": "road"},
        locked=("EVT", "MAN", "SOS"),
        parked=("PAK", "MOT", "TIM"),
    ),
    Make("Tesla", r"\d{4}-\d\d-\d\d_\d\d-\d\d-\d\d-(?P<channel>FRONT|BACK|(?:LEFT|RIGHT)_[A-Z]+)", {"FRONT": "road"}),
)
PROXY_SUFFIXES = frozenset({".glv", ".lrv", ".lrf"})  # Garmin's, GoPro's and DJI's
# One camera's files are spread over such folders, by why they were kept.
LOCKED_FOLDERS = frozenset(
    {"ro", "event", "events", "emergency", "locked", "protected", "manual", "evt_rec", "manual_rec", "savedclips"}
    | {"100event", "102saved"}
)
PARKED_FOLDERS = frozenset({"sentryclips"})
LOOP_FOLDERS = frozenset({"normal", "movie", "video", "cont_rec", "recentclips", "101video", "104unsvd", "105unsvd"})


@dataclass(frozen=True)
class Recognised:
    make: Make
    letter: str  # its own name for the channel
    mode: str
    log_stem: str

    @property
    def channel(self) -> Channel | None:
        return self.make.channels.get(self.letter, "other")


def recognise(stem: str) -> Recognised | None:
    for make in MAKES:
        if found := re.fullmatch(make.pattern, stem.upper()):
            groups = found.groupdict()
            return Recognised(make, groups["channel"], groups.get("mode", ""), groups.get("log", ""))
    return None
