"""The time zones that a camera's clock may be set to, in seconds ahead of UTC."""

from roadtell.gps.log import HOUR_S

# Those that are not whole hours, with the longitudes where they are kept.
_ODD_ZONES_H = {
    -3.5: (-60, -52),  # Newfoundland
    -2.5: (-60, -52),
    3.5: (44, 64),  # Iran
    4.5: (44, 75),  # Afghanistan, and Iran's former summer time
    5.5: (68, 98),  # India and Sri Lanka
    5.75: (80, 89),  # Nepal
    6.5: (92, 102),  # Myanmar
    9.5: (129, 142),  # central Australia
    10.5: (129, 142),
}
_AHEAD_OF_SUN_H = (-1.25, 3.25)  # from the east of Norway to the west of China

ZONES_S = tuple(hours * HOUR_S for hours in sorted([*range(-12, 15), *_ODD_ZONES_H]))


def likely_zones_s(longitude: float) -> list[float]:
    """Zero is always one: a camera may be left on UTC, and a log may hold local time."""
    return [zone_s for zone_s in ZONES_S if zone_s == 0 or _is_kept_at(zone_s / HOUR_S, longitude)]


def cannot_tell(zones_s: list[float]) -> str:
    offsets = ", ".join(f"{zone_s / HOUR_S:+g}" for zone_s in sorted(zones_s))
    return f"cannot tell if it fits this video, as the camera's time zone is not known (it may be UTC {offsets})"


def _is_kept_at(zone_h: float, longitude: float) -> bool:
    if zone_h in _ODD_ZONES_H:
        west, east = _ODD_ZONES_H[zone_h]
        return west <= longitude <= east
    least_h, most_h = _AHEAD_OF_SUN_H
    return (zone_h - longitude / 15 - least_h) % 24 <= most_h - least_h
