import pickle

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from meteor_files import write_video

from roadtell.datasets.labelled import LabelChoice
from roadtell.datasets.sources import read_labelled
from roadtell.errors import RoadtellError, UsageError

seeded = settings(derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
HEADER = "video,label,start_s,end_s\n"
ROWS = "a.mp4,lane_change,0.5,1.25\na.mp4,cutting,1,2\nb.mp4,,,\n"
PLAIN = HEADER + ROWS


@pytest.fixture
def read(tmp_path):
    """Two videos of two seconds each."""
    write_video(tmp_path / "a.mp4")
    write_video(tmp_path / "day 1/b.mp4")

    def read(text, **choice):
        (tmp_path / "t.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_labelled(tmp_path / "t.csv", LabelChoice(**choice))

    return read


def truth(video, count=4, step_s=0.5):
    return video.annotation().truth(np.arange(count), np.arange(count), step_s).T.tolist()


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        ROWS,
        "b\n" + ROWS.removesuffix("b.mp4,,,\n"),
        "\ufeff" + PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"),
        PLAIN.replace("\n", "\n\n,,,\n# a remark\n"),
        PLAIN.replace(",", "\t"),
        PLAIN.replace(",", " , "),
        "sep=;\n" + PLAIN.replace(",", ";").replace("0.5", "0,5").replace("1.25", "1,250"),
        "Labels, May 2026,,\n\n" + HEADER + ",,(s),(s)\n" + ROWS + HEADER,
        "Datei,Klasse,Beginn,Ende\n" + ROWS,
        "".join(f",{line}\n" for line in ROWS.splitlines()),
        'End (s),Notes,File Name,Start time,Class\n"1,25","x,\ny",A,"0,5",Lane change\n2,,a.MP4,1,CUTTING\n,,B,,none',
        HEADER + "./a.mp4,LaneChange,0:00.5,0:00:01.25\nC:\\cam\\a.mp4,cutting,\uff11,2 s\nday 1\\b,Background,0,2\n",
    ],
)
def test_the_ways_people_save_a_table_all_mean_the_same(read, tmp_path, text):
    for data in (read(text), read_labelled(tmp_path)):
        assert (data.kind, data.labels, data.problems) == ("intervals", ("lane_change", "cutting"), {})
        assert {video.name: truth(video) for video in data.videos} == {
            "a": [[0, 1, 1, 0], [0, 0, 1, 1]],
            "b": [[0] * 4] * 2,
        }


@pytest.mark.parametrize(("time", "second"), [("1:15", 75), ("1:00:05,5", 3605), ("75:00", 4500), ("1.250,5", 1250)])
def test_long_times(read, time, second):
    assert truth(read(f"a;x;{time};{time}").videos[0], 5000, 1.0)[0].index(1) == second


def test_spellings_of_a_label_merge_and_other_labels_stay_apart(read):
    spellings = ["U-turn", "u turn", "UTURN", "Over Taking", "मोड़", "मुड़"]
    data = read(HEADER + "".join(f"a,{label},0,1\n" for label in spellings))
    assert data.labels == ("overtaking", "u_turn", "मुड़", "मोड़")


def test_ignore_masks_every_label_and_choosing_labels_keeps_the_videos(read):
    data = read(PLAIN + "a,Ignore,0.5,1\nb,horn,0,1\n", labels=("Cutting", "lane change"))
    np.testing.assert_array_equal(truth(data.videos[0]), [[0, np.nan, 1, 1], [0, np.nan, 1, 0]])
    assert data.labels == ("cutting", "lane_change") and len(data.videos) == 2


@settings(seeded, max_examples=60)
@given(start_ms=st.integers(0, 40), length_ms=st.integers(0, 20), step_ms=st.sampled_from([100, 200, 250, 300]))
def test_starts_are_floored_and_ends_ceiled_without_float_error(read, start_ms, length_ms, step_ms):
    start_ms, end_ms = 50 * start_ms, 50 * (start_ms + length_ms)
    (marks,) = truth(read(f"a,x,{start_ms / 1000},{end_ms / 1000}").videos[0], 40, step_ms / 1000)
    first = start_ms // step_ms
    assert np.flatnonzero(marks).tolist() == list(range(first, max(-(-end_ms // step_ms), first + 1)))


def test_unnamed_videos_and_late_intervals_are_counted(read, caplog):
    data = read(HEADER + "a,x,1,9\na,x,1:05:00,1:07:00\n")
    assert data.problems == {"videos that the CSV does not name": 1} and len(data.videos) == 1
    annotation = pickle.loads(pickle.dumps(data.videos[0].annotation))()
    assert annotation.problems == {"intervals that start past their video's end": 1} and "line 3" in caplog.text


def test_videos_that_share_a_name_are_told_apart_by_folder(read, tmp_path):
    write_video(tmp_path / "day 2/B.mp4")
    assert [video.name for video in read("day 1/b,x,0,1\nday 2/b,x,0,1").videos] == ["day 1_b", "day 2_B"]
    with pytest.raises(RoadtellError, match=r"line 1: 'b' could be day 1/b\.mp4 or day 2/B\.mp4"):
        read("b,x,0,1")
    (tmp_path / "day 2/t.csv").write_text("../day 1/b.mp4,x,0,1\nB.mp4,x,0,1")
    paths = [video.path.resolve() for video in read_labelled(tmp_path / "day 2/t.csv").videos]
    assert paths == [tmp_path / "day 1/b.mp4", tmp_path / "day 2/B.mp4"]


def test_a_part_column_gives_the_split_unless_another_is_chosen(read):
    text = "video,label,start,end,Split\na,x,0,1,Validation\na,x,1,2,\nb,,,,test\n"
    assert [video.part for video in read(text).videos] == ["val", "test"]
    assert [video.part for video in read(text, split="drive").videos] == ["train", "test"]


def test_the_stamp_follows_only_the_videos_own_rows(read):
    before, after = ([video.stamp for video in read(text).videos] for text in (PLAIN, "\n" + PLAIN + "b,cutting,0,1"))
    assert before[0] == after[0] and before[1] != after[1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no intervals"),
        (HEADER, "no rows"),
        (HEADER + "a,,,", "0 labels"),
        (PLAIN.encode("utf-16"), "UTF-8"),
        ((PLAIN + "a,überholen,0,1").encode("cp1252"), "line 5: .*UTF-8"),
        ("video,label,start_frame,end\n" + ROWS, "line 1: .*no column for start_s"),
        ("video,label,start,end,Label\n" + ROWS, "line 1: two columns"),
        ("a,x,soon,2\n" + ROWS, "line 1: start_s is 'soon'"),
        (PLAIN + "a,x,-1,2", "line 5: start_s is '-1'"),
        (PLAIN + "a,x,1:75,2", "line 5: start_s is '1:75'"),
        (PLAIN + "a,x,1,", "line 5: end_s is ''"),
        (PLAIN + "a,x,1,1e999", "line 5: .*past the limit"),
        (PLAIN + "a,x,2,1", "line 5: .*before it starts"),
        (PLAIN + "a,x,,", "line 5: .*no times"),
        (PLAIN + "a,?,0,1", "line 5: .*no label"),
        (PLAIN + 'a,"x, y",0,1', "line 5: .*several labels"),
        (PLAIN + "a,x,1,5,7,5", "line 5: .*too many cells"),
        (ROWS + "a,x,1,5,7.5", "line 4: .*too many cells"),
        (PLAIN + 'a,x,1,"1,250"', "line 5: .*write 1250 or 1.250"),
        ("a;x;0,5;1.250", "line 1: .*write 1250 or 1,250"),
        (HEADER + 'a,"x,0,1\n' + ROWS, "line 2: .*quote"),
        (PLAIN + ",x,0,1", "line 5: .*name is empty"),
        (PLAIN + "c.mp4,x,0,1", "line 5: there is no video 'c.mp4'"),
        (PLAIN + "c" * 5000 + ",x,0,1", "line 5: there is no video"),
        (HEADER + "day 1/b.mp4,x,0,1\nday 2/b.mp4,x,0,1", "line 3: .*both lead to"),
        (PLAIN + "day 1/b.mp4,x,0,1\nday 2/b.mp4,x,0,1", "line 6: .*both lead to"),
        ("video,label,start,end,part\na,x,0,1,train\na,x,0,1,test", "line 3: .*both train and test"),
        ("video,label,start,end,part\na,x,0,1,train\nb,x,0,1,", "line 3: the part is ''"),
    ],
    ids=lambda value: repr(value[-20:]),
)
def test_a_bad_table_is_refused_with_the_place_and_the_cause(read, text, message):
    with pytest.raises(RoadtellError, match=rf"t\.csv.*{message}"):
        read(text)


@pytest.mark.parametrize("limit", ["tables.MAX_TEXT_BYTES", "interval_rows.MAX_ROWS", "intervals.MAX_LABELS"])
def test_a_table_past_a_limit_is_refused(read, monkeypatch, limit):
    monkeypatch.setattr(f"roadtell.datasets.{limit}", 1)
    with pytest.raises(RoadtellError, match=r"t\.csv.*(at most|more than 1|1 to 1)"):
        read(PLAIN)


@seeded
@given(place=st.integers(0, len(PLAIN)), junk=st.binary(max_size=8) | st.text('09,;:."-e#/\n\0 ').map(str.encode))
def test_a_mangled_table_gives_sound_labels_or_a_clear_error(read, place, junk):
    try:
        data = read(PLAIN.encode()[:place] + junk + PLAIN.encode()[place + 1 :])
    except RoadtellError as error:
        assert "\n" not in str(error)
    else:
        assert all(np.isin(truth(video), (0, 1)).all() for video in data.videos)


def test_a_folder_is_read_by_its_one_interval_table(read, tmp_path):
    read(PLAIN)
    (tmp_path / "clips.csv").write_text("clip,road,weather,camera\na,city,rain,front\n")
    (tmp_path / "gps.csv").write_text("0,1,52.1,4.3\n")
    assert read_labelled(tmp_path).kind == "intervals"
    (tmp_path / "copy.CSV").write_text(ROWS)
    with pytest.raises(RoadtellError, match=r"any of copy\.CSV, t\.csv"):
        read_labelled(tmp_path)


def test_videos_without_a_table_are_unlabelled(read, tmp_path):
    for path, names in ((tmp_path, ["a", "b"]), (tmp_path / "a.mp4", ["a"])):
        data = read_labelled(path)
        assert (data.kind, data.labels, [video.name for video in data.videos]) == ("unlabelled", (), names)
        assert data.videos[0].part == "test"
        assert data.videos[0].annotation().truth(np.arange(3), np.arange(3), 0.5).shape == (3, 0)


def test_choices_that_do_not_apply_are_usage_errors(read, tmp_path):
    with pytest.raises(UsageError, match="--labels does not apply"):
        read_labelled(tmp_path, LabelChoice(labels=("cutting",)))
    with pytest.raises(UsageError, match="--actors does not apply"):
        read(PLAIN, actors=("Car",))
    with pytest.raises(UsageError, match="choose from lane_change, cutting"):
        read(PLAIN, labels=("weaving",))


def test_paths_that_hold_nothing_to_read_are_refused(tmp_path):
    (tmp_path / "labels.xlsx").touch()
    for name, message in (("gone", "No such file"), ("", "no videos"), ("labels.xlsx", "CSV UTF-8")):
        with pytest.raises(RoadtellError, match=message):
            read_labelled(tmp_path / name)


def test_the_real_clips_are_read_by_their_events(shared_data):
    data = read_labelled(shared_data / "road/clips")
    assert data.kind == "intervals" and {video.part for video in data.videos} == {"train", "val", "test"}
