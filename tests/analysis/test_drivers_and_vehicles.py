from pathlib import Path

import pytest

import roadtell
from cards import blackvue
from roadtell import UsageError, VideoResult
from roadtell.analysis.trips.crew import Crew


def names(results):
    return [(video.driver, video.vehicle) for video in results.videos]


def test_names_come_from_folders_or_the_call_and_stay_until_others_are_given(script):
    blackvue("fleet/van 1/förare 1/DCIM", 0, 1), blackvue("fleet/van 2", 0, 1)
    expected = [("förare 1", "van 1"), (None, "van 2")]
    assert names(roadtell.analyze("fleet", "out", folders="vehicle/driver", report=False)) == expected
    assert names(roadtell.analyze("fleet", "out", report=False)) == expected
    roadtell.analyze("fleet/van 2", "out", driver="=D2", report=False)
    assert [(trip.driver, trip.vehicle) for trip in roadtell.read_results("out/events.json").trips] == [
        expected[0],
        ("=D2", "van 2"),
    ]
    assert ",'=D2,van 2," in Path("out/events.csv").read_text() and len(script.measured) == 2
    Path("t.csv").write_text("folder,driver\nvan 1,D3\n")
    assert names(roadtell.rebuild("out", drivers="t.csv", report=False)) == [("D3", "van 1"), ("=D2", "van 2")]
    with pytest.raises(UsageError, match="vehicle/driver"):
        roadtell.analyze("fleet", folders="car")


@pytest.fixture
def named(tmp_path):
    def named(table, path="/cards/Van1/DCIM/a.MP4", started="2026-03-04T08:15:00"):
        (tmp_path / "t.csv").write_text(table, encoding="utf-8")
        video = VideoResult(path=path, camera="road", status="ok", started=started)
        video = Crew.of(None, None, None, tmp_path / "t.csv").named(video, Path(path))
        return video.driver, video.vehicle

    return named


@pytest.mark.parametrize(
    "table",
    [
        "path,driver,vehicle\nvan1,D1,V1\nvan,No,No\nvan10,No,No",
        "\ufeffOur cards\r\n\r\nVehicle name;Driver;Folder\r\nV1;D1;cards\\VAN1\\\r\n;;\r\n",
        "file\tdriver\tvehicle\nvan1/dcim/a\tD1\t\nvan1\tNo\tV1",
        "folder,vehicle,driver,from,to\nvan1,V1,,,\n,V1,D1,2026-03-04 08:00,2026-03-04 09:00\n,V2,No,2026-03-04,",
        "driver,vehicle,from,to\nD1,V1,2026-03-01,2026-03-04\nNo,V1,2026-03-05,",
        "driver,vehicle,from,to\nD1,V1,4.3.2026,4.3.2026\nNo,V1,3.4.2026,",
        "driver,vehicle,from,to\nD1,V1,2026-03-01,9999-12-31",
        "Driver,Vehicle,Start date,End date\nD1,V1,2026-03-01,2026-03-04\nNo,V1,2026-03-05,2026-03-09",
        "Date,Driver,Vehicle\n2026-03-03,No,V1\n2026-03-04,D1,V1\n2026-03-05,No,V1",
        "driver,vehicle,from,to\nD1,V1,04/03/2026,14/03/2026",
        "driver,vehicle,from,to\nD1,V1,3/4/26 8:00 AM,3/14/26 5:00 PM",
        'driver,vehicle,from,to\nD1,V1,4 Mar 2026,"March 4, 2026"\nNo,V1,2026/04/03,',
    ],
)
def test_a_table_names_by_path_or_by_time_however_it_was_saved(named, table):
    assert named(table) == ("D1", "V1")


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("driver,from\nD1,3/4/2026", "line 2: '3/4/2026' could have its day or its month first"),
        ("driver,from\nD1,March", "line 2: 'March' is no date"),
        ("driver,from\nD1,46085", "line 2: '46085' is no date"),
        ("driver,from,to\nD1,2026-03-04,2026-03-01", "line 2: it ends before it starts"),
        ("driver,path\nD1,", "line 2: it does not say which videos"),
        ("driver,start date,start time\nD1,2026-03-04,9:00", "line 1: two columns could be 'from'"),
        ("who,where\nD1,van1", "no header found"),
    ],
)
def test_a_table_that_is_unclear_says_why(named, table, message):
    with pytest.raises(UsageError, match=message):
        named(table)


def test_a_path_fits_however_its_accents_and_spaces_are_spelt(named):
    assert named("path,driver\nk\u00f6rning\u00a07,D1", "/cards/Ko\u0308rning 7/a.mp4") == ("D1", None)


def test_a_name_is_one_name_however_its_accents_and_spaces_are_spelt(named):
    assert named("path,driver\nvan1,Jose\u0301\u00a0 Diaz") == ("Jos\u00e9 Diaz", None)


def test_a_table_that_fits_nothing_is_pointed_out(script, caplog):
    Path("t.csv").write_text("folder,driver\nelsewhere,D1\n")
    roadtell.analyze(blackvue("card", 0, 1), drivers="t.csv")
    assert "--drivers names none of the videos" in caplog.text


def test_a_rota_says_nothing_of_a_video_with_no_time(named):
    assert named("driver,from\nD1,2026-03-01", started=None) == (None, None)
