"""What a run found, for the terminal."""

from collections import Counter

from roadtell.analysis.store.folder import EVENTS_JSON, REPORT
from roadtell.arguments import StrPath
from roadtell.events.results import SEVERITIES, Results, VideoResult
from roadtell.events.types import Event
from roadtell.report import wording
from roadtell.storage.paths import locate

_MAX_EVENTS, _MAX_VIDEOS, _MAX_SKIPPED = 40, 60, 10


def print_summary(results: Results, out: StrPath, report: bool) -> None:
    """Each video with its events in order of time. From a long run, only the worst events and bad videos are listed."""
    listed = sorted(results.ranked()[:_MAX_EVENTS], key=lambda event: event.peak_s)
    counts = Counter(event.video for event in results.events)
    for video in results.videos:
        lines = [f"  {_line(event)}" for event in listed if event.video == video.path]
        if lines or video.status != "ok" or len(results.videos) <= _MAX_VIDEOS:
            print(f"{video.path}: {_outcome(video, counts[video.path])}", *lines, sep="\n")
    for skipped in results.skipped[:_MAX_SKIPPED]:
        print(f"{skipped.path}: skipped, {skipped.reason}")
    if len(results.skipped) > _MAX_SKIPPED:
        print(f"and {len(results.skipped) - _MAX_SKIPPED} more skipped, which {EVENTS_JSON} lists")

    severities = Counter(event.severity for event in results.events)
    total = wording.count(len(results.events), "event")
    if results.events:
        total += f" ({', '.join(f'{severities[name]} {name}' for name in SEVERITIES if severities[name])})"
    read = sum(video.status != "failed" for video in results.videos)
    trips = f" of {wording.count(len(results.trips), 'trip')}" if len(results.trips) < read else ""
    print(f"\n{total} in {wording.count(read, 'video')}{trips}." if read else "\nNo video was analysed.")
    if len(listed) < len(results.events):
        print(f"The worst {len(listed)} are listed above.")
    print(f"Events: {locate(out) / EVENTS_JSON}")
    if report:
        print(f"Report: {locate(out) / REPORT}")


def _outcome(video: VideoResult, event_count: int) -> str:
    if video.status == "failed":
        return "not analysed"
    parts = [f"{wording.count(event_count, 'event')} in {wording.duration(video.duration_s)}"]
    if video.started:
        parts[0] += f" from {video.started.replace('T', ' ')}"
    if video.status == "partial":
        parts.append("read in part")
    if video.unknown:
        reasons = ", ".join(dict.fromkeys(stretch.reason for stretch in video.unknown))
        parts.append(f"{wording.duration(video.unknown_s)} not judged ({reasons})")
    return "; ".join(parts)


def _line(event: Event) -> str:
    text = f"{wording.clock(event.peak_s, 1):>7}  {event.severity:<8}  {event.label:<14}  {wording.sentence(event)}"
    return " ".join([text, *filter(None, (wording.meanwhile(event), wording.change_of_severity(event)))])
