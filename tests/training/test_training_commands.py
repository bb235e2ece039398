import json
import math
import shutil

import numpy as np
import pytest

import roadtell
from roadtell.assets import SHIPPED_AGENTS
from roadtell.cli import main
from roadtell.nn import Agents
from roadtell.runtime.weights import load_network
from roadtell.simulation.drives import simulate_drive
from roadtell.simulation.sensing import NO_VEHICLE, sense
from roadtell.simulation.world import load_world
from roadtell.training.metrics import EventTally, Spell, average_precisions
from roadtell.video.reader import VideoReader


@pytest.fixture(scope="module")
def drives(tmp_path_factory):
    folder = tmp_path_factory.mktemp("drives")
    assert main(["simulate", str(folder), "--drives", "30"]) == 0
    return folder


def evaluated(capsys, model, drives):
    capsys.readouterr()
    assert main(["evaluate", str(model), str(drives), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_no_layout_is_in_two_parts(drives):
    train, val, test = ({load_world(p).layout for p in (drives / part).iterdir()} for part in ("train", "val", "test"))
    assert train and val and test
    assert not (train & val or train & test or val & test)


@pytest.mark.thorough
def test_a_model_trained_on_a_few_drives_beats_chance(drives, tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("ROADTELL_CACHE", str(tmp_path / "cache"))
    assert main(["train", "agents", str(drives), "--out", str(tmp_path / "model"), "--epochs", "40"]) == 0
    overtaking = evaluated(capsys, tmp_path / "model", drives)["labels"]["overtaking"]
    assert overtaking["ap"] > 3 * overtaking["chance_ap"]


def test_drives_train_a_model_that_loads_with_the_shipped_ones_labels(drives, tmp_path):
    for part in ("train", "val"):
        (tmp_path / part).mkdir()
        for path in sorted((drives / part).iterdir())[:3]:
            shutil.copy(path, tmp_path / part)
    config = roadtell.train("agents", tmp_path, tmp_path / "model", epochs=1)
    assert roadtell.load_model(tmp_path / "model").labels == roadtell.load_model("agents").labels
    assert (config.training["data"], config.training["drives"]) == ("simulated drives", 3)


def test_the_shipped_model_beats_the_rules(drives, capsys):
    assert evaluated(capsys, "agents", drives)["mean_ap"] > evaluated(capsys, "rules", drives)["mean_ap"] + 0.2


def test_a_road_model_states_its_cost_when_asked(drives):
    result = roadtell.evaluate("rules", drives, against=["agents"], cost=True, part="val")
    cost = result["against"]["agents"]["cost"]
    assert cost["parameters"] == sum(one.numel() for one in load_network(SHIPPED_AGENTS, Agents).parameters())
    assert cost["multiply_adds"] > cost["parameters"] and cost["latency_ms"] > 0 and "cost" not in result


def test_a_folder_without_drives_says_how_to_fill_it(tmp_path, capsys):
    assert main(["train", "agents", str(tmp_path), "--out", str(tmp_path / "model")]) == 1
    assert "roadtell simulate" in capsys.readouterr().err


def test_render_writes_a_video_of_the_drive(tmp_path):
    assert main(["simulate", str(tmp_path), "--drives", "1", "--render", "--fps", "5"]) == 0
    with VideoReader(tmp_path / "train" / "drive_000000.mp4") as video:
        assert video.header_duration_s == pytest.approx(40, abs=0.2)


def test_faulty_perception_is_seeded_near_the_truth_and_not_perfect():
    errors, phantoms = [], 0
    for seed in (0, 2, 4, 6):
        drive = sense(simulate_drive(seed, 12), np.random.default_rng(seed))
        for scene, vehicles, exact in zip(drive.scenes, drive.vehicles, drive.exact, strict=True):
            phantoms += np.sum(vehicles == NO_VEHICLE)
            rows, true_rows = np.nonzero(vehicles[1:, None] == exact.ids)
            errors += list(np.abs(scene.offset_m[rows + 1] - exact.offset_m[true_rows]))
    assert phantoms > 0
    assert 0.1 < np.median(errors) < 1.2
    again = sense(simulate_drive(6, 12), np.random.default_rng(6))
    assert np.array_equal(again.scenes[-1].range_m, drive.scenes[-1].range_m)


def test_events_pair_one_to_one_on_the_right_vehicle():
    tally = EventTally()
    truths = [Spell(1, 5, 7), Spell(2, 5, 7), Spell(1, 20, 21)]
    tally.add(truths, [Spell(1, 5.4, 6), Spell(1, 6.6, 8), Spell(3, 5, 7)])
    assert (tally.delays_s, tally.missed, tally.false) == ([pytest.approx(0.4)], 2, 2)
    assert tally.f_score() == pytest.approx(1 / 3)


def test_average_precision_skips_unjudged_steps_and_absent_labels():
    truth = np.array([[1, 0], [np.nan, 0], [0, 0], [1, 0]])
    found, absent = average_precisions(truth, np.array([[0.9, 0], [0.8, 0], [0.7, 0], [0.6, 0]]))
    assert found == pytest.approx((1 + 2 / 3) / 2)
    assert math.isnan(absent)
