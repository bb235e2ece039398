import csv
import json
import shutil

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

import roadtell
from roadtell.cli import main
from roadtell.road.whole_frame.heads import load_head
from roadtell.training import fit
from roadtell.training.windows import WindowTask
from runtimes import onnx_session

TINY = {"width": 16, "window": 4, "epochs": 2, "batch_size": 64}


def write_features(folder, parts, steps=240, width=24):
    """A minute a video. `now` shows in its own step, and `later` only two steps before. They overlap."""
    rng = np.random.default_rng(0)
    for stream in ("rgb", "target_perframe"):
        (folder / stream).mkdir(parents=True)
    for name in (name for names in parts.values() for name in names):
        on = np.repeat(rng.random((steps // 6 + 1, 2)) < 0.2, 6, axis=0)
        features = 50 + rng.normal(0, 1, (steps, width))
        features[:, :4] += 3 * on[:steps, :1]
        features[:, 4:8] += 3 * on[2 : steps + 2, 1:]
        np.save(folder / "rgb" / name, features.astype(np.float32))
        np.save(folder / "target_perframe" / name, np.c_[~on.any(1), on][:steps].astype(np.float32))
    (folder / "data_info.json").write_text(json.dumps({"class_names": ["Background", "now", "later"], "fps": 4}))
    (folder / "split.json").write_text(json.dumps(parts))
    return folder


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write_features(tmp_path_factory.mktemp("features"), {"train": [*"abc"], "val": ["d"], "test": [*"ef"]})


@pytest.fixture(scope="module")
def models(data, tmp_path_factory):
    """Trained on three minutes of labels: two with no options, and two more briefly, to save time."""
    folder = tmp_path_factory.mktemp("models")
    for name, *options in (["oadtr", "--epochs=6"], ["colar"], ["hybrid", "--epochs=6"], ["probe"]):
        assert main(["train", name, str(data), "--out", str(folder / name), *options]) == 0
    return folder


def weights(folder):
    return {name: value.tolist() for name, value in load_file(folder / "model.safetensors").items()}


def test_a_few_minutes_of_labels_teach_each_model_what_one_step_cannot_show(models, data, tmp_path):
    others = [models / name for name in ("oadtr", "colar", "hybrid")]
    result = roadtell.evaluate(models / "probe", data, against=others, out=tmp_path)
    assert (result["steps"], result["scored_steps"]) == (480, 480)
    for other in result["against"].values():
        assert other["labels"]["now"]["ap"] > 0.95 and other["labels"]["now"]["f1"] > 0.9
        assert other["labels"]["later"]["ap"] > result["labels"]["later"]["ap"] + 0.1
        assert 0 < other["difference_interval"][0] <= other["difference"] <= other["difference_interval"][1] + 1e-3
    assert "published" not in result
    assert json.loads((tmp_path / "figures.json").read_text()) == result
    for picture in (tmp_path / "precision_recall.png", tmp_path / "confusion.png", models / "colar" / "curves.png"):
        assert picture.read_bytes().startswith(b"\x89PNG")


def test_exemplars_are_training_steps_of_their_class(models, data):
    network = load_head(models / "colar")
    features, targets = (
        np.vstack([np.load(data / part / f"{n}.npy") for n in "abc"]) for part in ("rgb", "target_perframe")
    )
    for column, exemplars in enumerate(network.static.exemplars):
        steps = network.standardize(torch.from_numpy(features[targets[:, column] == 1]))
        assert (exemplars[:, None] == steps).all(-1).any(1).all()


@pytest.mark.parametrize("name", ["colar", "hybrid"])
def test_streamed_batched_and_exported_scores_agree(models, data, tmp_path, name):
    features, model = np.load(data / "rgb" / "e.npy")[:40], roadtell.load_model(models / name)
    places = np.arange(40)[:, None] + np.arange(1 - model.window, 1)
    windows, valid = features[places], places >= 0
    batched = load_head(models / name)(torch.from_numpy(windows), torch.from_numpy(valid)).sigmoid().detach()
    assert main(["export", str(models / name), "--out", str(tmp_path / "a.onnx")]) == 0
    session = onnx_session(tmp_path / "a.onnx")
    np.testing.assert_allclose(list(model.stream(features)), batched, atol=1e-4)
    np.testing.assert_allclose(session.run(["scores"], {"features": windows, "valid": valid})[0], batched, atol=1e-4)
    assert json.loads(session.get_modelmeta().custom_metadata_map["labels"]) == ["now", "later"]
    assert b"roadtell/nn" not in (tmp_path / "a.onnx").read_bytes()


@pytest.mark.parametrize("batches_done", [5, 12, 17])
def test_a_killed_run_goes_on_to_the_very_same_weights(data, tmp_path, monkeypatch, batches_done):
    roadtell.train("hybrid", data, tmp_path / "whole", **TINY)
    calls, loss = [], WindowTask.loss

    def counted(self, *tensors):
        calls.append(1)
        if len(calls) == batches_done + 1:
            raise KeyboardInterrupt
        return loss(self, *tensors)

    monkeypatch.setattr(WindowTask, "loss", counted)
    monkeypatch.setattr(fit, "_SAVE_EVERY_S", 0)
    with pytest.raises(KeyboardInterrupt):
        roadtell.train("hybrid", data, tmp_path / "killed", **TINY)
    assert not (tmp_path / "killed" / "config.json").exists()
    roadtell.train("hybrid", data, tmp_path / "killed", **TINY)
    assert len(calls) == 2 * 12 + 1
    assert weights(tmp_path / "killed") == weights(tmp_path / "whole")
    assert not (tmp_path / "killed" / ".unfinished").exists()


def test_training_stops_early_and_keeps_the_best_epoch(data, tmp_path, monkeypatch):
    truth, results, states = np.array([[1.0], [0], [0]]), [0.15, 0.9, 0.15, 0.05, 0.9], []

    def scripted(self, device):
        states.append(self.network.fusion.bias.tolist())
        return fit.Validation(np.tile(truth, 2), np.tile([[results[len(states) - 1]], [0.2], [0.1]], 2))

    monkeypatch.setattr(WindowTask, "validate", scripted)
    record = roadtell.train("colar", data, tmp_path, **TINY | {"epochs": 9, "patience": 2}).training
    assert (record["epochs_run"], record["best_epoch"]) == (4, 2)
    assert weights(tmp_path)["fusion.bias"] == states[1] != states[3]


@pytest.mark.parametrize("half", [torch.bfloat16, torch.float16])
def test_mixed_precision_learns_and_saves_float32(data, tmp_path, monkeypatch, half):
    monkeypatch.setattr(fit, "half_type", lambda device: half)
    config = roadtell.train("hybrid", data, tmp_path, **TINY | {"learning_rate": 0.01, "similar_weight": 0.001})
    assert config.training["validation_mean_ap"] > 0.5
    assert {value.dtype for value in load_file(tmp_path / "model.safetensors").values()} == {torch.float32}


def test_the_papers_recipe_has_its_optimiser_and_raw_features(data, tmp_path):
    config = roadtell.train("colar", data, tmp_path, recipe="paper", width=16, epochs=1)
    assert (config.arguments["window"], config.training["learning_rate"], config.training["seed"]) == (64, 3e-4, 20)
    assert set(weights(tmp_path)["feature_mean"]) == {0}
    recipe = fit.Recipe(50, 512, 1e-4, 1e-4, "paper", 10, 20)
    assert [recipe.rate(0, 0.9), recipe.rate(25, 0.1)] == pytest.approx([1e-4, 5e-5])


def test_one_video_is_enough_and_its_end_is_held_out(tmp_path):
    data = write_features(tmp_path / "data", {"train": ["a"], "test": []})
    assert roadtell.train("probe", data, tmp_path / "model").training["steps"] == 192
    with pytest.raises(roadtell.RoadtellError, match="no labelled video in test; --part"):
        roadtell.evaluate(tmp_path / "model", data)


class Recurrent(torch.nn.Module):
    def __init__(self, features, classes):
        super().__init__()
        self.read, self.head = torch.nn.GRU(features, 16, batch_first=True), torch.nn.Linear(16, classes)

    def forward(self, windows):
        return self.head(self.read(windows)[0][:, -1])


def test_a_researchers_own_module_trains_and_then_runs_without_its_code(data, tmp_path):
    config = roadtell.train(Recurrent, data, tmp_path / "own", window=4, epochs=6, learning_rate=0.01)
    found = roadtell.evaluate(tmp_path / "own", data, part="val")["mean_ap"]
    assert found == pytest.approx(config.training["validation_mean_ap"], abs=2e-3) and found > 0.9
    roadtell.export(tmp_path / "own", tmp_path / "own.onnx")
    inputs = {"features": np.zeros((3, 4, 24), np.float32), "valid": np.ones((3, 4), bool)}
    assert onnx_session(tmp_path / "own.onnx").run(None, inputs)[0].shape == (3, 3)
    with pytest.raises(roadtell.UsageError, match=r"\(batch, 3\) logits, Background first.*\(2, 2\)"):
        roadtell.train(Recurrent(24, 2), data, tmp_path / "wrong")


def test_a_grid_becomes_a_table_and_finished_runs_are_kept(data, tmp_path, capsys):
    command = ["ablate", "oadtr", str(data), "--out", str(tmp_path), "--width", "16", "--window", "4", "--epochs", "1"]
    command += ["--grid", "dropout=0.1,0.3", "--grid", "encoder-layers=1"]
    assert main(command) == 0
    stamps = {path: path.stat().st_mtime_ns for path in tmp_path.glob("*/model.safetensors")}
    printed = capsys.readouterr().out
    assert printed.splitlines()[0].split() == ["dropout", "0.1", "0.3"] and "paper's mean AP" not in printed
    rows = list(csv.DictReader((tmp_path / "ablation.csv").read_text().splitlines()))
    assert [(row["dropout"], row["encoder_layers"]) for row in rows] == [("0.1", ""), ("0.3", ""), ("", "1")]
    assert float(rows[2]["behaviour_mean_ap"]) == roadtell.evaluate(tmp_path / "encoder_layers=1", data)["mean_ap"]
    assert len(load_head(tmp_path / "encoder_layers=1").encoder) == 1
    assert main(command) == 0 and capsys.readouterr().out == printed
    assert len(stamps) == 3 and all(path.stat().st_mtime_ns == stamp for path, stamp in stamps.items())


def test_other_features_are_refused(models, tmp_path):
    other = write_features(tmp_path, {"train": ["x"], "test": ["y"]})
    (other / "rgb").rename(other / "flow")
    with pytest.raises(roadtell.RoadtellError, match=r"not made as those of .*rgb.*flow"):
        roadtell.evaluate(models / "colar", other)


def test_testing_on_training_videos_is_pointed_out(models, data, tmp_path, caplog):
    (tmp_path / "other.json").write_text(json.dumps({"train": ["e"], "test": ["a", "f"]}))
    roadtell.evaluate(models / "probe", data, split=tmp_path / "other.json")
    assert "names of 1 of these 2, such as a" in caplog.text


def test_a_model_of_foreign_features_says_why_it_cannot_watch_video(models):
    with pytest.raises(roadtell.RoadtellError, match="made by another program"):
        roadtell.analyze(roadtell.assets.DEMO_VIDEO, road_model=models / "colar")


def test_features_that_are_not_finite_are_named(data, tmp_path):
    shutil.copytree(data, tmp_path / "data")
    np.save(tmp_path / "data" / "rgb" / "b.npy", np.full((240, 24), np.nan, np.float32))
    with pytest.raises(roadtell.RoadtellError, match=r"b\.npy: some values are not finite"):
        roadtell.train("colar", tmp_path / "data", tmp_path / "model")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("colar --dropout 0.2", "--dropout does not apply to colar"),
        ("oadtr --width 100", "must divide among"),
        ("oadtr --epochs 0", "at least 1 epoch"),
        ("oadtr --dropout nan", "must be from 0 to 0.9"),
        ("oadtr --window 1000000", "must be from 1 to"),
        ("oadtr --recipe fast", "choose from auto, paper, small"),
        ("oadtr --backbone dinov2", "has features already"),
    ],
)
def test_a_wrong_option_is_a_wrong_call(data, tmp_path, capsys, arguments, message):
    name, *options = arguments.split()
    assert main(["train", name, str(data), "--out", str(tmp_path), *options]) == 2
    assert message in capsys.readouterr().err


def test_another_programs_model_is_not_overwritten(data, tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "bert"}')
    with pytest.raises(roadtell.UsageError, match="would overwrite"):
        roadtell.train("probe", data, tmp_path)
