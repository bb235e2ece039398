"""Extracting, streaming and explaining, each beside plain eager float32 in the same run, and training's memory.

    python benchmarks/paper_speed.py WORK_FOLDER FULL_HD_MINUTE

WORK_FOLDER is that of rendered.py, and the minute is the one that speed.py makes. The heads have the paper's sizes and
untrained weights, which does not change their time. Run this on an idle machine.
"""

import json
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

import av
import cv2
import numpy as np
import torch
from common import ROADTELL, run_measured, save
from plain import plain_logits
from safetensors.torch import load_file
from safetensors.torch import save as as_bytes

import roadtell
from roadtell.analysis.explanation import explain_moment
from roadtell.analysis.road_monitor import RoadModels
from roadtell.datasets.sources import read_labelled
from roadtell.nn import I3D
from roadtell.road.labels import PAPER_LABELS
from roadtell.road.whole_frame.backbone import HUB_NAMES, Backbone, choose_backbone
from roadtell.road.whole_frame.encoders import Encoder
from roadtell.road.whole_frame.heads import HEADS, load_head
from roadtell.road.whole_frame.preprocessing import STEP_S
from roadtell.road.whole_frame.snippets import read_snippets
from roadtell.runtime.download import model_folder
from roadtell.runtime.model_folder import ModelConfig, write_model
from roadtell.training.video_scenes import labelled_boxes, labelled_vehicles
from roadtell.video.reader import VideoReader


def seconds(work: Callable[[], object], rounds: int = 1) -> float:
    times_s = []
    for _ in range(rounds):
        start_s = time.perf_counter()
        work()
        times_s.append(time.perf_counter() - start_s)
    return float(np.median(times_s))


def pair(plain_s: float, ours_s: float) -> dict[str, float]:
    return {"plain_s": round(plain_s, 4), "ours_s": round(ours_s, 4), "ratio": round(plain_s / ours_s, 2)}


def eager(backbone: Backbone) -> Callable[[list[np.ndarray]], torch.Tensor]:
    encoder = Encoder(backbone.preprocessing, backbone.own_weights)
    return lambda pictures: encoder(torch.from_numpy(np.stack(pictures))[None])[0]


def stand_in_checkpoint(path: Path) -> str:
    """In the Facebook family's layout, with ImageNet's weights spread over every tap so that none can be skipped."""
    flat, weights = load_file(model_folder(HUB_NAMES["inflated"]) / "model.safetensors"), I3D().state_dict()
    for key, value in weights.items():
        if value.ndim == 5:
            value[:] = flat[key][:, :, None] * 0.01
            value[:, :, value.shape[2] // 2] = flat[key]
        else:
            value.copy_(flat[key])
    torch.save(weights, path)
    return str(path)


def backbone_step(name: str, video: Path) -> dict[str, float]:
    backbone = choose_backbone(name)
    with VideoReader(video) as reader:
        pictures, plain = next(read_snippets(reader, backbone.preprocessing)).pictures, eager(backbone)
    return pair(seconds(lambda: plain(pictures), 7), seconds(lambda: backbone(pictures), 7))


def plain_snippets(video: Path, size: list[int]) -> Iterator[list[np.ndarray]]:
    with av.open(str(video)) as container:
        stream = container.streams.video[0]
        stream.cctx.thread_type, repeats = "AUTO", round(30 / stream.average_rate)
        small = (
            cv2.resize(frame.to_ndarray(format="bgr24"), size, interpolation=cv2.INTER_AREA)
            for frame in container.decode(stream)
        )
        pictures = (picture for picture in small for _ in range(repeats))
        while len(snippet := list(islice(pictures, 8))) == 8:
            yield snippet


def extraction(name: str, videos: list[Path], scratch: Path) -> dict[str, float]:
    """The whole command, start-up included, against a loop whose model is loaded already."""
    backbone, folder = choose_backbone(name), Path(tempfile.mkdtemp(dir=scratch))
    backbone.compile()
    for video in videos:
        (folder / video.name).symlink_to(video.resolve())
    plain = eager(backbone)
    plain_s = seconds(
        lambda: [plain(one) for video in videos for one in plain_snippets(video, backbone.preprocessing.size)]
    )
    return pair(
        plain_s, run_measured([*ROADTELL, "extract", folder, "--out", folder / "out", "--backbone", name])["wall_s"]
    )


def untrained(name: str, features: int, folder: Path) -> Path:
    torch.manual_seed(0)
    arguments, made = {"features": features, "classes": 5, "window": 64}, choose_backbone().preprocessing.record
    weights = {
        key: value + 0.01 * torch.randn_like(value) for key, value in HEADS[name](**arguments).state_dict().items()
    }
    write_model(
        folder, ModelConfig(name, arguments, list(PAPER_LABELS), [0.5] * 4, STEP_S, made, {}), as_bytes(weights)
    )
    return folder


def streaming(name: str, scratch: Path) -> dict[str, float]:
    folder, steps = untrained(name, 2048, scratch / name), torch.randn(200, 2048)
    network, stream = load_head(folder), iter(roadtell.load_model(folder).stream(steps.numpy()))
    error = np.abs(list(islice(stream, 64))[-1] - plain_logits(network, steps[None, :64]).sigmoid()[0].numpy()).max()
    # In turns, so that both meet the same machine.
    times_s = [
        (seconds(lambda: plain_logits(network, steps[None, :64]), 20), seconds(lambda: next(stream), 20))
        for _ in range(5)
    ]
    return pair(*np.median(times_s, axis=0).tolist()) | {"largest_difference": float(f"{error:.1e}")}


def explanation(video, scratch: Path, at_s: float = 20.0) -> dict[str, float]:
    """Ours decodes the video too. The paper's passes are given its pictures."""
    backbone = choose_backbone()
    models = RoadModels.load(str(untrained("hybrid", backbone.width, scratch / "explained")), None, need_detector=False)
    network, plain, found = load_head(scratch / "explained"), eager(backbone), []
    with VideoReader(video.path) as reader:
        boxes_at = labelled_boxes(labelled_vehicles(video), reader.width, reader.height)
        ours_s = seconds(lambda: found.append(explain_moment(reader, models, at_s, boxes_at=boxes_at)))
        window = [one for one in read_snippets(reader, backbone.preprocessing) if one.time_s <= at_s][-64:]
    scale = np.tile(backbone.preprocessing.size, 2) / np.tile([reader.width, reader.height], 2)

    def masked(frame, track: int | None) -> np.ndarray:
        boxes, picture = boxes_at(frame.index), frame.image.copy()
        for left, top, right, bottom in (boxes.xyxy[boxes.ids == track] * scale).astype(int):
            picture[top:bottom, left:right] = 0
        return picture

    def passes() -> None:
        for track in [None, *(one.agent.id for one in found[0].vehicles)]:
            plain_logits(network, torch.stack([plain([masked(f, track) for f in one.frames]) for one in window])[None])

    return pair(seconds(passes), ours_s) | {"vehicles": len(found[0].vehicles)}


def training_memory(hours: int, scratch: Path) -> dict[str, float]:
    folder, rng, steps = scratch / f"{hours}h", np.random.default_rng(0), round(60 / STEP_S)
    for stream in ("rgb", "target_perframe"):
        (folder / stream).mkdir(parents=True)
    for minute in range(60 * hours):
        np.save(folder / "rgb" / str(minute), rng.random((steps, 2048), np.float32))
        np.save(folder / "target_perframe" / str(minute), rng.random((steps, 5)) < 0.1)
    (folder / "data_info.json").write_text(
        json.dumps({"class_names": ["background", *PAPER_LABELS], "fps": 1 / STEP_S})
    )
    options = ["--recipe", "small", "--width", "32", "--window", "8", "--batch-size", "256", "--epochs", "1"]
    return run_measured([*ROADTELL, "train", "hybrid", folder, "--out", folder / "model", *options])


@torch.no_grad()
def main() -> None:
    work, minute = map(Path, sys.argv[1:])
    drives = [video for video in read_labelled(work / "drives").videos if video.part == "test"]
    paths = [video.path for video in drives]
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        # First, since a child's peak memory is never less than its parent's was when it started.
        figures = {f"train, {hours} h": training_memory(hours, scratch) for hours in (1, 10)}
        i3d = stand_in_checkpoint(scratch / "i3d.pth")
        figures |= {f"step, {kind}": backbone_step(kind, paths[0]) for kind in HUB_NAMES}
        figures["step, i3d"] = backbone_step(i3d, paths[0])
        figures["extract, inflated, 4 drives"] = extraction("inflated", paths[:4], scratch)
        figures["extract, inflated, 1080p minute"] = extraction("inflated", [minute], scratch)
        figures["extract, i3d, 1 drive"] = extraction(i3d, paths[:1], scratch)
        figures |= {f"stream, {head}": streaming(head, scratch) for head in ("oadtr", "colar", "hybrid")}
        busy = [video for video in drives if (labelled_vehicles(video).pictures == 200).sum() > 3]
        figures |= {f"explain, {video.name}": explanation(video, scratch) for video in busy[:2]}
    save("paper_speed", figures)


if __name__ == "__main__":
    main()
