import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import f1_score, roc_auc_score

from roadtell.training import bootstrap
from roadtell.training.figures import figures
from roadtell.training.metrics import average_precisions, best_thresholds, calibrated_ap
from roadtell.training.published import FIGURES
from roadtell.training.video_scoring import Timeline, scored_video


def scored(truth, scores):
    truth, scores = np.array(truth, float), np.array(scores, float)
    timeline = Timeline(np.arange(len(truth)) / 4, truth)
    return scored_video(timeline, scores, 1 - scores.max(1), [0.5] * truth.shape[1], 0.25)


def noisy_videos(seed, count=6, masked=0.0):
    rng = np.random.default_rng(seed)
    truths = [(rng.random((rng.integers(1, 40), 2)) < 0.3).astype(float) for _ in range(count)]
    # Few levels, so that many scores tie.
    pairs = [(truth, (0.3 * truth + 0.7 * rng.random(truth.shape)).round(1)) for truth in truths]
    return [scored(np.where(rng.random(truth.shape) < masked, np.nan, truth), scores) for truth, scores in pairs]


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.integers(0, 10_000))
def test_a_resample_has_the_ap_of_its_videos_laid_end_to_end(seed):
    videos, counts = noisy_videos(seed, masked=0.2), bootstrap.draws(6)[seed % 900 :][:3]
    for found, row in zip(bootstrap.resampled_aps(videos, counts), counts, strict=True):
        drawn = [video for video, count in zip(videos, row, strict=True) for _ in range(count)]
        expected = average_precisions(np.vstack([v.truth for v in drawn]), np.vstack([v.scores for v in drawn]))
        np.testing.assert_allclose(found, expected)


def test_calibrated_ap_follows_its_formula_and_is_a_half_by_chance():
    on = np.array([1, 0, 0, 1, 0, 0], bool)
    assert calibrated_ap(on, -np.arange(6.0)) == pytest.approx((1 + 2 / (2 + 2 / 2)) / 2)
    assert calibrated_ap(on, np.zeros(6)) == pytest.approx(0.5)


def test_overlapping_labels_get_scikit_learns_weighted_figures():
    videos = noisy_videos(1)
    truth, scores = np.vstack([v.truth for v in videos]), np.vstack([v.scores for v in videos])
    result, _ = figures(videos, ["a", "b"], [0.5, 0.5], [0, 1])
    assert result["weighted"]["f1"] == pytest.approx(f1_score(truth, scores >= 0.5, average="weighted"), abs=1e-3)
    assert result["weighted"]["roc_auc"] == pytest.approx(roc_auc_score(truth, scores, average="weighted"), abs=1e-3)
    assert result["chance_mean_ap"] == pytest.approx(truth.mean(), abs=1e-3)
    assert result["mean_ap_interval"][0] < result["mean_ap"] < result["mean_ap_interval"][1]
    assert np.sum(result["labels"]["a"]["confusion"], axis=1).tolist() == [sum(truth[:, 0] == 0), sum(truth[:, 0])]
    truth, scores = np.c_[~truth.any(1), truth], np.c_[1 - scores.max(1), scores]
    of_decisions = roc_auc_score(truth, scores >= 0.5, average="weighted")
    assert result["as_in_the_paper"]["roc_auc"] == pytest.approx(of_decisions, abs=1e-3)


@pytest.mark.parametrize("second", [0, 1, np.nan])
def test_a_label_with_nothing_to_rank_gives_plain_json(second):
    result, _ = figures([scored([[1, second], [0, second]], [[0.9, 0.2], [0.1, 0.3]])], ["a", "b"], [0.5, 0.5], [0, 1])
    assert json.loads(json.dumps(result, allow_nan=False))["mean_ap"] == 1
    assert result["mean_ap_interval"] is None and result["labels"]["b"]["roc_auc"] is None


def test_events_are_counted_an_hour_of_labelled_time_and_masked_stretches_raise_none():
    truth, scores = np.zeros((1600, 1)), np.zeros((1600, 1))
    truth[100:110] = truth[114:120] = truth[500:510] = 1
    truth[1440:] = np.nan
    scores[100:110] = scores[114:120] = scores[900:905] = scores[1500:1520] = 1
    row = figures([scored(truth, scores)], ["a"], [0.5], [0])[0]["labels"]["a"]
    assert (row["events"], row["found"], row["false"], row["false_per_hour"], row["event_f1"]) == (2, 1, 1, 10, 0.5)


def test_a_score_that_is_always_on_finds_no_event():
    truth = np.zeros((200, 1))
    truth[100:110] = 1
    row = figures([scored(truth, np.ones((200, 1)))], ["a"], [0.5], [0])[0]["labels"]["a"]
    assert (row["found"], row["false"]) == (0, 1)


def test_a_step_takes_the_latest_score_and_never_a_later_or_a_stale_one():
    timeline = Timeline(np.array([1.0, 1.2, 9.0]), np.array([[0.1], [0.2], [0.3]]))
    assert timeline.at(np.array([0.9, 1.0, 1.19, 1.3, 8.9]))[:, 0].tolist() == [0, 0.1, 0.1, 0.2, 0]


def test_thresholds_lie_in_the_gap_and_default_for_absent_labels():
    truth = np.array([[0, 0], [0, 0], [1, 0], [1, 0]], float)
    assert best_thresholds(truth, np.array([[0.1, 0.9], [0.2, 0.9], [0.6, 0.9], [0.9, 0.9]])) == [0.4, 0.5]


def test_the_quoted_means_are_those_of_the_papers_table():
    assert {name: row["mean_ap"] for name, row in FIGURES.items()} == {"oadtr": 0.313, "hybrid": 0.323, "colar": 0.33}
