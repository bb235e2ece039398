"""The real SigLIP and detector: with no training, as a probe's features, and as a teacher."""

import csv
import json
import shutil
import subprocess
import sys

import cv2
import numpy as np
import pytest

import roadtell
from roadtell.analysis.cameras import CameraTeller
from roadtell.assets import DEMO_VIDEO
from roadtell.cabin import shipped_phrases
from roadtell.cabin.encoder import Encoder, fitted
from roadtell.cli import main
from roadtell.datasets.cabin.sources import is_unlabelled, read_clips, read_unlabelled
from roadtell.datasets.labelled import LabelChoice
from roadtell.training.cabin import probe
from roadtell.training.cabin.camera import camera_of
from roadtell.training.data import Data
from roadtell.video.reader import VideoReader, pictures_at
from roadtell.video.writer import write_video
from runtimes import onnx_session


@pytest.fixture(scope="module")
def frames(shared_data):
    """State Farm's pictures of a driver and class."""
    clips = read_clips(shared_data / "cabin" / "statefarm").clips
    return lambda person, label: [cv2.imread(str(c.path)) for c in clips if (c.person, c.label) == (person, label)]


@pytest.fixture(scope="module")
def road():
    with VideoReader(DEMO_VIDEO) as video:
        return [frame.image for frame in video.frames(10, 640 * 360)]


def held(path, pictures, seconds=2):
    write_video(path, [picture for picture in pictures for _ in range(2 * seconds)], 2, crf=0)
    return path


def leaders(out, video):
    heading, *rows = csv.reader((out / video.scores).read_text().splitlines())
    return [heading[1 + np.argmax(np.array(row[1:], float))] if row[1] else "" for row in rows]


def test_what_shows_no_driver_is_unknown_with_its_reason_and_never_driving(tmp_path, road, capsys):
    smudge = cv2.GaussianBlur(road[0], (0, 0), 60) // 2
    video = held(tmp_path / "cabin.mp4", [road[0] // 40, np.full_like(road[0], 90), road[0], smudge])
    assert main(["analyze", str(video), "--out", str(tmp_path)]) == 0
    (found,) = (results := roadtell.read_results(tmp_path / "events.json")).videos
    assert (found.camera, results.events, found.unknown_s, set(leaders(tmp_path, found))) == (
        "cabin",
        [],
        8,
        {"unknown"},
    )
    assert [one.reason for one in found.unknown][:3] == [
        "too dark",
        "lens covered or picture blank",
        "not a view of a cabin",
    ]
    assert "8.0 s not judged" in capsys.readouterr().out
    assert "No footage could be judged" in (tmp_path / "report.html").read_text(encoding="utf-8")
    with pytest.raises(roadtell.RoadtellError, match="cannot be judged: not a view of a cabin"):
        roadtell.explain(video, 5)


def test_traffic_needs_no_cabin_model_and_an_empty_road_does_without_one(road, tmp_path, caplog):
    teller = CameraTeller("road", None, Encoder(str(tmp_path)))
    assert teller(VideoReader(DEMO_VIDEO)) == "road" and not caplog.text
    assert teller(VideoReader(held(tmp_path / "a.mp4", [road[0][:100]]))) == "road" and "shows no driver" in caplog.text


def test_a_cabin_is_told_by_its_pictures_even_if_they_are_too_small_for_the_detector(shared_data):
    teller = CameraTeller("road", None, Encoder())
    videos = sorted((shared_data / "cabin" / "statefarm_sequences" / "test" / "c0").iterdir())
    assert [teller(VideoReader(video)) for video in videos[:2]] == ["cabin"] * 2


def test_a_warm_run_imports_neither_torch_nor_transformers(tmp_path, road):
    call = f"roadtell.analyze({str(held(tmp_path / 'cabin.mp4', road[:1]))!r})"
    done = subprocess.run(
        [sys.executable, "-c", f"import sys, roadtell; {call}; print(*sys.modules)"], capture_output=True
    )
    modules = set(done.stdout.decode().split())
    assert "openvino" in modules and not modules & {"torch", "transformers", "nncf", "huggingface_hub"}


@pytest.mark.parametrize("clip", ["front_eating", pytest.param("lorry_from_behind", marks=pytest.mark.thorough)])
def test_the_real_clips_are_told_for_cabins_with_eating_in_one_and_no_phone(shared_data, clip):
    results = roadtell.analyze(shared_data / "cabin" / "clips" / f"{clip}.mp4")
    assert [(video.camera, video.unknown) for video in results.videos] == [("cabin", [])]
    if clip == "front_eating":
        assert (first := results.events[0]).label == "eating" and first.start_s < 1 < 3 < first.end_s
    assert not [one for one in results.events if one.severity != "info" or "phone" in one.label]


def test_eating_is_explained_by_the_food(shared_data, tmp_path, monkeypatch):
    monkeypatch.setattr("roadtell.cabin.occlusion.CELLS", 3)
    monkeypatch.setattr("roadtell.cabin.occlusion._PATCH_CELLS", 1)
    video = shared_data / "cabin" / "clips" / "front_eating.mp4"
    assert main(["explain", str(video), "--at", "1", "--out", str(tmp_path)]) == 0
    found = json.loads((tmp_path / "front_eating-1.00s-eating-occlusion.json").read_text())
    row, column = np.unravel_index(np.argmax(found["cells"]), (3, 3))
    assert row == 1 and column < 2 and found["seen_xyxy"][3] == 720


def test_a_driver_who_leaves_is_unknown_from_then_on(shared_data, tmp_path):
    ((_, picture),) = pictures_at(shared_data / "cabin" / "clips" / "front_eating.mp4", [10], 640 * 360)
    seats = cv2.resize(picture[:200, :200], (640, 360))
    (video,) = roadtell.analyze(held(tmp_path / "a.mp4", [picture, picture, seats]), tmp_path).videos
    assert leaders(tmp_path, video) == ["driving"] * 8 + ["unknown"] * 4
    assert [(one.start_s, one.end_s) for one in video.unknown] == [(4, 6)]


def test_a_passengers_phone_is_not_the_drivers(frames, tmp_path):
    passenger = frames("p21", "c2")[0][:, :290]  # without the wheel
    video = held(tmp_path / "a.mp4", [np.hstack([one, passenger]) for one in frames("p49", "c0")[:2]])
    results = roadtell.analyze(video)
    assert not results.events and not results.videos[0].unknown
    assert [one.label for one in roadtell.analyze(video, driver_side="right").events] == ["phone_call"]


def test_scores_are_causal_and_words_add_an_activity(frames, tmp_path):
    normal = frames("p42", "c0")[:2]
    videos = [held(tmp_path / f"{name}.mp4", normal + frames("p42", name)[:2]) for name in ("c2", "c6")]
    mine = ["phone_call=juggling", "chat=making a phone call"]
    results = roadtell.analyze(videos, tmp_path, camera="cabin", activities=mine, report=False)
    assert [(one.label, one.start_s) for one in results.events] == [("chat", 4), ("drinking", 4)]
    one, other = ((tmp_path / video.scores).read_text().splitlines() for video in results.videos)
    assert one[:9] == other[:9] and one[9] != other[9]


def test_a_call_during_the_demos_cut_in_raises_it_until_they_are_kept_apart(frames, road, tmp_path):
    write_video(tmp_path / "a.mp4", road[:80], 10)
    inside = held(tmp_path / "b.mp4", frames("p21", "c2")[:4])
    results = roadtell.analyze([inside, tmp_path / "a.mp4"], out := tmp_path / "out", report=False)
    assert [video.camera for video in results.videos] == ["cabin", "road"]
    assert roadtell.read_results(out / "events.json") == results
    (cut,) = (one for one in results.events if one.label == "cutting")
    assert [one.label for one in cut.driver] == ["phone_call"] and cut.severity_reason == "the driver was distracted"
    assert (results.events[0].severity_alone, results.events[0].severity) == ("warning", "critical")
    roadtell.analyze(inside, out, join=False, report=False)
    saved = roadtell.read_results(out / "events.json")
    assert not any(one.driver or one.severity_alone for one in saved.events) and not saved.videos[1].partner


@pytest.mark.thorough
def test_a_call_while_the_road_stands_still_is_lowered(frames, shared_data, tmp_path):
    waiting = shared_data / "road" / "clips" / "taiwan_standing.mp4"
    (event,) = roadtell.analyze([waiting, held(tmp_path / "b.mp4", frames("p21", "c2")[:2])], cabin_offset_s=0).events
    assert (event.label, event.severity, event.severity_alone) == ("phone_call", "info", "warning")


@pytest.fixture(scope="module")
def trained_probe(frames, tmp_path_factory):
    """From three pictures a class of each of two drivers."""
    folder = tmp_path_factory.mktemp("probe")
    for part, people in {"train": ["p21", "p26"], "val": ["p49"], "test": ["p14"]}.items():
        for name, label in {"normal": "c0", "calling": "c2"}.items():
            (own := folder / "data" / part / name).mkdir(parents=True)
            for person, (number, picture) in ((p, one) for p in people for one in enumerate(frames(p, label)[:3])):
                cv2.imwrite(str(own / f"{person}_{number}.jpg"), picture)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(probe, "_FEW_PICTURES", 0)
        assert main(["train", "probe", str(folder / "data"), "--out", str(folder / "model"), "--epochs", "2"]) == 0
    return folder


def test_a_probe_learns_from_a_few_pictures_and_is_compared_with_the_first_run_model(trained_probe):
    model, data = trained_probe / "model", trained_probe / "data"
    result = roadtell.evaluate(model, data, against=["siglip"], cost=False)
    assert result["mean_class_accuracy"] >= 0.8 and result["against"]["siglip"]["mean_class_accuracy"] >= 0.8


@pytest.mark.thorough
def test_a_probe_is_exported_with_its_encoder(trained_probe, frames, tmp_path):
    roadtell.export(trained_probe / "model", tmp_path / "a.onnx")
    model, crops = roadtell.load_model(trained_probe / "model"), [fitted(frames("p14", one)[0]) for one in ("c0", "c2")]
    (scores,) = onnx_session(tmp_path / "a.onnx").run(["scores"], {"pictures": np.stack([*crops, crops[0]])})
    np.testing.assert_allclose(scores[:2], [model.scorer()(model.encoder(crop)) for crop in crops], atol=0.05)


@pytest.mark.thorough
def test_a_pupil_learns_from_a_probe_with_no_labels_and_cannot_tell_without_a_driver(
    trained_probe, frames, road, tmp_path
):
    normal, call = frames("p21", "c0"), frames("p21", "c2")
    held(tmp_path / "footage" / "a.mp4", [*normal[:6], road[0][:, :480], *call[:6]], 1)
    options = {"teacher": trained_probe / "model", "width": 0.25, "size": "48x36", "epochs": 40}
    config = roadtell.train("a2stnet", tmp_path / "footage", tmp_path / "pupil", **options)
    assert (config.labels, config.training["normal_labels"]) == (["calling", "normal"], ["normal"])
    assert config.training["clips"] in (11, 12)  # the road teaches nothing, and the driver takes a moment to find again
    video = held(tmp_path / "b.mp4", [normal[6], call[6], call[7], road[0][:, :480]])
    results = roadtell.analyze(video, tmp_path, cabin_model=tmp_path / "pupil", report=False)
    assert leaders(tmp_path, results.videos[0]) == ["normal"] * 4 + ["calling"] * 8 + [""] * 4
    assert [(one.label, one.severity) for one in results.events] == [("calling", "warning")]


def test_footage_with_no_driver_teaches_nothing(road, tmp_path):
    held(tmp_path / "footage" / "a.mp4", road[:1])
    with pytest.raises(roadtell.RoadtellError, match="none of its footage shows a driver"):
        roadtell.train("a2stnet", tmp_path / "footage", tmp_path / "model")


@pytest.mark.parametrize(
    ("files", "unlabelled", "camera"),
    [
        (["a.mp4", "b.JPG"], True, "road"),
        (["train/a.mp4", "test/b.mp4"], True, "road"),
        (["eating/a.mp4", "normal/b.mp4"], False, "cabin"),
        (["a.mp4", "phone call.csv"], False, "cabin"),
        (["a.mp4", "Lane change.csv"], False, "road"),
        (["a.mp4", "swerving.csv"], False, "road"),
        (["cabin.mp4", "yawning.csv"], False, "cabin"),
    ],
)
def test_what_kind_of_data_a_folder_is(tmp_path, files, unlabelled, camera):
    for path in (tmp_path / name for name in files):
        path.parent.mkdir(exist_ok=True)
        if path.suffix == ".csv":
            path.write_text(f"video,label,start_s,end_s\n{files[0]},{path.stem},1,2\n")
        else:
            shutil.copy(DEMO_VIDEO, path)
    assert (is_unlabelled(tmp_path), camera_of(Data(tmp_path, LabelChoice()))) == (unlabelled, camera)
    assert [clip.name for clip in read_unlabelled(tmp_path)] == [f for f in files if "test" not in f and "csv" not in f]


def test_the_phrases_that_are_shipped_are_all_that_is_asked_for_and_are_siglips(monkeypatch):
    (phrases, templates), _ = sets = shipped_phrases.wanted()
    fresh = Encoder().encode_phrases(phrases[:1], templates)[phrases[0]]
    monkeypatch.delattr(Encoder, "encode_phrases")  # `make phrases` mends a failure here
    points = [Encoder().phrases(*one) for one in sets]
    assert points[0][phrases[0]] @ fresh > 0.9999 > points[0][phrases[1]] @ fresh


def test_siglip_sees_the_same_on_the_gpus_path(gpu, road):
    on_gpu, on_cpu, other = (
        Encoder(device=device)(fitted(road[place])) for device, place in (("cuda", 0), ("cpu", 0), ("cpu", 60))
    )
    assert on_gpu.patches.shape == on_cpu.patches.shape
    assert on_gpu.embedding @ on_cpu.embedding > 0.99 > on_gpu.embedding @ other.embedding
