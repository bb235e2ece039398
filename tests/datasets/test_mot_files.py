import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from roadtell.datasets.mot import MAX_BOXES_PER_PICTURE, read_mot
from roadtell.errors import RoadtellError
from roadtell.road.kinds import KINDS

PLAIN = "1,7,10.5,20,30,40,0.9,-1,-1,-1\n3,7,11,21,30,40,0.8,-1,-1,-1\n"
seeded = settings(derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "t.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_mot(tmp_path / "t.csv")

    return read


def table(pictures):
    return {
        (index, track): box
        for index, boxes in pictures.items()
        for track, box in zip(boxes.ids.tolist(), boxes.xyxy.tolist(), strict=True)
    }


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        "\ufeff" + PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\n\n,,,,,,,,,\n"),
        PLAIN.replace(",", "\t"),
        PLAIN.replace(",", "  "),
        PLAIN.replace(",", ", "),
        PLAIN.replace(",", " ").replace(".", ","),
        PLAIN.replace(",", ";").replace(".", ","),
        "Tracks of 3 May 2026,,,,,,,,,\n\nframe,id,bb_left,bb_top,bb_width,bb_height,conf,x,y,z\n" + PLAIN,
        "Bild,Spur,links,oben,Breite,Höhe\n" + PLAIN,
        "# frame id left top width height\n1.0e+00 7.0e+00 10.5 20 30 40\n3.0e+00 7.0e+00 11 21 30 40\n",
        '"3","7","11","21","30","40"\n"1","7","10.5","20","30","40"',
        ",Track ID,Frame,x1 (px),y1 (px),x2 (px),y2 (px)\n0,7,1,10.5,20,40.5,60\n1,7,3,11,21,41,61\n",
    ],
)
def test_the_ways_people_save_a_file_all_mean_the_same(read, text):
    assert table(read(text)) == {(0, 7): [10.5, 20, 40.5, 60], (2, 7): [11, 21, 41, 61]}


def test_kinds_come_from_names_and_pedestrians_are_left_out(read):
    names = ["Bus", "motorbike", "3", "tractor", "person"]
    boxes = read("".join(f"1,{track},5,5,9,9,1,{name}\n" for track, name in enumerate(names)))[0]
    assert [KINDS[kind] for kind in boxes.kinds] == ["bus", "motorcycle", "car", "car"]


@pytest.mark.parametrize(("stated", "expected"), [((0.5, 0), [0.5]), ((0, 0), [1, 1]), ((-1, 7), [1, 1])])
def test_confidence_zero_hides_a_box_unless_the_column_is_unused(read, stated, expected):
    assert read("1,1,5,5,9,9,{}\n1,2,5,5,9,9,{}\n".format(*stated))[0].confidence.tolist() == expected


def test_a_file_that_counts_from_zero_is_taken_so_with_a_warning(read, caplog):
    assert list(read("0,1,5,5,9,9\n1,1,5,5,9,9\n")) == [0, 1]
    assert "counted from 0" in caplog.text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no boxes"),
        (PLAIN.encode("utf-16"), "UTF-8"),
        (PLAIN + "4,7,10,20\n", "line 3: 4 values"),
        (PLAIN + "4,7,ten,20,30,40\n", "line 3: left is 'ten'"),
        ("1,car-7,10,20,30,40\n" + PLAIN, "line 1: id is 'car-7'"),
        (PLAIN + "4,7,nan,20,30,40\n", "line 3: left is nan"),
        (PLAIN + "4.5,7,10,20,30,40\n", "line 3: frame is 4.5"),
        (PLAIN + "4,7,10,20,-30,40\n", "line 3: .*negative width"),
        (PLAIN + "1,7,10,20,30,40\n", "line 3: id 7 .* line 1"),
        ("1,-1,10,20,30,40\n", "line 1: .*run a tracker"),
        ("frame,id,cx,cy,w,h\n" + PLAIN, "line 1: .*no column for left, top"),
        ("1,7,0.1,0.2,0.3,0.4\n", "in pixels"),
        ("".join(f"1,{track},5,5,9,9\n" for track in range(300)), f"line 257.*{MAX_BOXES_PER_PICTURE}"),
    ],
    ids=lambda value: repr(value[-20:]),
)
def test_a_bad_file_is_refused_with_the_place_and_the_cause(read, text, message):
    with pytest.raises(RoadtellError, match=rf"t\.csv.*{message}"):
        read(text)


def test_missing_and_oversized_files_are_refused(read, tmp_path, monkeypatch):
    with pytest.raises(RoadtellError, match=r"nothing\.csv: no such file"):
        read_mot(tmp_path / "nothing.csv")
    monkeypatch.setattr("roadtell.datasets.mot.MAX_FILE_BYTES", 10)
    with pytest.raises(RoadtellError, match="at most"):
        read(PLAIN)


@seeded
@given(
    rows=st.dictionaries(
        st.tuples(st.integers(0, 50), st.integers(0, 9)),
        st.tuples(*[st.floats(-50, 4000)] * 2, *[st.floats(60, 900)] * 2),
        min_size=1,
    ),
    separator=st.sampled_from([",", ";", "\t", " ", "|"]),
)
def test_any_boxes_read_back_as_written(read, rows, separator):
    lines = [separator.join(map(str, (index + 1, track, *box))) for (index, track), box in rows.items()]
    pictures = read("\n".join(lines))
    assert table(pictures) == {key: [x, y, x + w, y + h] for key, (x, y, w, h) in rows.items()}
    assert list(pictures) == sorted(pictures)


@seeded
@given(place=st.integers(0, len(PLAIN)), junk=st.binary(max_size=8) | st.text('09,;."-e#\n\0 ').map(str.encode))
def test_a_mangled_file_gives_sound_boxes_or_a_clear_error(read, place, junk):
    try:
        pictures = read(PLAIN.encode()[:place] + junk + PLAIN.encode()[place + 1 :])
    except RoadtellError as error:
        assert "\n" not in str(error)
    else:
        for index, boxes in pictures.items():
            assert index >= 0 and (boxes.ids >= 0).all() and np.isfinite(boxes.xyxy).all()
            assert (boxes.xyxy[:, 2:] > boxes.xyxy[:, :2]).all()
