from dataclasses import replace

import numpy as np
import pytest
import torch

import roadtell
from roadtell.assets import SHIPPED_AGENTS
from roadtell.nn.agents import Agents
from roadtell.road.behaviour.models import load_model
from roadtell.road.behaviour.tokens import SLOTS, Tokenizer
from roadtell.runtime.weights import load_network
from runtimes import onnx_session
from stories import STORIES, Story, Vehicle, events_of


@pytest.fixture
def small():
    torch.manual_seed(0)
    network = Agents(features=9, pair_features=3, labels=4, width=16, window=6).eval()
    return network, torch.randn(1, 4, 20, 9), torch.ones(1, 4, 20, dtype=torch.long)


def test_the_future_changes_no_score(small):
    network, tokens, tracks = small
    changed = torch.cat([tokens[:, :, :12], torch.randn(1, 4, 8, 9)], dim=2)
    before, after = network(tokens, tracks).present, network(changed, tracks).present
    assert torch.equal(before[:, :, :12], after[:, :, :12])
    assert not torch.allclose(before[:, :, 12], after[:, :, 12])


def test_slots_have_no_order_and_empty_ones_no_say(small):
    network, tokens, tracks = small
    tracks[:, 3] = 0
    expected = network(tokens, tracks).present[:, :3]
    torch.testing.assert_close(network(tokens[:, [2, 0, 1]], tracks[:, :3]).present, expected[:, [2, 0, 1]])


def test_a_new_track_does_not_inherit_the_past_of_its_slot(small):
    network, tokens, tracks = small
    tracks[:, :, 10:] = 2
    torch.testing.assert_close(
        network(tokens, tracks).present[:, :, 10:], network(tokens[:, :, 10:], tracks[:, :, 10:]).present
    )


def test_streaming_the_compiled_model_equals_one_pass_in_torch():
    story, _ = STORIES["a car cuts in"]
    crowd = [Vehicle(lambda t, z=z: z - 6 * t, 7 * (-1) ** z) for z in range(10, 120, 7)]
    scenes = list(Story([*story.vehicles, *crowd], story.speed_mps).estimated())
    scorer, tokenizer = load_model().scorer(), Tokenizer()
    streamed, tokens = [scorer(scene).values for scene in scenes], [tokenizer(scene) for scene in scenes]
    values, tracks = (
        torch.tensor(np.stack([getattr(t, name) for t in tokens], 1))[None] for name in ("values", "tracks")
    )
    whole = load_network(SHIPPED_AGENTS, Agents)(values, tracks).present[0].sigmoid().detach().numpy()
    assert whole.max() > 0.5
    for step, (rows, scores) in enumerate(zip((t.rows for t in tokens), streamed, strict=True)):
        np.testing.assert_allclose(scores[rows[rows >= 0]], whole[rows >= 0, step], atol=1e-4)


def test_a_crowd_keeps_the_nearest_vehicles_in_their_slots():
    story, tokenizer = Story([Vehicle(lambda t, z=z: z + 0.1 * t, 0) for z in range(55, 5, -3)]), Tokenizer()
    held = {tuple(scene.ids[tokenizer(scene).rows]) for scene in story.exact()}
    assert [sorted(ids) for ids in held] == [[-1, *range(19 - SLOTS, 18)]]


def test_the_shipped_model_is_small():
    assert sum(path.stat().st_size for path in SHIPPED_AGENTS.iterdir()) < 5_000_000


def test_taking_a_vehicle_away_equals_never_having_seen_it():
    story, _ = STORIES["a car cuts in"]
    bystanders = [Vehicle(25, -3.5), Vehicle(40, 3.5)]
    model = load_model()
    scenes = list(Story([*story.vehicles, *bystanders], story.speed_mps, seconds=16).exact())
    others = [{name: v[s.ids != 2] for name, v in vars(s).items() if isinstance(v, np.ndarray)} for s in scenes]
    unseen = list(map(model.scorer(), (replace(scene, **kept) for scene, kept in zip(scenes, others, strict=True))))
    scores = list(map(model.scorer(), scenes))
    for step in (0, 30, 79):
        np.testing.assert_allclose(scores[step].without([]), scores[step].values, atol=1e-4)
        np.testing.assert_allclose(scores[step].without([2])[scenes[step].ids != 2], unseen[step].values, atol=1e-4)
        assert not scores[step].without([2])[scenes[step].ids == 2].any()


def test_our_own_manoeuvre_depends_most_on_the_vehicle_that_it_is_done_to():
    story = Story([Vehicle(9, -3.5), Vehicle(12, 0), Vehicle(45, 3.5)], 25)
    (event,) = (event for event in events_of(story.estimated(), load_model().scorer()) if event.label == "tailgating")
    first, *rest = event.influences
    assert (event.agent.kind, first.agent.id) == ("ego", 2)
    assert first.drop > 0.3 and len(rest) == 2 and all(abs(one.drop) < 0.2 for one in rest)


def test_the_export_streams_like_the_compiled_model(tmp_path):
    roadtell.export("agents", tmp_path / "agents.onnx")
    session, scorer, tokenizer = onnx_session(tmp_path / "agents.onnx"), load_model().scorer(), Tokenizer()
    tracks, past = np.zeros((SLOTS, 32), np.int64), np.zeros((2, SLOTS, 31, 128), np.float32)
    for scene in STORIES["a car cuts in"][0].estimated():
        tokens = tokenizer(scene)
        tracks = np.c_[tracks[:, 1:], tokens.tracks]
        scores, _, past = session.run(None, {"tokens": tokens.values, "tracks": tracks, "past": past})
        np.testing.assert_allclose(
            scores[tokens.rows >= 0], scorer(scene).values[tokens.rows[tokens.rows >= 0]], atol=1e-4
        )
