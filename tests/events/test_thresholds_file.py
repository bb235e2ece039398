import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from roadtell import UsageError
from roadtell.events.severity import SeverityLimits, severity
from roadtell.events.thresholds import Thresholds, as_toml, read_thresholds
from roadtell.events.trigger import PolicySettings


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    def read(text):
        (path := tmp_path_factory.getbasetemp() / "t.toml").write_bytes(
            text.encode() if isinstance(text, str) else text
        )
        return read_thresholds(path)

    return read


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[severty]", "the table 'severty' is not known; did you mean 'severity'"),
        ("cutting = 0.7", "the table 'cutting' is not known; choose from road, cabin"),
        ("[severity]\nwarning_gap = 3", "did you mean 'warning_gap_m'"),
        ("[policy]\nseverity = 1", "the key 'severity' is not known"),
        ("road = 0.7", "must be a table"),
        *(
            (f"[road]\ncutting = {value}", "above 0 and at most 1")
            for value in ("70", "0", '"0.7"', "true", "nan", "[1]")
        ),
        ("[policy]\nconfirm_steps = 1.5", "whole number"),
        ("[braking]\nleast_speed_kmh = inf", "at most 3600"),
        ("[road]\ncutting = 0,7", "not TOML"),
        ("[road]".encode("utf-16"), "not TOML in UTF-8"),
        ("a = " + "[" * 50_000, "not TOML"),
        ("#" * 200_000, "at most 100 kB"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_is_not_understood_is_refused(read, text, message):
    with pytest.raises(UsageError, match=rf"t\.toml: .*{message}"):
        read(text)


def test_the_template_changes_nothing_even_with_every_line_switched_on(read):
    template = as_toml(Thresholds(), {"road": {"cutting": 0.55}})
    assert read(template) == read("\ufeff" + template.replace("\n", "\r\n")) == Thresholds()
    assert read(template.replace("\n# ", "\n")) == Thresholds(road={"cutting": 0.55})


scores = st.dictionaries(st.text(max_size=8), st.integers(1, 1000).map(lambda one: one / 1000) | st.just(math.inf))


@settings(derandomize=True, max_examples=100, deadline=None)
@given(scores, scores, st.integers(1, 9), st.integers(1, 50))
def test_any_thresholds_are_written_as_they_are_read(read, road, cabin, steps, gap_m):
    thresholds = Thresholds(road, cabin, PolicySettings(steps, severity=SeverityLimits(warning_gap_m=gap_m)))
    assert read(as_toml(thresholds, {})) == thresholds


@pytest.mark.parametrize(
    ("headway_s", "closing_mps", "expected"), [(0.9, -1, "warning"), (0.9, -3, "info"), (0.5, -3, "warning")]
)
def test_a_cut_in_that_pulls_away_is_forgiven_unless_it_was_very_close(headway_s, closing_mps, expected):
    evidence = {"gap_m": 11, "headway_s": headway_s, "closing_mps": closing_mps}
    assert severity("cutting", evidence, True, SeverityLimits()) == expected
    assert severity("cutting", evidence | {"clearance_m": 1}, True, SeverityLimits()) == expected  # it is on its way in


def test_the_users_own_values_are_not_rounded(read):
    thresholds = read("[road]\ncutting = 0.00001\nweaving = 0.123456")
    assert read(as_toml(thresholds, {})) == thresholds
