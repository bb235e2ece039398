"""GPS inside a video, in any of the many forms that ExifTool knows."""

import math
import re
import subprocess
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from roadtell.gps.log import KNOT_MPS, Log, Readings, Unusable, epoch_s, number
from roadtell.storage.paths import on_disk

TIMEOUT_S = 120.0
_TAGS = (
    *("ExifToolVersion", "SampleTime", "SampleDuration", "GPSDateTime", "GPSMeasureMode"),
    *("GPSLatitude", "GPSLongitude", "GPSSpeed", "GPSSpeedRef", "GPSSpeed3D"),
)
# An empty name turns off the user's configuration, which is Perl code. It must come first.
_OPTIONS = ("-config", "", "-api", "LargeFileSupport=1", "-extractEmbedded", "-duplicates", "-n", "-S", "-G3")
_LINE = re.compile(r"^\[Doc(\d+)[-\d]*\] (\w+): (.*?)\r?$", re.MULTILINE)
_VERSION = re.compile(r"ExifToolVersion: (\d+\.\d+)")
_UNITS_MPS = {"K": 1 / 3.6, "M": 0.44704, "N": KNOT_MPS}
_GOPRO_IN_KMH_SINCE = 13.04  # before, ExifTool left GoPro's speeds in m/s; those of dashcams are in km/h

_Sample = dict[str, list[str]]  # each tag's values; GoPro packs a second of fixes into one sample


@dataclass(frozen=True)
class Embedded:
    log: Log
    is_on_video_clock: bool


def read_embedded(exiftool: str, video: Path) -> Embedded | None:
    try:
        with on_disk(video) as file:
            # An absolute path cannot be taken for an option.
            command = [exiftool, *_OPTIONS, *(f"-{tag}" for tag in _TAGS), str(file.absolute())]
            run = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=TIMEOUT_S)
    except subprocess.TimeoutExpired:
        raise Unusable(f"ExifTool did not finish in {TIMEOUT_S:g} s") from None
    except OSError as error:
        raise Unusable(f"ExifTool cannot be run ({error.strerror})") from error
    if not run.stdout:  # it prints its version even for a file that it does not know
        cause = run.stderr.decode(errors="replace").strip().partition("\n")[0][:100]
        raise Unusable(f"ExifTool failed ({cause or f'status {run.returncode}'})")
    return parse_exiftool(run.stdout.decode(errors="replace"))


def parse_exiftool(output: str) -> Embedded | None:
    """None if the video has no GPS track. A single position for the whole file, as phones write, is none."""
    documents: defaultdict[str, _Sample] = defaultdict(dict)
    for document, tag, value in _LINE.findall(output):
        documents[document].setdefault(tag, []).append(value)
    samples = [documents[key] for key in sorted(documents, key=float) if "GPSLatitude" in documents[key]]
    if not samples:
        return None
    version = float(match[1]) if (match := _VERSION.search(output)) else math.inf
    is_on_video_clock = all("SampleTime" in sample for sample in samples)
    if not is_on_video_clock and not any("GPSDateTime" in sample for sample in samples):
        raise Unusable("its GPS has no times")
    readings = Readings()
    for sample in samples:
        _add(readings, sample, is_on_video_clock, version)
    return Embedded(readings.log(), is_on_video_clock)


def _add(readings: Readings, sample: _Sample, is_on_video_clock: bool, version: float) -> None:
    def text(tag: str, index: int = 0) -> str:
        values = sample.get(tag, [""])
        return values[min(index, len(values) - 1)]

    is_old_gopro = "GPSSpeed3D" in sample and version < _GOPRO_IN_KMH_SINCE
    unit_mps = 1.0 if is_old_gopro else _UNITS_MPS.get(text("GPSSpeedRef") or "K", math.nan)
    count = len(sample["GPSLatitude"])
    step_s = number(text("SampleDuration") or "1") / count
    for index in range(count):
        if is_on_video_clock:
            time_s = number(text("SampleTime")) + index * step_s
        elif len(sample.get("GPSDateTime", ())) == count:
            time_s = _time_s(text("GPSDateTime", index))
        else:
            time_s = _time_s(text("GPSDateTime")) + index * step_s
        if text("GPSMeasureMode", index) == "0":  # with no fix, a GoPro repeats where it last had one
            readings.add(time_s)
        else:
            latitude, longitude = number(text("GPSLatitude", index)), number(text("GPSLongitude", index))
            readings.add(time_s, latitude, longitude, number(text("GPSSpeed", index)) * unit_mps)


def _time_s(text: str) -> float:
    try:
        return epoch_s(datetime.fromisoformat(text.replace(":", "-", 2)))
    except ValueError:
        return math.nan
