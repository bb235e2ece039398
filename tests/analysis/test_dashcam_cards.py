"""Cards as dashcams write them, with scripted models."""

import shutil
from datetime import datetime, timedelta
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import roadtell
from cards import START, blackvue, write_gpx
from footage import cut_off, encode
from roadtell.analysis.card import Segment, in_streams, unwanted
from roadtell.analysis.inputs import Input
from roadtell.cli import main
from roadtell.video.names import channel, stream_key


@pytest.fixture(autouse=True)
def plain_drive(script):
    script.road, script.dark = [], ()


def on_the_trips_clock(results):
    starts_s = {video.path: video.trip_s for video in results.videos}
    return [
        (one.label, one.severity, *(round(time_s + starts_s[one.video], 1) for time_s in (one.start_s, one.end_s)))
        for one in results.events
    ]


@pytest.mark.parametrize(
    ("road", "cabin", "others"),
    [
        (
            "2026_0314_081500_0042F.MP4",
            "2026_0314_081500_0043I.MP4",
            "2026_0314_081500_0044R.MP4 2026_0314_081500_0045T.MP4 2026_0314_091500_0046PF.MP4",
        ),
        (
            "20260314_081500_NF.mp4",
            "20260314_081500_NI.mp4",
            "20260314_081500_NR.mp4 20260314_081500_NO.mp4 20260314_091500_PF.mp4",
        ),
        (
            "260314_081500_042_FH.MP4",
            None,
            "260314_081500_042_FL.MP4 260314_081500_042_RH.MP4 260314_081500_042_BH.MP4",
        ),
        ("GRMN0042.MP4", None, "GRMN0042.GLV"),
        ("20260314_081500_0042_N_A.MP4", "20260314_081500_0042_N_B.MP4", "20260314_081500_0042_N_C.MP4"),
        (
            "NO20260314-081500-000042F.MP4",
            "NO20260314-081500-000042I.MP4",
            "NO20260314-081500-000042B.MP4 NO20260314-081500-000042R.MP4 LA20260314-091500-000043F.MP4",
        ),
        ("REC_2026_03_14_08_15_00_F.MP4", None, "REC_2026_03_14_08_15_00_R.MP4"),
        ("2026-03-14_08-15-00-front.mp4", None, "2026-03-14_08-15-00-back.mp4 2026-03-14_08-15-00-left_repeater.mp4"),
        ("holiday.mov", None, "GL010042.LRV"),
    ],
)
def test_each_makes_front_and_cabin_are_analysed_and_the_rest_is_skipped_with_a_reason(road, cabin, others, capsys):
    wanted, source = [name for name in (road, cabin) if name], encode(Path("card/source.mp4"), 30)
    for name in (*wanted, *others.split()):
        shutil.copy(source, f"card/{name}")
    source.unlink()
    assert main(["analyze", "card", "--out", "out", "--no-report"]) == 0
    results, said = roadtell.read_results("out/events.json"), capsys.readouterr().out
    assert {Path(one.path).name: one.camera for one in results.videos} == dict(
        zip(wanted, ("road", "cabin"), strict=False)
    )
    assert {Path(one.path).name for one in results.skipped} == {*others.split()}
    assert all(f"{one.path}: skipped, {one.reason}" in said for one in results.skipped)
    assert len(results.trips) == 1
    assert results.videos[0].started == (None if road[0] in "Gh" else "2026-03-14T08:15:00")


def test_a_small_copy_serves_when_it_is_all_there_is_and_a_named_file_can_be_insisted_on():
    assert not unwanted([Input("260314_081500_042_FL.MP4")])
    rear = blackvue(".", 0, 1, "NR")
    assert not roadtell.analyze(rear).videos
    assert roadtell.analyze(rear, camera="road").videos[0].status == "ok"


@pytest.mark.parametrize(("first_s", "overlap_s"), [(4, 0), (4.5, 0), (4.9, 0), (4.5, 0.7), (4, 2), (5, 1.2)])
def test_a_manoeuvre_across_a_boundary_is_the_one_event_that_it_is_in_one_file(script, first_s, overlap_s):
    script.road = [
        (range(90, 200), "cutting", 0.9),
        (range(100, 130), "lane_change", 0.8),
        (range(270, 290), "cutting", 0.9),
    ]
    whole = roadtell.analyze(blackvue("whole", 0, 10))
    blackvue("card", 0, first_s), blackvue("card", first_s - overlap_s, 10 - first_s + overlap_s)
    results = roadtell.analyze("card")
    assert len(whole.events) == 3
    assert sorted(on_the_trips_clock(results)) == sorted(on_the_trips_clock(whole))
    assert [trip.duration_s for trip in results.trips] == [10]


def test_an_events_ids_are_those_of_its_own_files_tracks_and_its_time_is_the_cameras(script):
    script.road = [(range(330, 390), "cutting", 0.9)]
    blackvue("card", 0, 10), blackvue("card", 10, 4)
    results = roadtell.analyze("card", "out", report=False)
    (event,), (_, second) = results.events, results.videos
    assert (event.video, event.time) == (second.path, "2026-03-14T08:15:11")
    assert f"\n{event.peak_s},{event.agent.id},car," in Path("out", second.tracks).read_text() and event.agent.id != 7


def test_phone_use_across_a_boundary_is_timed_whole_and_weighed_against_the_next_files_road(script):
    script.on_the_phone, script.road = range(55, 175), [(range(135, 175), "cutting", 0.9)]
    for start_s in (0, 4):
        blackvue("card", start_s), blackvue("card", start_s, ending="NI")
    cut_in, phone = sorted(roadtell.analyze("card").events, key=lambda one: one.label)
    assert (phone.start_s, phone.end_s) == pytest.approx((2, 6), abs=0.05)
    assert (phone.severity_alone, phone.severity) == ("warning", "critical")
    assert (Path(phone.video).name, Path(cut_in.video).name) == ("20260314_081500_NI.mp4", "20260314_081504_NF.mp4")
    assert cut_in.severity_reason == "the driver was distracted"


def test_a_short_stop_stays_in_the_trip_and_a_long_one_or_another_vehicle_does_not(script):
    script.road = [(range(100, 140), "cutting", 0.9)]
    blackvue("van1", 0), blackvue("van1", 4, named_s=64), blackvue("van1", 8, named_s=1000), blackvue("van2", 4)
    results = roadtell.analyze(["van1", "van2"])
    assert [trip.duration_s for trip in results.trips] == [68, 4, 4]
    assert len(results.events) == 3  # nothing is followed across a minute that was not filmed


def test_files_of_no_known_make_are_joined_by_the_time_in_their_names_or_inside_them(script):
    script.road = [(range(40, 80), "cutting", 0.9)]
    for number in range(2):
        encode(Path(f"a/2026051113401{2 * number}_07364{number}A.TS"), first=60 * number)
        made = {"creation_time": f"2026-03-14T08:15:0{2 * number}Z"}
        encode(
            Path(f"b/GRMN004{number}.MP4"),
            first=60 * number,
            prepare=lambda one, made=made: one.container.metadata.update(made),
        )
        encode(
            Path(f"c/cut{number}00.mp4"),
            prepare=lambda one: one.container.metadata.update(creation_time="2026-03-14T08:15:00Z"),
        )
    results = roadtell.analyze(["a", "b", "c"])
    assert [trip.duration_s for trip in results.trips] == [4, 4, 2, 2] and not results.skipped
    assert [one.time for one in results.events[:2]] == ["2026-05-11T13:40:11", "2026-03-14T08:15:01"]


def test_locked_copies_count_once_even_after_the_loop_has_overwritten_what_they_copy(script):
    script.road = [(range(100, 140), "cutting", 0.9)]
    first, second = blackvue("card", 0), blackvue("card", 4)
    Path("card/RO").mkdir()
    copies = {shutil.copy(first, "card/RO"), blackvue("card", 2, 4, "EF")}
    results = roadtell.analyze("card", "out", report=False)
    assert {one.path for one in results.skipped} == copies and len(results.events) == 1
    Path(first).unlink(), Path(second).unlink(), blackvue("card", 20)
    roadtell.analyze("card", "out", report=False)
    assert len(roadtell.read_results("out/events.json").events) == 1


def test_a_locked_copy_that_was_analysed_before_its_card_counts_once_with_it(script):
    script.road = [(range(100, 140), "cutting", 0.9)]
    blackvue("card", 0), blackvue("card", 4), blackvue("card/RO", 2, 4, "EF")
    assert len(roadtell.analyze("card/RO", "out").events) == 1
    for _ in range(2):
        results = roadtell.analyze("card", "out")
        assert results == roadtell.analyze("card", "out") and len(results.events) == len(results.trips) == 1
    assert len(script.measured) == 3


@pytest.mark.parametrize(("ending", "named_s", "length_s"), [("NF", 1, 6), ("EF", 2, 4), ("NF", 3, 8), ("EF", 0, 8)])
def test_other_footage_with_the_same_time_from_a_clock_that_was_reset_is_never_taken_for_a_copy(
    script, ending, named_s, length_s
):
    script.road = [(range(100, 140), "cutting", 0.9), (range(620, 660), "lane_change", 0.9)]
    blackvue("card", 0, 8), blackvue("card", 20, length_s, ending, named_s=named_s)
    results = roadtell.analyze("card", "out", report=False)
    assert (len(results.trips), len(results.events), results.skipped) == (2, 2, [])
    assert roadtell.analyze("card", "out", report=False) == results and len(script.measured) == 2


def test_a_locked_copy_stands_in_for_a_file_that_cannot_be_read(script):
    script.road = [(range(100, 140), "cutting", 0.9)]
    blackvue("card", 0), blackvue("card/RO", 4), Path("card/20260314_081504_NF.mp4").write_bytes(b"broken")
    results = roadtell.analyze("card")
    assert [video.status for video in results.videos] == ["ok", "failed", "ok"] and len(results.events) == 1


def test_a_locked_clip_that_was_moved_or_is_the_only_whole_copy_takes_its_place_in_the_trip(script):
    script.road = [(range(100, 140), "cutting", 0.9), (range(330, 350), "lane_change", 0.9)]
    blackvue("card", 0), blackvue("card/RO", 4), blackvue("card/RO", 8)
    cut_off(encode(Path("card/20260314_081508_NF.mp4"), 120, first=240, muxer={"movflags": "faststart"}), 0.55)
    results = roadtell.analyze("card", "out", report=False)
    assert [one[0] for one in on_the_trips_clock(results)] == ["cutting", "lane_change"]
    assert [trip.duration_s for trip in results.trips] == [12]
    script.measured.clear()
    assert roadtell.analyze("card", "out", report=False).events == results.events and not script.measured


@settings(
    derandomize=True, max_examples=200, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture]
)
@given(st.lists(st.tuples(st.integers(0, 200), st.sampled_from([10, 20, 60]), st.booleans()), max_size=8, unique=True))
def test_leaving_out_copies_loses_no_footage_and_keeps_none_that_another_file_has_whole(files):
    segments = [
        Segment(Input(str(number)), length_s, START + timedelta(seconds=start_s), "front", is_locked, True)
        for number, (start_s, length_s, is_locked) in enumerate(files)
    ]
    streams, copies = in_streams(segments, (), lambda one, other: True)
    kept = [one for stream in streams for one in stream]
    assert len(kept) + len(copies) == len(segments)
    assert len({one.span_s for one in kept}) == len(kept)
    seconds = {second for one in kept for second in range(*map(int, one.span_s))}
    for one in segments:  # but for what the rounding of names leaves between two files
        missing = {*range(*map(int, one.span_s))} - seconds
        assert not any(second + 1 in missing for second in missing)


def test_names_of_one_camera_share_a_stream_and_others_do_not():
    same = ["DCIM/Movie/2026_0314_081500_0042F.MP4", "DCIM/Movie/RO/2026_0314_081600_0045F.MP4"]
    others = ["DCIM/Movie/2026_0314_081500_0043I.MP4", "van2/DCIM/Movie/2026_0314_081500_0042F.MP4"]
    others += ["a/van101_20260314_081500.mp4", "a/van102_20260314_081600.mp4", "a/20260314_081500_van101.mp4"]
    assert len({stream_key(Path(name)) for name in same}) == 1
    assert len({stream_key(Path(name)) for name in same + others}) == 1 + len(others)
    assert (channel("20260314_081500_rear.mp4"), channel("rear_end_crash.mp4")) == ("other", None)


def test_gps_gives_speed_position_time_gaps_and_harsh_braking_across_files(script):
    script.road = [(range(30, 60), "cutting", 0.9)]
    blackvue("card", 0, 8), blackvue("card", 8, 8)
    before = roadtell.analyze("card", "out")
    write_gpx("card/day.gpx", [20] * 7 + [15.5, 11, 6.5] + [5] * 8)
    results = roadtell.analyze("card", "out")
    cut_in, braking = results.events
    assert (before.events[0].evidence["headway_s"], cut_in.evidence["headway_s"]) == (0.7, 0.3)
    assert (braking.label, braking.agent.kind, braking.evidence["ego_speed_kmh"]) == ("harsh_braking", "ego", 72)
    assert cut_in.position == pytest.approx((50.0002, 0.5), abs=1e-4)
    assert results.trips[0].distance_km == pytest.approx(0.2, abs=0.02)
    Path("card/day.gpx").unlink()
    script.measured.clear()
    assert roadtell.analyze("card", "out").events == results.events and not script.measured


def test_a_bad_log_is_named_and_costs_only_its_gps(caplog):
    Path(blackvue("card", 0, 1)).with_suffix(".gpx").write_text("<gpx><trk>")
    (video,) = roadtell.analyze("card").videos
    assert (video.status, video.gps) == ("ok", None) and "20260314_081500_NF.gpx" in video.message in caplog.text


def test_every_container_is_read_or_refused_with_its_cause(shared_data):
    folder = shared_data / "containers"
    results = roadtell.analyze(folder, "out", export="mp4")
    outcomes = {Path(one.path).name: one.message or one.status for one in results.videos}
    outcomes |= {Path(one.path).name: "skipped" for one in results.skipped}
    assert outcomes.keys() == {path.name for path in folder.rglob("*.*") if path.suffix != ".txt"}
    assert outcomes.pop("no_video_stream.mp4").endswith("the file has no video stream")
    assert all(outcome == ("skipped" if name.endswith("B.MP4") else "ok") for name, outcome in outcomes.items())
    of_70mai = [one for one in results.videos if "70mai" in one.path]
    assert len({one.trip for one in of_70mai}) == 1 and [one.trip_s for one in of_70mai] == [0, 2, 0, 2]
    assert of_70mai[0].gps == "GPSData000001.txt" and of_70mai[0].started == datetime(2026, 1, 1, 12).isoformat()
