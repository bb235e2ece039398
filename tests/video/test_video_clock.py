import pytest

from roadtell.video.clock import Clock


@pytest.mark.parametrize(
    ("stamps_s", "times_s"),
    [
        ([-0.2, -0.1, 0.3], [0, 0.1, 0.5]),  # a negative start and a pause
        ([None, None, None], [0, 0.1, 0.2]),
        ([5, None, 5.2], [0, 0.1, 0.2]),
        ([0, 0, 0.2, 0.2, 0.4], [0, 0.1, 0.2, 0.3, 0.4]),  # repeats do not stretch the video
        ([7, 7.1, 0, 0.1], [0, 0.1, 0.2, 0.3]),  # the counter restarts
        ([0, 0.1, 3600, 3600.1], [0, 0.1, 0.2, 0.3]),  # the next recording began an hour later
        ([0, 0.2, 0.1, 0.4], [0, 0.2, 0.3, 0.4]),  # out of order
    ],
)
def test_time_starts_at_zero_and_always_advances(stamps_s, times_s):
    clock = Clock(interval_s=0.1, max_gap_s=10)
    for stamp_s, time_s in zip(stamps_s, times_s, strict=True):
        clock.tick(stamp_s)
        assert clock.time_s == pytest.approx(time_s)
