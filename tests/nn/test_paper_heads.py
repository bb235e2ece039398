import numpy as np
import pytest
import torch
from plain import plain_logits

from roadtell.datasets.features import FeatureVideo
from roadtell.nn import I3D, Colar, Hybrid, Logits, OadTR
from roadtell.training.losses import class_weights, weighted_bce, window_loss, with_background
from roadtell.training.windows import WindowTask, exemplar_rows, score_video

NAN = float("nan")


@pytest.fixture(params=[OadTR, Colar, Hybrid])
def small(request):
    torch.manual_seed(0)
    model = request.param(features=12, classes=3, window=6, width=16).eval()
    with torch.no_grad():  # zeros, as some start out, would hide a wrong formula
        for name, value in model.state_dict().items():
            value += (0.2 if name != "feature_scale" else 0.05) * torch.randn_like(value)
    return model


def video_of(folder, features, truth=None, name="a"):
    np.save(folder / f"{name}.npy", features)
    truth = np.zeros((len(features), 2), np.float32) if truth is None else truth
    return FeatureVideo(name, "train", (folder / f"{name}.npy",), truth, np.arange(len(features)) / 4)


@pytest.mark.parametrize(
    ("model", "count"), [(OadTR, 59_950_602), (Hybrid, 68_354_631), (Colar, 18_899_010), (I3D, 27_223_872)]
)
def test_the_defaults_have_the_papers_parameters(model, count):
    with torch.device("meta"):
        assert sum(parameter.numel() for parameter in model().parameters()) == count


def test_the_rearranged_models_equal_the_papers_formulas(small):
    features = torch.randn(5, 6, 12)
    torch.testing.assert_close(small(features), plain_logits(small, features), atol=1e-4, rtol=0)


@pytest.mark.parametrize("steps", [1, 2, 5])
def test_padding_has_no_say(small, steps):
    features, valid = torch.randn(2, 6, 12), (torch.arange(6) >= 6 - steps).expand(2, -1)
    torch.testing.assert_close(small(features, valid), small(features[:, -steps:]), atol=1e-4, rtol=0)


def test_every_step_is_scored_from_its_own_past_alone(small, tmp_path):
    features = np.random.default_rng(0).normal(size=(300, 12)).astype(np.float32)
    scores = score_video(small, video_of(tmp_path, features), torch.device("cpu"))
    for step in (0, 3, 127, 128, 131, 299):
        window = torch.from_numpy(features[None, max(step - 5, 0) : step + 1])
        np.testing.assert_allclose(scores[step], small(window).sigmoid().detach()[0], atol=1e-4)
    features[140:] += 1
    changed = score_video(small, video_of(tmp_path, features), torch.device("cpu"))
    assert np.array_equal(changed[:140], scores[:140])
    assert not np.allclose(changed[140], scores[140])


def test_a_wrong_shape_is_named(small):
    with pytest.raises(ValueError, match="up to 6 steps, 12"):
        small(torch.zeros(1, 6, 13))


def test_windows_and_targets_never_reach_into_another_video(small, tmp_path):
    videos = [video_of(tmp_path, np.full((n, 12), n, np.float32), np.ones((n, 2), np.float32), str(n)) for n in (4, 9)]
    features, valid, targets = WindowTask(small, videos, videos, 1, 0, 0).load(np.array([3, 5]))
    assert features[..., 0].tolist() == [[0, 0, 4, 4, 4, 4], [0, 0, 0, 0, 9, 9]]
    assert torch.equal(valid, features[..., 0] > 0)
    assert (~targets[..., 1].isnan()).int().tolist() == [[0] * 2 + [1] * 4 + [0] * 8, [0] * 4 + [1] * 9 + [0]]


def test_background_is_the_known_absence_of_every_label():
    found = with_background(np.array([[0, 0], [1, 1], [NAN, 0], [NAN, 1]]))[:, 0]
    np.testing.assert_array_equal(found, [1, 0, NAN, 0])


def test_only_positives_are_weighted_and_unknown_targets_are_left_out():
    weights = class_weights(np.array([[1, 0], [0, 0], [0, 1], [0, NAN]]))
    assert weights.tolist() == [3, 2]
    loss = weighted_bce(torch.zeros(2, 2), torch.tensor([[1, 0], [NAN, 1]]), weights)
    assert loss.item() == pytest.approx((3 + 1 + 2) * np.log(2) / 3)


def test_each_models_loss_is_the_sum_of_the_papers_terms():
    zero, targets, weights, bce = torch.zeros(1, 2), torch.ones(1, 4, 2), torch.ones(2), np.log(2)
    oadtr = window_loss(Logits(zero, future=torch.zeros(1, 2, 2)), targets, 2, weights)
    assert oadtr.item() == pytest.approx(bce + 0.5 * (bce + 0.25))
    colar = window_loss(Logits(zero, branches=(zero, zero + np.log(3))), targets, 2, weights)
    assert colar.item() == pytest.approx(2 * bce - np.log(0.75) + 2 * 0.25 * np.log(1.5))


@pytest.mark.parametrize(("earlier_label", "term"), [(1, 0.25**2), (0, 0.75**2), (NAN, 0)])
def test_the_similar_loss_attracts_equal_labels_and_repels_others(earlier_label, term):
    logits = Logits(torch.zeros(1, 1), encoded=torch.tensor([[[0.25], [0.0]]]))
    targets = torch.tensor([[[earlier_label], [1.0]]])
    with_it, without = (window_loss(logits, targets, 2, torch.ones(1), weight) for weight in (1, 0))
    assert (with_it - without).item() == pytest.approx(term, abs=1e-5)


def test_exemplars_are_real_steps_one_from_each_cluster():
    rng = np.random.default_rng(0)
    steps = np.repeat(10 * np.eye(4), 20, axis=0) + rng.normal(0, 0.1, (80, 4))
    assert sorted(exemplar_rows(steps, 4, rng) // 20) == [0, 1, 2, 3]
    assert {tuple(row) for row in np.eye(2)[[0, 1, 0]][exemplar_rows(np.eye(2)[[0, 1, 0]], 5, rng)]} == {(0, 1), (1, 0)}
