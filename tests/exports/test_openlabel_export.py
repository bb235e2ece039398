import json

from hypothesis import given, settings

from analysed_footage import ODD_TEXT_SHOWN, any_drive, cabin, drive, odd_drive
from foreign_readers import read_with
from roadtell.exports.openlabel import write_openlabel


def seen_by_vcd(folder, footage):
    write_openlabel(folder / "a.json", footage)
    return read_with("vcd", folder / "a.json")


def roles(seen):
    """The action's type, the relation and the object's name."""
    return {
        (seen["action"][action["uid"]]["type"], relation["type"], seen["object"][subject["uid"]]["name"])
        for relation in seen["relation"].values()
        for subject, action in zip(relation["rdf_subjects"], relation["rdf_objects"], strict=True)
    }


def test_vcd_validates_it_and_finds_boxes_actions_and_relations(tmp_path):
    seen = seen_by_vcd(tmp_path, drive())
    bus, cutting = seen["object"]["9"], seen["action"]["1"]
    assert (bus["type"], bus["frames"], len(bus["boxes"])) == ("bus", [[10, 20], [26, 30]], 16)
    assert bus["boxes"]["12"] == [36, 51.5, 30, 23]
    assert [frame["frame_properties"]["timestamp"] for frame in seen["frames"]] == [n / 10 for n in range(60)]
    assert (cutting["type"], cutting["frames"], seen["action"]["5"]["frames"]) == ("cutting", [[11, 24]], [[56, 59]])
    values = {one["name"]: one["val"] for group in cutting["action_data"].values() for one in group}
    assert values.items() >= {"severity": "warning", "confidence": 0.9, "gap_m": 6.5, "event_id": "e1"}.items()
    assert roles(seen) == {
        ("tailgating", "isSubjectOfAction", "ego"),
        ("tailgating", "isObjectOfAction", "car 7"),
        ("cutting", "isSubjectOfAction", "car 7"),
        ("cutting", "isObjectOfAction", "ego"),
        ("overtaking", "isSubjectOfAction", "bus 9"),
        ("harsh_braking", "isSubjectOfAction", "ego"),
    }
    assert [(one["type"], one["frames"]) for one in seen["context"].values()] == [("not_judged", [[40, 45]])]


def test_in_the_cabin_the_driver_acts(tmp_path):
    assert ("drinking", "isSubjectOfAction", "driver") in roles(seen_by_vcd(tmp_path, cabin()))


def test_odd_names_stay_text(tmp_path):
    seen = seen_by_vcd(tmp_path, odd_drive())
    assert seen["metadata"]["tagged_file"] == ODD_TEXT_SHOWN + ".mp4" and seen["action"]["0"]["type"] == ODD_TEXT_SHOWN


@settings(max_examples=60, derandomize=True, deadline=None)
@given(footage=any_drive())
def test_frames_and_intervals_agree_and_relations_lead_somewhere(tmp_path_factory, footage):
    write_openlabel(path := tmp_path_factory.mktemp("openlabel") / "a.json", footage)
    label = json.loads(path.read_bytes())["openlabel"]
    assert list(label["frames"]) == [str(picture) for picture in range(footage.picture_count)]
    for key in ("objects", "actions", "relations"):
        listed = {(uid, int(number)) for number, frame in label["frames"].items() for uid in frame.get(key, ())}
        spans = [(uid, span) for uid, one in label[key].items() for span in one.get("frame_intervals", ())]
        assert listed == {(uid, n) for uid, span in spans for n in range(span["frame_start"], span["frame_end"] + 1)}
    for relation in label["relations"].values():
        assert all(end["uid"] in label[end["type"] + "s"] for end in relation["rdf_subjects"] + relation["rdf_objects"])
