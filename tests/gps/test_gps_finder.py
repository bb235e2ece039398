import time
from datetime import datetime, timedelta
from pathlib import Path
from types import SimpleNamespace

import pytest
from gps_logs import (
    START,
    VIDEO,
    camera_prefix,
    card_rows,
    find,
    gga,
    gpx,
    latitude_at,
    nmea,
    rmc,
    second_at_start,
    sentence,
    write,
)

from roadtell.gps import shelf
from roadtell.gps.embedded import Embedded
from roadtell.gps.finder import GpsFinder
from roadtell.gps.nmea import parse_nmea
from roadtell.video.names import start_time

STEM = Path(VIDEO).stem
LOCAL = START + timedelta(hours=1)
MINUTE = range(60)
HOURS = range(-4 * 3600, 4 * 3600, 30)


@pytest.fixture(autouse=True)
def no_exiftool(monkeypatch):
    monkeypatch.setenv("PATH", "")


def videos_at(*minutes):
    return {f"{LOCAL + timedelta(minutes=minute):%Y_%m%d_%H%M%S}_0042F.MP4": "" for minute in minutes}


@pytest.mark.parametrize(
    "name",
    [f"{STEM.lower()}.NMEA", f"card/{VIDEO}.nma", f"card/.GPS/{STEM}.gps", f"GPS/{STEM}.txt", f"card/a/{STEM}.gpx"],
)
def test_sidecars_are_found_beside_above_and_in_gps_folders(tmp_path, name):
    fixes, notes = find(tmp_path, {name: nmea(MINUTE)}, video=f"card/a/{VIDEO}")
    assert (fixes.source, second_at_start(fixes), notes) == (Path(name).name, 0, [])


def test_nothing_is_read_above_the_root_or_from_other_kinds_of_file(tmp_path):
    write(tmp_path, {f"{STEM}.gpx": gpx(MINUTE), "GPS/day.gpx": gpx(MINUTE)})
    others = {f"{STEM}.txt": "a witness's phone number", f"._{STEM}.gpx": "\0", f"{STEM}.gpx/inside": ""}
    assert find(tmp_path / "card", others) == (None, [])


def test_a_namesakes_sidecar_is_left_to_it(tmp_path):
    assert find(tmp_path, {"road.mp4": "", "road.gpx": gpx(MINUTE)}, video="other/road.mp4") == (None, [])


def test_a_broken_source_is_noted_and_the_next_one_used(tmp_path):
    fixes, notes = find(tmp_path, {f"{STEM}.gpx": "oops", f"{STEM}.nmea": nmea(MINUTE), "day.gpx": gpx(MINUTE)})
    assert fixes.source == f"{STEM}.nmea"
    assert [note.partition(" (")[0] for note in notes] == [f"{STEM}.gpx: not XML"]


def test_a_log_past_the_limit_is_noted(tmp_path, monkeypatch):
    monkeypatch.setattr(shelf, "MAX_LOG_BYTES", 1000)
    fixes, notes = find(tmp_path, {f"{STEM}.gpx": gpx(MINUTE)})
    assert fixes is None and "may be at most" in notes[0]


_WAKING = rmc(0, start=datetime(1980, 1, 6), void=True)
_DATELESS = "".join(sentence(f"GPRMC,0715{second:02},V,,,,,,,,,") for second in range(25))
_MIDNIGHT = datetime(2026, 3, 14, 23, 59, 30)


@pytest.mark.parametrize(
    ("content", "started"),
    [
        (nmea(MINUTE), datetime(2000, 1, 1)),  # a clock that was never set
        (nmea(range(25), void=True) + nmea(range(25, 60)), datetime(2000, 1, 1)),
        (_DATELESS + nmea(range(25, 60)), datetime(2000, 1, 1)),
        (_WAKING + nmea(MINUTE), datetime(2000, 1, 1)),
        (nmea(range(25, 60)), LOCAL + timedelta(seconds=7)),  # a late first fix, and a fast clock
        (nmea(range(25, 60)), START + timedelta(hours=8, seconds=-9)),  # the factory's zone
        (nmea(range(30)), LOCAL + timedelta(seconds=4)),  # into a tunnel
        (nmea(range(20, 40)), LOCAL),
        (nmea(range(-100, 300), start=LOCAL), LOCAL),  # local time
        (nmea(range(-100, 300), start=_MIDNIGHT), _MIDNIGHT + timedelta(hours=1)),
        ("".join(gga(second, _MIDNIGHT) for second in range(-100, 300)), _MIDNIGHT + timedelta(hours=1)),
        (nmea(range(-2400, 2400, 2)), LOCAL),  # +1:30 is no zone, and nowhere near is on +0:30
    ],
    ids=range(12),
)
def test_a_sidecar_is_lined_up(tmp_path, content, started):
    fixes, notes = find(tmp_path, {f"{STEM}.nmea": content}, started=started)
    assert (second_at_start(fixes), notes) == (0, [])
    assert fixes.times_s[0] >= -3 and fixes.times_s[-1] <= 63


@pytest.mark.parametrize(
    ("video", "seconds", "cause"),
    [
        ("GRMN0042.MP4", range(25, 60), "whose start time is not known"),
        ("2000_0101_000000_0001F.MP4", range(25, 60), "its times do not cover this video"),
        (VIDEO, HOURS, "time zone is not known (it may be UTC +0, +1, +2, +3)"),
    ],
)
def test_a_sidecar_that_cannot_be_lined_up_gives_a_note(tmp_path, video, seconds, cause):
    fixes, (note,) = find(tmp_path, {f"{video}.gpx": gpx(seconds)}, video=video)
    assert fixes is None and note.startswith(f"{video}.gpx: ") and cause in note


def test_blackvues_own_clock_places_its_fixes(tmp_path):
    lead_s = 3600 + 437
    content = "".join(camera_prefix(second, lead_s) + rmc(second) for second in range(-8, 30))
    fixes, _ = find(tmp_path, {"20260314_082217_N.gps": content}, video="20260314_082217_NF.mp4")
    assert (second_at_start(fixes), fixes.times_s[0]) == (0, -3)


def test_70mai_rows_serve_every_channel_whatever_the_clock(tmp_path):
    rows = card_rows(range(40, 60), "NO20260314-082217-000001B.MP4")  # a late first fix
    rows += "0,V, 0.000000,      nan,-5,41,0,0,0,0,0,0,0\n" + card_rows(range(60, 90), "NO20260314-082317-000002B.MP4")
    log = {"GPSData000001.txt": "$V02\n" + rows}
    for name, second in [("082217-000001F", 0), ("082317-000002F", 60), ("082318-000003I", 61)]:
        fixes, notes = find(tmp_path, log, video=f"Normal/Front/NO20260314-{name}.MP4")
        assert (second_at_start(fixes), fixes.speeds_mps[0], notes) == (second, 15, [])
    for name in ("092317-000009F", "082317-000900F"):
        assert find(tmp_path, log, video=f"Normal/Front/NO20260314-{name}.MP4") == (None, [])


def test_a_70mai_card(shared_data):
    card = shared_data / "containers" / "70mai"
    video = card / "Normal" / "Interior" / "NO20260101-120002-000002I.MP4"
    fixes, notes = GpsFinder().fixes(video, card, start_time(video.name), 2.0)
    assert (fixes.position_at(0), fixes.speed_at(1), notes) == ((50.0002, 30.0), 13.89, [])


def _parked_but_for_ten_minutes(second):
    return latitude_at(min(max(second, -60), 600))


@pytest.mark.parametrize(
    ("log", "minutes"),
    [
        (gpx(range(-600, 600, 2)), [0]),  # only one zone fits
        (gpx(HOURS, start=LOCAL, zone="+01:00"), [0]),
        (gpx(range(-3700, 3700, 10)), range(-60, 60, 3)),  # only one zone fits them all
        (gpx(range(-4 * 3600, 4 * 3600, 10), extra="", latitude=_parked_but_for_ten_minutes), [0, 3, 6]),
        (gpx(range(-600, 600, 2), start=LOCAL - timedelta(hours=5.5), longitude=77), [0]),
    ],
    ids=["short", "stated", "siblings", "motion", "india"],
)
def test_a_phones_log_is_lined_up(tmp_path, log, minutes):
    fixes, notes = find(tmp_path, {"day.gpx": log} | videos_at(*minutes))
    assert (fixes.source, second_at_start(fixes), notes) == ("day.gpx", 0, [])


@pytest.mark.parametrize(
    ("seconds", "minutes"),
    [(HOURS, [0, 3, 6]), (range(-600, 600, 2), [0, 60])],  # the second may be of either video
)
def test_a_phones_log_that_fits_several_zones_gives_a_note(tmp_path, seconds, minutes):
    fixes, (note,) = find(tmp_path, {"day.gpx": gpx(seconds)} | videos_at(*minutes))
    assert fixes is None and note.startswith("day.gpx: cannot tell")


def test_the_logs_of_two_drives_settle_the_zone_together(tmp_path):
    logs = {"out.gpx": gpx(range(-600, 600, 2)), "back.nmea": nmea(range(3000, 4200, 2))} | videos_at(0, 60)
    found = [find(tmp_path, logs, video=video)[0] for video in videos_at(0, 60)]
    assert [(fixes.source, second_at_start(fixes)) for fixes in found] == [("out.gpx", 0), ("back.nmea", 3600)]


def test_a_containers_time_may_be_utc_whatever_zone_the_log_states(tmp_path):
    log = {"day.gpx": gpx(range(-600, 600, 2), start=LOCAL, zone="+01:00")}
    assert second_at_start(find(tmp_path, log, video="IMG_0001.MOV", started=START)[0]) == 0


@pytest.mark.parametrize(
    "files",
    [
        {"day.gpx": gpx(range(90_000, 90_060))},
        {"day.gpx": gpx(range(6 * 3600, 6 * 3600 + 600))},  # it would fit in New York
        {"day.gpx": gpx(range(-3700, -3000), start=LOCAL, zone="+01:00")},
        {"2026_0314_071500_0042F.gpx": gpx(range(-3600, -3540))} | videos_at(-60),
    ],
    ids=["another day", "another zone", "stated zone", "another's sidecar"],
)
def test_a_log_of_other_videos_is_neither_used_nor_noted(tmp_path, files):
    assert find(tmp_path, files) == (None, [])


def test_the_stamp_follows_the_sources_that_may_apply(tmp_path, monkeypatch):
    def stamp_after(files):
        write(tmp_path, files)
        return GpsFinder().stamp(tmp_path / "a" / VIDEO, tmp_path)

    bare = stamp_after({f"a/{VIDEO}": ""})
    assert stamp_after({"a/other.mp4": "", "a/other.gpx": "x", "b/day.gpx": "x"}) == bare
    changes = [{f"a/{STEM}.gpx": "x"}, {f"a/{STEM}.gpx": "xy"}, {"GPSData1.txt": "x"}, {"GPS/d.gpx": "x"}]
    stamps = [bare, *map(stamp_after, [*changes, {"a/sibling.mp4": ""}])]
    (tmp_path / "exiftool").touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    stamps.append(stamp_after({}))
    (tmp_path / "a" / f"{STEM}.gpx").unlink()
    assert len({*stamps, stamp_after({})}) == 8


@pytest.mark.parametrize("is_inside", [True, False])
def test_exiftool_runs_again_only_if_the_video_changed_or_its_log_went(tmp_path, monkeypatch, is_inside):
    runs, inside = [], Embedded(parse_nmea(nmea(MINUTE).encode()), False) if is_inside else None
    monkeypatch.setattr("shutil.which", lambda name: name)
    monkeypatch.setattr("roadtell.gps.finder.read_embedded", lambda *_: runs.append(1) or inside)

    def after(earlier, files):
        write(tmp_path, files)
        finder, video = GpsFinder(), tmp_path / VIDEO
        fixes, _ = finder.fixes(video, tmp_path, None, 60, earlier)
        return SimpleNamespace(gps_stamp=finder.stamp(video, tmp_path), fixes=fixes)

    first = after(None, {VIDEO: "", "notes.txt": "a"})
    second = after(first, {"other.mp4": "", "more.txt": "b"})
    assert (len(runs), second.fixes, bool(first.fixes)) == (1, first.fixes, is_inside)
    logged = after(second, {f"{STEM}.nmea": nmea(MINUTE)})
    assert (len(runs), logged.fixes.source) == (1, f"{STEM}.nmea")
    (tmp_path / f"{STEM}.nmea").unlink()
    after(after(logged, {}), {VIDEO: "longer"})
    assert len(runs) == 3


def test_stamps_are_cheap(tmp_path, monkeypatch):
    videos = videos_at(*range(500))
    write(tmp_path, videos | {f"{name}.gpx": "" for name in videos} | {"day.gpx": ""})
    monkeypatch.delattr(Path, "open")
    began, finder = time.process_time(), GpsFinder()
    assert len({finder.stamp(tmp_path / name, tmp_path) for name in videos}) == 500
    assert time.process_time() - began < 0.5


def test_a_log_is_parsed_again_only_after_memory_ran_short(tmp_path, monkeypatch):
    write(tmp_path, {f"{name}.nmea": nmea(MINUTE) for name in "abc"})
    read, read_log = [], shelf.read_log
    monkeypatch.setattr(shelf, "read_log", lambda path: read.append(path.stem) or read_log(path))
    monkeypatch.setattr(shelf, "MAX_KEPT_READINGS", 150)
    finder = GpsFinder()
    for name in "ababacab":
        finder.fixes(tmp_path / f"{name}.mp4", tmp_path, None, 60)
    assert "".join(read) == "abcb"
