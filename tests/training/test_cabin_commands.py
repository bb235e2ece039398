"""From clips to a model, its figures, events, explanations and ONNX. The clips differ only in the order of time."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from cabin_clips import moving_disc, write_labelled_videos, write_reversals

import roadtell
from footage import encode
from roadtell.cabin import occlusion
from roadtell.cli import main
from roadtell.datasets.cabin.sources import read_clips
from roadtell.nn import A2STNet
from roadtell.training import fit
from roadtell.training.cabin import int8
from roadtell.video.writer import write_video
from runtimes import onnx_session

SIZE = (32, 24)
TINY = {"width": 0.25, "frames": 2, "epochs": 1}


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cabin")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ROADTELL_CACHE", str(folder / "cache"))
        write_reversals(folder / "clips", {"train": 24, "val": 4, "test": 20}, ["rise"], SIZE)
        write_reversals(folder / "few", {"train": 2, "val": 1, "test": 1}, ["rise"], SIZE)
        yield folder


@pytest.fixture(scope="module")
def model(work):
    options = ["--width", "0.25", "--frames", "4", "--epochs", "12", "--normal", "reversed"]
    assert main(["train", "a2stnet", str(work / "clips"), "--out", str(work / "model"), *options]) == 0
    return work / "model"


def rises(*kinds):
    """2 s for each: up, down or black."""
    pictures = moving_disc(np.random.default_rng(5), "rise", size=SIZE)
    return np.concatenate([{"u": pictures, "d": pictures[::-1], "b": 0 * pictures}[kind] for kind in kinds])


def test_it_tells_clips_from_their_reversals(work, model, capsys):
    capsys.readouterr()
    assert main(["evaluate", str(model), str(work / "clips"), "--json", "--out", str(work / "figures")]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["mean_class_accuracy"] >= 0.95 and result["clips"] == 40 and "published" not in result
    assert result["cost"]["parameters"] == sum(one.numel() for one in A2STNet(classes=2, width=0.25).parameters())
    assert result["cost"]["multiply_adds"] > 0 and result["cost"]["latency_ms"] > 0
    assert {path.name for path in (work / "figures").glob("[!.]*")} == {
        "figures.json",
        "per_class.png",
        "confusion.png",
    }
    assert roadtell.evaluate(model, work / "clips", compiled=True, cost=False)["confusion"] == result["confusion"]


def test_a_label_map_scores_it_on_other_data(work, model, tmp_path):
    for theirs, ours in (("up", "forward"), ("down", "reversed"), ("other", "forward")):
        shutil.copytree(work / "clips" / "test" / ours, tmp_path / "test" / theirs)
    (tmp_path / "map.txt").write_text("data_label,model_label\nup,reversed\ndown,forward\n")
    result = roadtell.evaluate(model, tmp_path, label_map=tmp_path / "map.txt", cost=False)
    assert result["mean_class_accuracy"] <= 0.05 and result["left_out"] == {"clips whose label the model lacks": 20}


@pytest.mark.parametrize(("repeats", "scale"), [(1, 1), (4, 10)])
def test_analyze_finds_the_activity_at_any_rate_and_size_and_does_not_judge_darkness(model, tmp_path, repeats, scale):
    pictures = rises(*"dbbbu").repeat(repeats, 0).repeat(scale, 1).repeat(scale, 2)
    write_video(video := tmp_path / "a.mp4", pictures, 8 * repeats)
    assert main(["analyze", str(video), "--camera", "cabin", "--cabin-model", str(model), "--out", str(tmp_path)]) == 0
    results = roadtell.read_results(tmp_path / "events.json")
    (found,), (event,) = results.videos, results.events
    assert (event.camera, event.label, event.agent, found.tracks) == ("cabin", "forward", None, None)
    assert 8 <= event.start_s <= event.peak_s <= event.end_s <= 10
    assert [(round(one.start_s), round(one.end_s), one.reason) for one in found.unknown] == [(2, 8, "too dark")]
    heading, *rows = csv.reader((tmp_path / found.scores).read_text().splitlines())
    assert heading == ["time_s", "forward", "reversed"] and [float(row[0]) for row in rows] == [
        n / 2 for n in range(20)
    ]
    assert [bool(row[1]) for row in rows] == [True] * 4 + [False] * 12 + [True] * 4 and float(rows[3][2]) > 0.7
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert '"group":"cabin"' in page and "data:image/jpeg" in page and "/cabin-" in page


def test_scores_use_nothing_that_comes_later(model, tmp_path):
    for kinds in ("udu", "udd"):
        write_video(tmp_path / f"{kinds}.mp4", rises(*kinds), 8, crf=0)
    roadtell.analyze(tmp_path, tmp_path / "out", camera="cabin", cabin_model=model, report=False)
    one, other = ((tmp_path / "out" / "scores" / f"{kinds}.csv").read_text().splitlines() for kinds in ("udu", "udd"))
    assert one[:9] == other[:9] and one[9:] != other[9:]


def test_a_gap_in_the_pictures_is_not_judged(model, tmp_path):
    video = encode(tmp_path / "a.mp4", times_s=[*np.arange(10) / 10, *np.arange(60, 70) / 10])
    (stretch,) = roadtell.analyze(video, cabin_model=model).videos[0].unknown
    assert (round(stretch.start_s), stretch.end_s) == (1, 6) and "no pictures" in stretch.reason


def test_explain_writes_a_picture_of_the_window_around_the_moment(model, tmp_path):
    write_video(video := tmp_path / "a.mp4", rises(*"dud"), 8)
    assert main(["explain", str(video), "--at", "3", "--cabin-model", str(model), "--out", str(tmp_path)]) == 0
    found = json.loads((tmp_path / "a-3.00s-forward-occlusion.json").read_text())
    assert [moment["start_s"] for moment in found["moments"]] == [2, 2.5, 3, 3.5]
    row, column = np.unravel_index(np.argmax(found["cells"]), (9, 9))
    assert np.ptp(rises("u"), axis=0)[int((row + 0.5) * 24 / 9), int((column + 0.5) * 32 / 9)].max() > 30
    assert (tmp_path / "a-3.00s-forward-occlusion.png").stat().st_size > 10_000
    with pytest.raises(roadtell.UsageError, match="no moment at 60 s"):
        roadtell.explain(video, 60, cabin_model=model)


def test_occlusion_finds_the_only_place_and_moment_that_a_score_depends_on():
    window = np.zeros((16, 45, 90, 1), np.uint8)
    window[10:12, 35:40, 10:20] = 255

    def score(seen):
        return np.array([1, np.exp(seen[10:12, 35:40, 10:20].mean() / 50)])

    cells = occlusion.where(score, window, 1)
    assert np.unravel_index(cells.argmax(), cells.shape) == (7, 1)
    assert [moment[:2] for moment in occlusion.when(score, window, 1, cells) if moment[2]] == [(10, 11)]


def test_onnx_scores_as_the_stream_does(model, tmp_path):
    roadtell.export(model, tmp_path / "a.onnx")
    session, pictures = onnx_session(tmp_path / "a.onnx"), rises("u")[::4]
    (scores,) = session.run(["scores"], {"pictures": np.stack([pictures, pictures[::-1], pictures])})
    np.testing.assert_allclose(scores[0], list(roadtell.load_model(model).stream(pictures))[-1], atol=1e-4)
    assert json.loads(session.get_modelmeta().custom_metadata_map["labels"]) == ["forward", "reversed"]


def test_int8_is_kept_only_if_validation_bears_it(work, model, tmp_path, monkeypatch):
    monkeypatch.setattr(int8, "MIN_MULTIPLY_ADDS", 0)
    options = TINY | {"start_from": model, "frames": 4}
    kept = roadtell.train("a2stnet", work / "few", tmp_path, **options)
    assert len(kept.preprocessing["int8_limits"]) == 47 and 0 < kept.training["int8_score_change"] < 0.05
    assert roadtell.load_model(tmp_path).int8_drifts == kept.preprocessing["int8_drifts"] != [0, 0]
    monkeypatch.setattr(int8, "MAX_LOSS", 1e-7)
    assert roadtell.train("a2stnet", work / "few", tmp_path, **options).preprocessing["int8_limits"] is None


@pytest.mark.parametrize("recipe", ["small", "paper"])
def test_a_stopped_run_ends_with_the_weights_of_an_unbroken_one(work, tmp_path, monkeypatch, recipe):
    options, save = TINY | {"epochs": 2, "recipe": recipe}, fit.save
    roadtell.train("a2stnet", work / "few", tmp_path / "whole", **options)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(fit, "save", lambda *arguments: (save(*arguments), 1 / 0))
        roadtell.train("a2stnet", work / "few", tmp_path / "stopped", **options)
    roadtell.train("a2stnet", work / "few", tmp_path / "stopped", **options)
    assert len({(tmp_path / name / "model.safetensors").read_bytes() for name in ("whole", "stopped")}) == 1


def test_driveandact_is_trained_and_scored_on_each_split(work, tmp_path, capsys, caplog):
    for split, (shift, part) in ((one, other) for one in range(3) for other in enumerate(["train", "val", "test"])):
        person = (split + shift) % 3 + 1
        rows = [f"{person},vp{person}/run1.ids_1,{20 * n},{20 * n + 20},{'abc'[n % 3]}" for n in range(8)]
        table = tmp_path / f"midlevel.chunks_90.split_{split}.{part}.csv"
        table.write_text("\n".join(["participant_id,file_id,frame_start,frame_end,activity", *rows]))
    write_labelled_videos(read_clips(tmp_path).clips, "abc")
    torch.save({"state_dict": A2STNet(classes=600, width=0.25, attention=False).state_dict()}, tmp_path / "k.pth")
    options = {"split": "all", "start_from": tmp_path / "k.pth", "epochs": 1, "frames": 4}
    config = roadtell.train("a2stnet", tmp_path, out := tmp_path / "models", **options)
    assert (config.training["style"], config.preprocessing["colour"], config.arguments["width"]) == ("sgd", False, 0.25)
    written = (out / "split_0" / "model.safetensors").stat().st_mtime_ns
    assert roadtell.train("a2stnet", tmp_path, out, **options) == config
    assert (out / "split_0" / "model.safetensors").stat().st_mtime_ns == written
    result = roadtell.evaluate(out, tmp_path, cost=False)
    accuracies = [result["splits"][split]["mean_class_accuracy"] for split in "012"]
    assert result["mean_class_accuracy"] == pytest.approx(np.mean(accuracies), abs=1e-4) and result["clips"] == 24
    assert "too good" not in caplog.text
    assert main(["evaluate", str(out / "split_1"), str(tmp_path), "--split", "0", "--no-cost"]) == 0
    assert "Quoted from the paper" in capsys.readouterr().out and result["published"]["A²STNet"]["test"] == 0.7245
    assert main(["evaluate", str(out / "split_2"), str(tmp_path), "--split", "0", "--no-cost"]) == 0
    assert "too good" in caplog.text


def test_i3d_trains_on_the_same_data_and_is_compared(work, model, tmp_path):
    roadtell.train("i3d", work / "few", tmp_path, epochs=1, recipe="paper")
    result = roadtell.evaluate(model, work / "few", against=[tmp_path], cost=False)
    other = result["against"][str(tmp_path)]
    assert other["difference"] == pytest.approx(other["mean_class_accuracy"] - result["mean_class_accuracy"])


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train a2stnet {few} --width 0.3", "steps of 0.25"),
        ("train colar {few} --width 8.5", "steps of 1"),
        ("train colar {few} --frames 8", "does not apply to colar"),
        ("train a2stnet {few} --size 9000", "16 to 640"),
        ("train a2stnet {few} --size big", "such as 224 or 160x120"),
        ("train a2stnet {few} --view face", "one camera"),
        ("train a2stnet {few} --split all", "is for Drive&Act"),
        ("train a2stnet {few} --normal sleeping", "has no 'sleeping'"),
        ("train a2stnet {few} --start-from {model} --width 1", "of width 0.25"),
        ("train i3d {few} --frames 4", "at least 8 frames"),
        ("evaluate {model} {few} --against agents", "not known"),
        ("evaluate {model} {few} --boxes labelled", "does not apply to a cabin model"),
        ("analyze {few} --road-model {model} --tracks t.csv", "exactly one video"),
        ("analyze {few} --camera road --road-model {model}", "give it as --cabin-model"),
        ("analyze {few} --cabin-model {model} --camera cabin --road-model rules", "does not apply to the cabin camera"),
        ("analyze {few} --cabin-model {model} --activity yawning", "has its own labels"),
        ("train a2stnet {few} --teacher {model}", "must be siglip or a probe"),
        ("train a2stnet {few} --teacher siglip --split person", "does not apply to learning from a teacher"),
        ("train probe {few} --window 4", "does not apply to cabin probe"),
        ("train probe {few} --backbone dinov2", "must be siglip"),
        ("export siglip", "export a probe"),
        ("analyze {few} --cabin-model {model} --camera road", "does not apply to the road camera"),
        ("analyze {few} --cabin-model {stored}", "give it as --road-model"),
    ],
)
def test_a_wrong_call_says_what_to_change(work, model, tmp_path, capsys, command, message):
    paths = {"few": work / "few", "model": model, "stored": Path(__file__).parents[1] / "stored/format_1/colar"}
    assert main([*(word.format(**paths) for word in command.split()), "--out", str(tmp_path)]) == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    "change",
    [{"frames": 0}, {"size": [32]}, {"window_s": "3"}, {"int8_limits": [-1]}, {"int8_drifts": [0]}, {"surprise": 1}],
)
def test_a_damaged_configuration_is_named(model, tmp_path, change):
    shutil.copytree(model, tmp_path / "model")
    config = json.loads((model / "config.json").read_text())
    (tmp_path / "model" / "config.json").write_text(
        json.dumps(config | {"preprocessing": config["preprocessing"] | change})
    )
    with pytest.raises(roadtell.RoadtellError, match=r"config\.json: it cannot be followed"):
        roadtell.load_model(tmp_path / "model")


def test_videos_that_share_the_gpus_batches_get_the_events_that_the_cpu_gives_each(gpu, model, tmp_path):
    for name in ("uduu", "dudd", "uubu"):
        write_video(tmp_path / "in" / f"{name}.mp4", rises(*name), 8, crf=0)
    found = {}
    for device, workers in (("cuda", 3), ("cpu", 1)):
        results = roadtell.analyze(tmp_path / "in", camera="cabin", cabin_model=model, device=device, workers=workers)
        found[device] = [(one.video, one.label, round(one.start_s), round(one.end_s)) for one in results.events]
    assert found["cuda"] == found["cpu"] and len(found["cpu"]) >= 4
