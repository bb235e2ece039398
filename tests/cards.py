"""Dashcam cards of numbered footage, at 30 pictures a second from 08:15:00."""

from datetime import datetime, timedelta
from pathlib import Path

from footage import encode

START = datetime(2026, 3, 14, 8, 15)


def blackvue(folder, start_s, length_s=4, ending="NF", start=START, named_s=None):
    """Its name has its start to the second only."""
    stamp = start + timedelta(seconds=int(start_s if named_s is None else named_s))
    path = Path(folder, f"{stamp:%Y%m%d_%H%M%S}_{ending}.mp4")
    return str(encode(path, round(30 * length_s), first=round(30 * start_s)))


def write_gpx(path, speeds_mps, start=START):
    """A fix a second, driving north, by a clock in UTC."""
    north_m, points = 0.0, []
    for second, (speed_mps, next_mps) in enumerate(zip(speeds_mps, [*speeds_mps[1:], 0], strict=True)):
        time = f"<time>{start + timedelta(seconds=second):%Y-%m-%dT%H:%M:%SZ}</time>"
        points.append(f'<trkpt lat="{50 + north_m / 111_195:.7f}" lon="0.5">{time}<speed>{speed_mps}</speed></trkpt>')
        north_m += (speed_mps + next_mps) / 2
    Path(path).write_text(f'<gpx version="1.0"><trk><trkseg>{"".join(points)}</trkseg></trk></gpx>')
