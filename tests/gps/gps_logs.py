"""Generated logs of a drive north at 15 m/s, whose latitude tells the true time of any fix."""

import struct
from datetime import UTC, datetime, timedelta
from functools import reduce
from operator import xor

from roadtell.gps.finder import GpsFinder
from roadtell.video.names import start_time

START = datetime(2026, 3, 14, 7, 15)  # UTC; in Germany, where the drive is, clocks show 08:15
VIDEO = "2026_0314_081500_0042F.MP4"
SPEED_MPS = 15.0
DEGREES_A_SECOND = SPEED_MPS / 111_195


def latitude_at(second):
    return 48 + second * DEGREES_A_SECOND


def second_at_start(fixes):
    """The true time of the video's first picture, from START, by these fixes."""
    return round((fixes.latitudes[0] - 48) / DEGREES_A_SECOND - fixes.times_s[0], 1)


def sentence(body):
    return f"${body}*{reduce(xor, body.encode()):02X}\r\n"


def position(second):
    degrees, minutes = divmod(latitude_at(second) * 60, 60)
    return f"{degrees:02.0f}{minutes:08.5f},N,01100.00000,E"


def rmc(second, start=START, talker="GP", void=False):
    moment = start + timedelta(seconds=second)
    fix = "V,,,,," if void else f"A,{position(second)},{SPEED_MPS * 3600 / 1852:.3f}"
    return sentence(f"{talker}RMC,{moment:%H%M%S.%f}"[:-4] + f",{fix},0.0,{moment:%d%m%y},,")


def gga(second, start=START):
    return sentence(f"GNGGA,{start + timedelta(seconds=second):%H%M%S},{position(second)},1,08,0.9,545.4,M,46.9,M,,")


def nmea(seconds, **options):
    return "".join(rmc(second, **options) for second in seconds)


def camera_prefix(second, lead_s=3600):
    return f"[{(START.replace(tzinfo=UTC).timestamp() + second + lead_s) * 1000:.0f}]"


def points(seconds, extra="<speed>15</speed>", zone="Z", start=START, longitude=11, latitude=latitude_at):
    return "".join(
        f'<trkpt lat="{latitude(second):.7f}" lon="{longitude}">'
        f"<time>{(start + timedelta(seconds=second)).isoformat()}{zone}</time>{extra}</trkpt>\n"
        for second in seconds
    )


def gpx_of(*segments):
    track = "".join(f"<trkseg>\n{segment}</trkseg>" for segment in segments)
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n<gpx xmlns="http://www.topografix.com/GPX/1/1" xmlns:x="urn:x">'
        f"<metadata><time>2001-01-01T00:00:00Z</time></metadata><trk>{track}</trk></gpx>\n"
    )


def gpx(seconds, **options):
    return gpx_of(points(seconds, **options))


def card_rows(seconds, name, status="A"):
    behind_utc_s = START.replace(tzinfo=UTC).timestamp() - 8 * 3600
    return "".join(
        f"{behind_utc_s + second:.0f},{status},{latitude_at(second):.6f},11.0,9000,1500,0,100,0,{name},0,0,0\r\n"
        for second in seconds
    )


def blackvue_mp4(sentences):
    """Only the boxes that hold its GPS."""

    def box(kind, content):
        return struct.pack(">I", 8 + len(content)) + kind + content

    inside = box(b"cprt", b"Pittasoft Co., Ltd.;DR900X") + box(b"gps ", sentences.encode())
    return box(b"ftyp", b"mp42\0\0\0\0mp42isom") + box(b"free", inside)


def write(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())


def find(root, files, video=VIDEO, duration_s=60.0, started=None):
    write(root, {video: ""} | files)
    return GpsFinder().fixes(root / video, root, started or start_time((root / video).name), duration_s)
