"""Pacing, a camera's clock, and what may be shown of an address."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from roadtell.arguments import without_secrets
from roadtell.video.pacing import Pace, SteeredClock
from roadtell.video.sources import Source

SECRETS = st.lists(st.sampled_from([*":@/?#&=;% \\", "SECRET"]), max_size=6).map(
    lambda parts: f"SECRET{''.join(parts)}"
)


@settings(max_examples=400, derandomize=True)
@given(
    SECRETS,
    st.sampled_from(
        [
            "rtsp://admin:{}@10.0.0.9:554/stream1",
            "RTSPS://{}@camera",
            "http://camera/videostream.cgi?user=admin&pwd={}",
            "rtsp://camera:554/user=admin_password={}_channel=1.sdp",
            "rtsp://camera/live;token={}",
            "rtsp://camera/admin:{}/main",
        ]
    ),
)
def test_no_password_is_left_wherever_a_camera_wants_it(secret, form):
    source = Source.of(form.format(secret))
    assert source.kind == "stream" and "SECRET" not in repr(source)


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        ("rtsp://admin:p@ss@10.0.0.9:554/h264/ch1", "rtsp://10.0.0.9:554/h264/ch1"),
        ("http://camera/cabin.mjpg?pwd=1", "http://camera/cabin.mjpg..."),
        ("C:\\drives\\me@work.mp4", "C:\\drives\\me@work.mp4"),
    ],
)
def test_enough_is_left_to_tell_two_cameras_apart(source, shown):
    assert without_secrets(source) == shown


@pytest.mark.parametrize("drift", [-1e-3, 0, 1e-3])
def test_a_cameras_clock_stays_near_ours_through_drift_bursts_and_restarts(drift):
    rng, clock, times_s, errors_s = np.random.default_rng(0), SteeredClock(), [], []
    for connection in range(2):
        clock.reconnect()
        taken_s = 4000 * connection + np.arange(0, 3600, 0.2)
        # A probe holds up the first pictures, and the network some later ones.
        arrived_s = np.maximum.accumulate(taken_s + 1.5 * (rng.random(len(taken_s)) < 0.002)).clip(taken_s[0] + 2)
        own_s = [clock.time_s(*one) for one in zip((taken_s - taken_s[0]) * (1 + drift), arrived_s, strict=True)]
        times_s += own_s
        errors_s += [*(own_s - taken_s)[1500:]]
        assert np.diff(own_s) == pytest.approx(0.2, rel=0.012)
    assert np.diff(times_s).min() > 0 and np.abs(errors_s).max() < 0.4


def test_a_recording_keeps_its_speed_and_a_backlog_is_cleared():
    recording, pipe = Pace(1, 0.1), Pace(1.2, 0.1)
    assert [recording.due_s(stamp_s, now_s) for stamp_s, now_s in ((7, 0), (8, 5), (None, 5))] == [0, 1, 1.1]
    due_s = 0
    for number in range(300):  # three seconds had piled up before the first was read
        due_s = pipe.due_s(number / 10, max(due_s, number / 10 - 3))
    assert due_s == pytest.approx(29.9 - 3)
