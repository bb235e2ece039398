import numpy as np
import pytest

from analysed_footage import box_at, boxes_at, drive, footage_of
from foreign_readers import read_with
from roadtell.datasets.mot import read_mot
from roadtell.exports.footage import Sighting
from roadtell.exports.mot import write_mot
from roadtell.road.kinds import BUS, CAR, KINDS

IN_VIEW = {7: [*range(39), *range(46, 59)], 9: [*range(10, 21), *range(26, 31)]}
TRUTH = {(picture + 1, vehicle): box_at(vehicle, picture) for vehicle in IN_VIEW for picture in IN_VIEW[vehicle]}


def test_trackeval_gives_full_marks_against_truth_for_every_picture(tmp_path):
    write_mot(tmp_path / "ours/a.txt", drive())
    rows = [(*key, left, top, right - left, bottom - top, 1, 1, 1) for key, (left, top, right, bottom) in TRUTH.items()]
    np.savetxt(tmp_path / "truth.txt", rows, "%g", ",")
    figures = read_with("trackeval", tmp_path / "truth.txt", tmp_path / "ours/a.txt", 60)
    assert (figures["MOTA"], figures["CLR_TP"], figures["MOTP"]) == (1, len(TRUTH), pytest.approx(1))


def test_datumaro_sees_the_same_boxes(tmp_path):
    write_mot(tmp_path / "gt/gt.txt", drive())
    boxes = read_with("datumaro_boxes", tmp_path, "mot_seq")
    assert {(box["frame"], box["attributes"]["track_id"]): box["xyxy"] for box in boxes} == TRUTH


def test_tracks_reads_it_back_with_kinds(tmp_path):
    write_mot(tmp_path / "a.txt", drive())
    by_picture = read_mot(tmp_path / "a.txt")
    assert list(by_picture) == IN_VIEW[7]
    assert by_picture[15].kinds.tolist() == [CAR, BUS] and by_picture[15].confidence.tolist() == [0.8, 0.8]
    assert by_picture[15].xyxy.tolist() == [box_at(7, 15), box_at(9, 15)]


def test_every_kind_comes_back_even_with_no_confidence(tmp_path):
    boxes = boxes_at(0, {kind: kind for kind in range(1, len(KINDS))})
    boxes.confidence[0] = 0
    write_mot(tmp_path / "a.txt", footage_of([Sighting(0, 0, boxes)], [], 1, 0.1))
    assert read_mot(tmp_path / "a.txt")[0].kinds.tolist() == boxes.kinds.tolist()


def test_nothing_is_made_up_across_a_pause_in_the_recording(tmp_path):
    sightings = [Sighting(time_s, 3 * step, boxes_at(0, {7: CAR})) for step, time_s in enumerate([0, 0.2, 5, 5.2])]
    write_mot(tmp_path / "a.txt", footage_of(sightings, [], 12, 5.4))
    assert list(read_mot(tmp_path / "a.txt")) == [0, 1, 2, 3, 6, 7, 8, 9]
