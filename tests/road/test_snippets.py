from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from roadtell.road.whole_frame.preprocessing import STEP_S
from roadtell.road.whole_frame.snippets import SnippetCutter
from roadtell.video.frame import Frame


def cut(times_s, seen=range(8)):
    cutter, image = SnippetCutter(SimpleNamespace(size=[4, 4], seen_pictures=seen)), np.zeros((4, 4, 3), np.uint8)
    return [snippet for index, time_s in enumerate(times_s) for snippet in cutter.add(Frame(time_s, index, image))]


def numbers(snippet):
    return [frame.index for frame in snippet.frames]


def test_at_30_fps_a_step_is_eight_pictures_and_the_rest_is_dropped():
    assert [numbers(snippet) for snippet in cut(np.arange(21) / 30)] == [[*range(8)], [*range(8, 16)]]


@pytest.mark.parametrize("fps", [1, 10, 25, 29.97, 60, 120])
def test_every_frame_rate_gives_the_same_steps(fps):
    snippets = cut(np.arange(int(20 * fps) + 2) / fps)[:75]
    assert [snippet.step for snippet in snippets] == list(range(75))
    assert [snippet.time_s for snippet in snippets] == pytest.approx((np.arange(75) * 8 + 7) / 30, abs=0.034)


def test_the_pictures_that_a_backbone_sees_keep_their_places():
    assert numbers(cut(np.arange(8) / 30, (1, 4, 7))[0]) == [1, 1, 4, 4, 4, 7, 7, 7]


def test_a_long_pause_gets_no_steps_and_nothing_is_held_across_it():
    snippets = cut([*np.arange(16) / 30, *(600 + np.arange(16) / 30)])
    assert [snippet.step for snippet in snippets] == [0, 1, 2250, 2251]
    assert min(numbers(snippets[2])) == 16


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.lists(st.one_of(st.floats(0.001, 0.2), st.floats(0.2, 5)), min_size=1, max_size=80), st.data())
def test_steps_rise_hold_no_later_picture_and_do_not_change_with_the_future(gaps_s, data):
    times_s = np.cumsum([0, *gaps_s])
    snippets = cut(times_s)
    assert (np.diff([snippet.step for snippet in snippets]) > 0).all()
    for snippet in snippets:
        assert len(snippet.frames) == 8 and numbers(snippet) == sorted(numbers(snippet))
        assert snippet.frames[-1].time_s <= snippet.time_s < (snippet.step + 1) * STEP_S
    earlier = cut(times_s[: data.draw(st.integers(0, len(times_s)))])
    assert list(map(numbers, earlier)) == list(map(numbers, snippets[: len(earlier)]))
