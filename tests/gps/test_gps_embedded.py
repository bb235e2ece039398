import shutil
import sys
from pathlib import Path

import pytest
from gps_logs import blackvue_mp4, find, nmea, second_at_start, write

from roadtell.gps import embedded
from roadtell.gps.embedded import parse_exiftool
from roadtell.gps.finder import GpsFinder

needs_exiftool = pytest.mark.skipif(not shutil.which("exiftool"), reason="ExifTool is not installed")
FIX = "[Doc1] SampleTime: 0\n[Doc1] GPSLatitude: 48\n[Doc1] GPSLongitude: 11\n[Doc1] GPSSpeed: 36\n"


@pytest.mark.parametrize(
    ("version", "more", "speed_mps"),
    [
        ("12.57", "", 10),
        ("12.57", "[Doc1] GPSSpeedRef: M", 16.09),
        ("12.57", "[Doc1] GPSSpeedRef: N", 18.52),
        ("12.57", "[Doc1] GPSSpeed3D: 36", 36),  # a GoPro
        ("13.04", "[Doc1] GPSSpeed3D: 36", 10),
    ],
)
def test_the_unit_of_speed(version, more, speed_mps):
    found = parse_exiftool(f"[Main] ExifToolVersion: {version}\n{FIX}{more}\n")
    assert found.log.speeds_mps == pytest.approx([speed_mps], abs=0.01)


def test_a_sample_with_no_fix_and_the_position_of_the_whole_file_are_left_out():
    whole_file = "[Main] GPSLatitude: 1\n[Main] GPSLongitude: 1\n"
    assert parse_exiftool(whole_file) is None
    later = FIX.replace("Doc1", "Doc2").replace("Time: 0", "Time: 1")
    assert parse_exiftool(f"{whole_file}{FIX}[Doc1] GPSMeasureMode: 0\n{later}").log.times_s == [1]


@needs_exiftool
def test_a_gopro(shared_data):
    video = shared_data / "containers" / "gopro_data_streams.mp4"
    fixes, notes = GpsFinder().fixes(video, video.parent, None, 2.0)
    assert (fixes.source, notes) == ("embedded", [])
    assert 10 <= len(fixes.times_s) <= 11
    assert fixes.position_at(0) == pytest.approx((33.126497, -117.327354), abs=1e-5)
    assert fixes.speed_at(1.9) == pytest.approx(1.0, abs=0.1)


@needs_exiftool
@pytest.mark.skipif(sys.platform == "win32", reason="Windows allows no such names")
@pytest.mark.parametrize("name", ["-ver", "a\nb *é$(c).mp4 |"])
def test_a_dashcam_with_an_odd_name_and_a_users_configuration(tmp_path, monkeypatch, name):
    content = blackvue_mp4(nmea(range(60)))
    write(tmp_path, {name: content, ".ExifTool_config": "exit 3;"})
    monkeypatch.setenv("EXIFTOOL_HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    fixes, notes = GpsFinder().fixes(Path(name), Path(), None, 60)
    assert (second_at_start(fixes), fixes.speed_is_derived, notes) == (0, False, [])
    assert fixes.speeds_mps == pytest.approx(15, abs=0.01)
    assert (tmp_path / name).read_bytes() == content


@needs_exiftool
def test_a_video_with_no_gps_gives_no_note(tmp_path):
    assert find(tmp_path, {}) == (None, [])


@pytest.mark.skipif(sys.platform == "win32", reason="it needs a shell")
@pytest.mark.parametrize(
    ("script", "cause"),
    [("while :; do :; done", "did not finish in 0.3 s"), ("echo no Perl >&2; exit 2", "failed (no Perl)")],
)
def test_a_broken_exiftool_gives_a_note(tmp_path, monkeypatch, script, cause):
    write(tmp_path, {"exiftool": f"#!/bin/sh\n{script}\n"})
    (tmp_path / "exiftool").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(embedded, "TIMEOUT_S", 0.3)
    assert find(tmp_path, {}, video="a.mp4") == (None, [f"a.mp4: ExifTool {cause}"])
