"""WebVTT subtitles, which show the events over the untouched video in any player."""

import html
from collections.abc import Callable
from pathlib import Path

from roadtell.events.types import Event, Unknown
from roadtell.exports.footage import Footage
from roadtell.exports.text import one_line, write_lines

_SHORTEST_CUE_MS = 200  # an event of one step has no length, and a cue must have some


def write_webvtt(path: Path, footage: Footage, words: Callable[[Event], str]) -> None:
    duration_ms = round(1000 * footage.video.duration_s)
    cues = [(_span_ms(event, duration_ms), words(event)) for event in footage.events]
    cues += [(_span_ms(stretch, duration_ms), f"Not judged: {stretch.reason}") for stretch in footage.video.unknown]
    # Escaping ">" also keeps "-->" out of the text, where it would start another cue.
    blocks = (
        f"{_timestamp(start_ms)} --> {_timestamp(end_ms)}\n{html.escape(one_line(text), quote=False)}\n"
        for (start_ms, end_ms), text in sorted(cues)
    )
    write_lines(path, ["WEBVTT\n", *blocks])


def _span_ms(stretch: Event | Unknown, duration_ms: int) -> tuple[int, int]:
    start_ms = max(min(round(1000 * stretch.start_s), duration_ms - _SHORTEST_CUE_MS), 0)
    return start_ms, min(max(round(1000 * stretch.end_s), start_ms + _SHORTEST_CUE_MS), duration_ms)


def _timestamp(time_ms: int) -> str:
    minutes, milliseconds = divmod(time_ms, 60_000)
    return f"{minutes // 60:02d}:{minutes % 60:02d}:{milliseconds / 1000:06.3f}"
