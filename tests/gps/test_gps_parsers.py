import time
from contextlib import suppress
from datetime import datetime

import numpy as np
import pytest
from gps_logs import START, card_rows, gga, gpx, gpx_of, latitude_at, nmea, points, rmc, sentence
from hypothesis import given, settings
from hypothesis import strategies as st

from roadtell.gps.embedded import parse_exiftool
from roadtell.gps.gpx import parse_gpx
from roadtell.gps.log import Unusable, epoch_s
from roadtell.gps.nmea import parse_nmea
from roadtell.gps.seventy_mai import CardLog

RECORDING = "NO20260314-081500-000042F.MP4"


def seconds(log):
    return list(log.times_s - epoch_s(START))


def test_rmc_gives_degrees_and_metres_a_second():
    log = parse_nmea(sentence("GPRMC,123519.5,A,3351.000,S,07030.600,W,010.0,084.4,230324,003.1,W").encode())
    assert log.times_s == [epoch_s(datetime(2024, 3, 23, 12, 35, 19, 500_000))]
    assert (log.latitudes[0], log.longitudes[0], log.speeds_mps[0]) == pytest.approx((-33.85, -70.51, 5.14444))


def test_damaged_void_and_private_sentences_are_passed_over():
    lines = [
        *("junk \xff\n", rmc(0, talker="GN"), "\0" * 99, rmc(1, talker="GL"), rmc(2).replace(",N,", ",S,")),
        *(rmc(3, void=True), rmc(4, talker="PG"), rmc(5)[:40] + "\n", rmc(6)[:-5] + "\n", rmc(7).strip(), rmc(8)),
        sentence(rmc(9)[1:-5] + ",N"),
    ]
    assert seconds(parse_nmea("".join(lines).encode("latin-1"))) == [0, 1, 6, 7, 8]


def test_gga_and_vtg_stand_in_for_rmc_across_midnight():
    start, speed = datetime(2026, 3, 14, 23, 59, 58), sentence("GNVTG,0.0,T,,M,30.0,N,55.6,K,A")
    log = parse_nmea("".join(gga(second, start) + speed for second in range(4)).encode())
    assert list(log.times_s) == [86_398, 86_399, 86_400, 86_401]
    assert log.speeds_mps == pytest.approx(15.433, abs=1e-3)
    assert not log.has_dates


@pytest.mark.parametrize(
    ("extra", "speed_mps", "is_derived"),
    [
        ("<speed>14</speed>", 14, False),
        ("<extensions><x:TrackPointExtension><x:speed> 14 </x:speed></x:TrackPointExtension></extensions>", 14, False),
        ("", 15, True),
        ("<speed>54</speed>", 15, True),  # km/h
        ("<speed>0</speed>", 15, True),
        ("<speed>-1</speed>", 15, True),
    ],
)
def test_gpx_speed(extra, speed_mps, is_derived):
    log = parse_gpx(gpx(range(20), extra=extra).encode())
    assert log.speeds_mps == pytest.approx(speed_mps, abs=0.02)
    assert log.speed_is_derived == is_derived


def test_segments_are_put_in_order_and_bad_points_dropped():
    nowhere = points([3], longitude=0, latitude=lambda _: 0) + points([4], longitude=181)
    log = parse_gpx(gpx_of(points([20, 21, 22]), points([0, 1, 1, 2]) + nowhere + points([5, 900, 6, 7])).encode())
    assert seconds(log) == [0, 1, 2, 5, 6, 7, 20, 21, 22]


@pytest.mark.parametrize(("rate_hz", "kept"), [(1, 10), (5, 50), (10, 50), (18, 50)])
def test_at_most_about_five_fixes_a_second_are_kept(rate_hz, kept):
    log = parse_gpx(gpx(np.arange(10 * rate_hz) / rate_hz + 0.1).encode())
    assert kept <= len(log.times_s) <= kept + 1


def test_a_gpx_that_lost_power_keeps_its_points():
    assert seconds(parse_gpx(gpx(range(5))[:-60].encode() + b"\0" * 512)) == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("parse", "content", "cause"),
    [
        (parse_gpx, "", "not XML"),
        (parse_gpx, '<?xml version="1.0" encoding="nonesuch"?><gpx/>', "not XML"),
        (parse_gpx, '<gpx><wpt lat="1" lon="1"/></gpx>', "no track points"),
        (parse_gpx, '<gpx><trkpt lat="1" lon="1"/></gpx>', "no times"),
        (parse_gpx, "<a>" * 1000, "nested"),
        (parse_nmea, "hello", "no NMEA"),
        (parse_nmea, nmea(range(3), void=True), "no fix"),
        (parse_nmea, nmea(range(3)).replace(",E,", ",W,"), "checksums"),
        (CardLog, card_rows(range(3), "x.mp4"), "names a 70mai video"),
    ],
)
def test_a_refusal_says_why(parse, content, cause):
    with pytest.raises(Unusable, match=cause):
        parse(content.encode())


def test_an_entity_bomb_is_refused_at_once():
    entities = "".join(f'<!ENTITY e{level + 1} "{f"&e{level};" * 10}">' for level in range(9))
    began = time.process_time()
    with pytest.raises(Unusable, match="DTD"):
        parse_gpx(f'<!DOCTYPE gpx [<!ENTITY e0 "ha">{entities}]><gpx>&e9;</gpx>'.encode("utf-16"))
    assert time.process_time() - began < 0.5


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.sets(st.integers(0, 100_000), min_size=1, max_size=20).map(sorted))
def test_the_formats_agree_on_any_drive(times):
    card = CardLog(card_rows(times, RECORDING).encode()).log_of(RECORDING)
    for log in (parse_nmea(nmea(times).encode()), parse_gpx(gpx(times).encode()), card):
        assert seconds(log) == times
        assert log.latitudes == pytest.approx(latitude_at(np.array(times)), abs=1e-6)
        assert log.speeds_mps == pytest.approx(15, abs=0.01)


def _embedded(content):
    found = parse_exiftool(content.decode(errors="replace"))
    return found and found.log


_PRINTED = "[Doc{0}] SampleTime: {0}\n[Doc{0}] GPSLatitude: 48\n[Doc{0}] GPSLongitude: 11\n[Doc{0}] GPSSpeed: 3\n"
_DAMAGE = st.sampled_from([b"", b"nan", b"inf", b"-", b"9" * 30, b"e300", b",", b"\n", b"."]) | st.binary(max_size=3)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("parse", "sound"),
    [
        (parse_gpx, gpx(range(5))),
        (parse_nmea, "".join(f"[177347610{second}000]{rmc(second)[:-5]}\n" for second in range(5))),
        (parse_nmea, "".join(gga(second)[:-5] + "\n$GPVTG,0,T,,M,30,N\n" for second in range(5))),
        (lambda content: CardLog(content).log_of(RECORDING), card_rows(range(5), RECORDING)),
        (_embedded, "".join(map(_PRINTED.format, range(5)))),
    ],
    ids=["gpx", "rmc", "gga", "70mai", "exiftool"],
)
@settings(derandomize=True, max_examples=60, deadline=None)
@given(edits=st.lists(st.tuples(st.integers(0, 999), st.integers(0, 9), _DAMAGE), min_size=1, max_size=8))
def test_a_damaged_file_gives_a_valid_log_or_a_refusal(parse, sound, edits):
    content = bytearray(sound.encode())
    for place, length, damage in edits:
        at = place * len(content) // 1000
        content[at : at + length] = damage
    with suppress(Unusable):
        if log := parse(bytes(content)):
            assert (np.diff(log.times_s) > 0).all()
            assert (np.abs(log.latitudes) <= 90).all() and (np.abs(log.longitudes) <= 180).all()
            assert not ((log.speeds_mps < 0) | (log.speeds_mps > 100)).any()
