"""From videos and a CSV to events with actors, on drawn clips in which a striped block is the manoeuvre."""

import csv
import json
import os
import shutil

import fsspec
import numpy as np
import pytest
import torch

import roadtell
from footage import cut_off, encode
from roadtell.cli import main
from roadtell.datasets.feature_folder import read_feature_folder
from roadtell.nn import I3D
from roadtell.road.whole_frame.backbone import Backbone, choose_backbone
from roadtell.road.whole_frame.encoders import Encoder
from roadtell.road.whole_frame.snippets import read_snippets
from roadtell.video.reader import VideoReader
from roadtell.video.writer import write_video
from runtimes import onnx_session

FPS, SECONDS = 10, 12
SMALL = {"size": (96, 64), "grid": (1, 1)}
ACTOR, BYSTANDERS = 7, {3: (10, 70, 70, 60), 5: (200, 95, 30, 24)}  # left, top, width and height


def draw_clip(path, start_s, seed):
    """The actor is there throughout, and striped for 3 s. A bystander is larger."""
    rng = np.random.default_rng(seed)
    boxes = BYSTANDERS | {ACTOR: (int(rng.integers(100, 130)), 75, 60, 50)}
    still = np.full((144, 256, 3), 150, np.uint8)
    still[:50] = (230, 200, 170)
    for left, top, width, height in boxes.values():
        still[top : top + height, left : left + width] = rng.integers(60, 110, 3)
    striped, (left, top, width, height) = still.copy(), boxes[ACTOR]
    striped[top : top + height, left : left + width] = np.where(np.arange(width)[:, None] // 8 % 2, (0, 0, 255), 255)
    write_video(path, (striped if 0 <= n / FPS - start_s < 3 else still for n in range(FPS * SECONDS)), FPS)
    lines = (f"{n + 1},{track},{','.join(map(str, box))}" for n in range(FPS * SECONDS) for track, box in boxes.items())
    path.with_suffix(".mot").write_text("\n".join(lines))


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("clips"), ["Video;Label;Start;End;Part"]
    for number, part in enumerate(["train"] * 5 + ["val", "test"]):
        draw_clip(folder / f"{number}.mp4", 1 + number, number)
        rows.append(f"{number};Odd Move;0:0{1 + number},1;{4 + number};{part}")
    (folder / "labels.csv").write_text("\n".join(rows))
    return folder


@pytest.fixture(scope="module")
def features(clips, tmp_path_factory):
    folder = tmp_path_factory.mktemp("features")
    assert main(["extract", str(clips), "--out", str(folder), "--size", "96x64", "--grid", "1x1"]) == 0
    return folder


@pytest.fixture(scope="module")
def model(features, tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    roadtell.train("colar", features, folder, window=4, epochs=10)
    return folder


def test_videos_and_their_features_give_the_same_figures(model, features, clips, tmp_path):
    result = roadtell.evaluate(model, features)
    assert result["mean_ap"] > 0.9 and result["steps"] == 44
    assert roadtell.evaluate(model, clips) == result


def test_analyze_scores_as_in_training_and_finds_the_actor(model, features, clips, tmp_path):
    (event,) = roadtell.analyze(clips / "6.mp4", tmp_path, road_model=model, tracks=clips / "6.mot").events
    assert (event.label, event.agent.id, event.influences[0].agent.id) == ("odd_move", ACTOR, ACTOR)
    assert (event.start_s, event.end_s) == pytest.approx((7, 10), abs=0.6)
    assert {one.agent.id for one in event.influences} == {ACTOR, *BYSTANDERS}
    assert roadtell.read_results(tmp_path / "events.json").events == [event]
    assert f'"influences":[["car",{event.agent.id},' in (tmp_path / "report.html").read_text()
    rows = list(csv.DictReader((tmp_path / "scores" / "6.csv").read_text().splitlines()))
    expected = [scores[1] for scores in roadtell.load_model(model).stream(np.load(features / "features" / "6.npy"))]
    np.testing.assert_allclose([float(row["odd_move"]) for row in rows], expected, atol=1e-4)


@pytest.mark.parametrize("keep_only", [False, True])
def test_an_explanation_equals_the_papers_full_passes(model, clips, keep_only):
    found = roadtell.explain(clips / "6.mp4", 9, road_model=model, tracks=clips / "6.mot", keep_only=keep_only)
    loaded = roadtell.load_model(model)
    with VideoReader(clips / "6.mp4") as reader:
        window = [one for one in read_snippets(reader, loaded.backbone.preprocessing) if one.time_s < 9.1][-4:]
    assert len(found.vehicles) == 3 and (keep_only or found.vehicles[0].agent.id == ACTOR)
    for vehicle in found.vehicles:
        left, top, right, bottom = np.array(vehicle.agent.box_xyxy) * [96 / 256, 64 / 144, 96 / 256, 64 / 144]
        inside = np.zeros((64, 96, 1), bool)
        inside[int(top) : int(np.ceil(bottom)), int(left) : int(np.ceil(right))] = True
        steps = [loaded.backbone([picture * (inside == keep_only) for picture in one.pictures]) for one in window]
        assert vehicle.scores["odd_move"] == pytest.approx(list(loaded.stream(steps))[-1][1], abs=2e-4)


def test_only_the_steps_that_a_vehicle_is_in_are_recomputed(model, clips, tmp_path, monkeypatch):
    (tmp_path / "late.mot").write_text("\n".join(f"{n},1,100,75,60,50" for n in range(90, 121)))
    masked, call = [], Backbone.__call__
    monkeypatch.setattr(Backbone, "__call__", lambda self, p: masked.append(not p[-1][45, 50].any()) or call(self, p))
    roadtell.explain(clips / "6.mp4", 9, road_model=model, tracks=tmp_path / "late.mot")
    assert sum(masked) == 1 and len(masked) < 12


def test_explain_writes_a_picture_and_refuses_a_moment_past_the_end(model, clips, tmp_path, capsys):
    command = ["explain", str(clips / "6.mp4"), "--out", str(tmp_path), "--road-model", str(model)]
    assert main([*command, "--tracks", str(clips / "6.mot"), "--at", "0:09"]) == 0
    assert capsys.readouterr().out.splitlines()[3].startswith(f"without car {ACTOR}")
    (figures,) = tmp_path.glob("*.json")
    assert json.loads(figures.read_text())["vehicles"][0]["drop"] > 0.3 and figures.with_suffix(".png").exists()
    assert main([*command, "--tracks", str(clips / "6.mot"), "--at", "60"]) == 2
    assert "being 12.0 s long" in capsys.readouterr().err


def test_extract_goes_on_where_it_stopped_and_relabels_without_the_backbone(clips, tmp_path, monkeypatch):
    data, out = shutil.copytree(clips, tmp_path / "data"), tmp_path / "out"
    calls, call = [], Backbone.__call__

    def dying(self, pictures):
        calls.append(1)
        if len(calls) > 200:
            raise KeyboardInterrupt
        return call(self, pictures)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Backbone, "__call__", dying)
        patch.setattr(os, "cpu_count", lambda: 2)
        roadtell.extract(data, out, **SMALL)
    assert {np.load(path).shape for path in (out / "features").iterdir()} == {(44, 1024)}
    with pytest.raises(roadtell.RoadtellError, match="has not finished"):
        roadtell.train("colar", out, tmp_path / "model")
    assert 3 <= roadtell.extract(data, out).reused <= 4

    (data / "labels.csv").write_text((data / "labels.csv").read_text().replace("Odd Move", "other"))
    draw_clip(data / "0.mp4", 1, seed=99)
    assert roadtell.extract(data, out).reused == 6
    assert roadtell.train("probe", out, tmp_path / "model", epochs=1).labels == ["other"]


def test_a_bad_video_costs_only_itself(tmp_path, capsys):
    (tmp_path / "in").mkdir()
    encode(tmp_path / "in" / "good.mp4"), encode(tmp_path / "in" / "short.mp4", count=3)
    cut_off(encode(tmp_path / "in" / "cut.mkv", count=200))
    (tmp_path / "in" / "empty.mp4").touch()
    assert (
        main(["extract", str(tmp_path / "in"), "--out", str(tmp_path / "out"), "--size", "96x64", "--grid", "1x1"]) == 1
    )
    assert sorted(path.stem for path in (tmp_path / "out" / "features").iterdir()) == ["cut", "good"]
    messages = capsys.readouterr().err
    assert "shorter than a step" in messages and "empty.mp4" in messages and "cut off" in messages


def test_features_made_another_way_are_neither_mixed_nor_scored(model, features, clips, tmp_path):
    with pytest.raises(roadtell.UsageError, match=r"size \[96, 64\] against \[128, 64\]"):
        roadtell.extract(clips, features, size=(128, 64))
    with pytest.raises(roadtell.UsageError, match="holds the features of"):
        roadtell.extract(clips / "0.mp4", features)
    with pytest.raises(roadtell.UsageError, match="holds a model"):
        roadtell.extract(clips, model)
    with pytest.raises(roadtell.UsageError, match="holds features"):
        roadtell.train("backbone", clips, features)
    index = shutil.copytree(features, tmp_path / "other") / "features.json"
    index.write_text(index.read_text().replace("int8", "float32"))
    with pytest.raises(roadtell.RoadtellError, match='precision "int8" against "float32"'):
        roadtell.evaluate(model, tmp_path / "other")


def float_features(backbone, video):
    with VideoReader(video) as reader:
        pictures = np.array([one.pictures for one in read_snippets(reader, backbone.preprocessing)][::11])
    return pictures, Encoder(backbone.preprocessing, backbone.own_weights)(torch.from_numpy(pictures)).detach().numpy()


def test_int8_features_stay_near_the_3d_networks(features, clips):
    _, expected = float_features(choose_backbone(str(features)), clips / "6.mp4")
    assert np.linalg.norm(np.load(features / "features" / "6.npy")[::11] - expected) < 0.25 * np.linalg.norm(expected)


def test_a_users_checkpoint_travels_with_the_features_and_the_model(clips, tmp_path):
    torch.manual_seed(0)
    torch.save(I3D(classes=400).state_dict(), tmp_path / "kinetics.pth")
    roadtell.extract(
        clips, tmp_path / "features", backbone=tmp_path / "kinetics.pth", size=(64, 64), precision="float32"
    )
    (tmp_path / "kinetics.pth").unlink()
    config = roadtell.train("probe", tmp_path / "features", tmp_path / "model", epochs=1)
    assert (config.arguments["features"], config.preprocessing["mean"]) == (2048, [114.75] * 3)
    pictures, expected = float_features(roadtell.load_model(tmp_path / "model").backbone, clips / "6.mp4")
    np.testing.assert_allclose(np.load(tmp_path / "features" / "features" / "6.npy")[::11], expected, atol=1e-4)
    roadtell.export(tmp_path / "model", tmp_path / "head.onnx", tmp_path / "backbone.onnx")
    (exported,) = onnx_session(tmp_path / "backbone.onnx").run(None, {"pictures": pictures[:1]})
    np.testing.assert_allclose(exported, expected[:1], atol=1e-4)
    (tmp_path / "model" / "backbone" / "model.safetensors").write_bytes(b"other")
    with pytest.raises(roadtell.RoadtellError, match="not the weights"):
        roadtell.analyze(clips / "6.mp4", road_model=tmp_path / "model")


@pytest.mark.thorough
def test_a_fine_tuned_backbone_is_changed_and_is_a_model_too(model, clips, tmp_path):
    config = roadtell.train("backbone", clips, tmp_path / "tuned", backbone=model, epochs=1)
    assert config.training["validation_mean_ap"] > 0.9
    (_, before), (_, after) = (
        float_features(choose_backbone(str(f)), clips / "6.mp4") for f in (model, tmp_path / "tuned")
    )
    assert 0 < np.linalg.norm(after - before) < np.linalg.norm(before)
    assert roadtell.evaluate(tmp_path / "tuned", clips)["mean_ap"] > 0.9


@pytest.mark.parametrize("kind", ["dinov2", "xclip"])
def test_a_downloaded_transformer_folder_is_a_backbone(kind, clips, tmp_path):
    import transformers

    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "patch_size": 16, "image_size": 64}
    if kind == "dinov2":
        network = transformers.Dinov2Model(transformers.Dinov2Config(**sizes))
    else:
        vision = {**sizes, "intermediate_size": 32, "mit_hidden_size": 32, "mit_intermediate_size": 32}
        text = {"hidden_size": 32, "num_hidden_layers": 1, "intermediate_size": 32}
        config = transformers.XCLIPConfig(text_config=text, vision_config=vision, projection_dim=32)
        network = transformers.XCLIPModel(config)  # whole, as it is published
    network.save_pretrained(tmp_path)
    backbone = choose_backbone(str(tmp_path), (96, 64), (3, 2))
    pictures, expected = float_features(backbone, clips / "6.mp4")
    assert expected.shape == (4, 6 * 32)
    np.testing.assert_allclose([backbone(step) for step in pictures], expected, atol=1e-4)
    (tmp_path / "tuned").mkdir()
    Encoder(backbone.preprocessing, tmp_path).save(tmp_path / "tuned")
    assert np.array_equal(
        float_features(Backbone(backbone.preprocessing, tmp_path / "tuned"), clips / "6.mp4")[1], expected
    )


def test_features_from_the_gpus_path_train_a_model_that_scores_alike_on_either_device(gpu, clips, tmp_path):
    few = shutil.copytree(clips, tmp_path / "few", ignore=shutil.ignore_patterns("[1-4].*"))
    rows = (few / "labels.csv").read_text().splitlines()
    (few / "labels.csv").write_text("\n".join([*rows[:2], *rows[-2:]]))
    assert not roadtell.extract(few, tmp_path / "features", workers=3, **SMALL).failures
    assert json.loads((tmp_path / "features" / "features.json").read_text())["preprocessing"]["precision"] == "float32"
    roadtell.train("probe", tmp_path / "features", tmp_path / "model", epochs=30, device="cuda")
    options = {"road_model": tmp_path / "model", "tracks": clips / "6.mot"}
    on_gpu, on_cpu = (roadtell.explain(clips / "6.mp4", 9, device=device, **options) for device in ("cuda", "cpu"))
    assert on_gpu.scores == pytest.approx(on_cpu.scores, abs=0.01) and on_gpu.vehicles[0].agent.id == ACTOR


def test_features_are_the_same_from_a_store_and_from_two_processes(features, clips, tmp_path):
    store = fsspec.filesystem("memory")
    store.put(str(clips), "/clips", recursive=True)
    assert roadtell.extract("memory://clips", "memory://features", **SMALL).videos == 7
    assert roadtell.extract("memory://clips", "memory://features").reused == 7
    store.get("/features", str(tmp_path / "stored"), recursive=True)
    store.store.clear()
    roadtell.extract(clips, tmp_path / "spread", workers=2, **SMALL)
    expected, *others = (
        read_feature_folder(one).videos for one in (features, tmp_path / "stored", tmp_path / "spread")
    )
    for videos in others:
        for one, other in zip(videos, expected, strict=True):
            assert (one.name, one.part, one.truth.tolist()) == (other.name, other.part, other.truth.tolist())
            assert one.streams[0].read_bytes() == other.streams[0].read_bytes()
