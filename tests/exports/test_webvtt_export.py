import html
import re

from hypothesis import given, settings
from hypothesis import strategies as st

from analysed_footage import ANY_TEXT, ODD_TEXT_SHOWN, drive, event, footage_of, odd_drive
from foreign_readers import read_with
from roadtell.exports.webvtt import write_webvtt

TIME = r"\d\d:[0-5]\d:[0-5]\d\.\d{3}"
CUE = rf"({TIME}) --> ({TIME})\n(?:[^\0\r\n<>&]|&amp;|&lt;|&gt;)*\n\n"


def cues(folder, footage):
    write_webvtt(folder / "a.vtt", footage, lambda event: event.label)
    return read_with("webvtt", folder / "a.vtt")


def test_cues_are_in_order_and_within_the_video(tmp_path):
    assert cues(tmp_path, drive()) == [
        ["00:00:00.000", "00:00:00.400", "tailgating"],
        ["00:00:00.600", "00:00:01.600", "overtaking"],
        ["00:00:01.100", "00:00:02.400", "cutting"],
        ["00:00:02.000", "00:00:02.200", "harsh_braking"],
        ["00:00:03.200", "00:00:03.400", "weaving"],
        ["00:00:04.000", "00:00:04.600", "Not judged: too dark"],
        ["00:00:05.600", "00:00:06.000", "lane_change"],
    ]


def test_odd_words_stay_text(tmp_path):
    texts = [html.unescape(text) for *_, text in cues(tmp_path, odd_drive())]
    assert texts == [ODD_TEXT_SHOWN, f"Not judged: {ODD_TEXT_SHOWN}"]


@settings(max_examples=80, derandomize=True, deadline=None)
@given(spans=st.lists(st.tuples(ANY_TEXT, st.floats(-10, 3725.5), st.floats(0, 10)), max_size=4))
def test_any_events_keep_to_the_grammar(tmp_path_factory, spans):
    events = [event(text, start_s, start_s + length_s) for text, start_s, length_s in spans]
    path = tmp_path_factory.mktemp("webvtt") / "a.vtt"
    write_webvtt(path, footage_of([], events, 1, 3725.5), lambda event: event.label)
    text = path.read_bytes().decode()
    times = re.findall(CUE, text)
    assert re.fullmatch(rf"WEBVTT\n\n(?:{CUE})*", text) and len(times) == len(events)
    assert times == sorted(times) and all(start < end <= "01:02:05.500" for start, end in times)
