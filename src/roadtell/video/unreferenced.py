"""Leaves out the pictures before a keyframe that nobody wants, since nothing after it can refer to them."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from av.video.codeccontext import VideoCodecContext

if TYPE_CHECKING:
    from roadtell.video.decoder import Packet

_MOST_HELD = 120
# By codec: which byte of its header gives the size of a unit's length, and a unit's type from its first byte.
_LENGTH_AT = {"h264": 4, "hevc": 21}
_TYPE_BITS = {"h264": (0, 0x1F), "hevc": (1, 0x3F)}
_FRESH_STARTS = {"h264": {5}, "hevc": {19, 20}}  # IDR; other keyframes let later pictures look back past them
_SETTINGS = {"h264": {7, 8}, "hevc": {32, 33, 34}}  # parameter sets, which outlast a keyframe


def without_unreferenced(
    packets: Iterable[tuple[Packet | None, bool]], codec: VideoCodecContext
) -> Iterator[tuple[Packet | None, bool]]:
    """Each packet comes with whether its picture can be spared. One that looks damaged stays, so as to be reported."""
    name, header = codec.name, codec.extradata or b""
    if name not in _LENGTH_AT or len(header) <= _LENGTH_AT[name] or header[0] != 1:
        yield from packets
        return
    length_bytes = header[_LENGTH_AT[name]] % 4 + 1
    held: list[tuple[Packet | None, bool]] = []
    for packet, is_spare in packets:
        types = set() if packet is None else _unit_types(memoryview(packet), length_bytes, *_TYPE_BITS[name])
        if types & _FRESH_STARTS[name]:
            held.clear()
        held.append((packet, is_spare))
        if not (is_spare and types) or types & _SETTINGS[name] or len(held) > _MOST_HELD:
            yield from held
            held.clear()
    yield from held


def _unit_types(data: memoryview, length_bytes: int, shift: int, mask: int) -> set[int]:
    """None at all unless the units fill the packet exactly."""
    types, at = set(), 0
    while at + length_bytes < len(data) and (length := int.from_bytes(data[at : at + length_bytes])):
        types.add(data[at + length_bytes] >> shift & mask)
        at += length_bytes + length
    return types if at == len(data) else set()
