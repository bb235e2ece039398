"""A²STNet's speed beside its peers in one run: a window in a stream, training, and the whole command.

    pip install --no-deps --target PEERS pytorchvideo fvcore iopath yacs tabulate termcolor portalocker
    PYTHONPATH=PEERS python benchmarks/cabin_speed.py WORK_FOLDER FULL_HD_MINUTE

The minute is the one that speed.py makes. Weights are untrained, which does not change their time. Run this on an idle
machine.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from itertools import cycle
from pathlib import Path
from unittest.mock import MagicMock

import av
import cv2
import numpy as np
import openvino as ov
import torch
from common import ROADTELL, data_folder, save
from safetensors.torch import save as as_bytes

import roadtell
from roadtell.cabin.framing import Framing
from roadtell.cabin.networks import load_cabin_network
from roadtell.datasets.cabin.clips import Clip, ClipSet
from roadtell.datasets.cabin.sources import read_clips
from roadtell.nn import A2STNet
from roadtell.nn.a2stnet_folded import FoldedA2STNet
from roadtell.runtime.model_folder import ModelConfig, write_model
from roadtell.runtime.tracing import to_openvino
from roadtell.training.cabin.footage import load_footage
from roadtell.training.cabin.recipes import Plan, choose_plan
from roadtell.training.cabin.survey import survey
from roadtell.training.cabin.task import CabinTask
from roadtell.training.fit import fit
from roadtell.training.memory import memory_kept
from roadtell.training.options import Options

ROUNDS, RUNS_A_ROUND = 5, 7


def paper_sized_model(folder: Path, colour: bool, int8: bool) -> Path:
    torch.manual_seed(0)
    network, framing = A2STNet().eval(), Framing([224, 224], 0.875, colour, 64, 3.0)
    for norm in (module for module in network.modules() if isinstance(module, torch.nn.BatchNorm3d)):
        torch.nn.init.uniform_(norm.weight, 0.3, 1)  # or a runtime could drop the branches that start at zero
        torch.nn.init.normal_(norm.bias, 0, 0.3)
    limits = FoldedA2STNet(network).limits([60 * torch.randn(16, 3, 64, 64)]) if int8 else None
    labels, preprocessing = [f"class_{number}" for number in range(34)], asdict(framing) | {"int8_limits": limits}
    config = ModelConfig("a2stnet", {"classes": 34}, labels, [0.5] * 34, 0.375, preprocessing, {"normal_labels": []})
    write_model(folder, config, as_bytes(network.state_dict()))
    return folder


def stock(network: torch.nn.Module) -> Callable[[], object]:
    """Converted and compiled with OpenVINO's defaults."""
    window = torch.randn(1, 3, 64, 224, 224)
    converted = to_openvino(network, [window])
    compiled = ov.Core().compile_model(converted, "CPU")
    return lambda: compiled(window.numpy(), share_inputs=True)


def x3d_large() -> torch.nn.Module:
    sys.modules["torchvision"] = sys.modules["torchvision.ops"] = MagicMock()  # only its detection heads need it
    from pytorchvideo.models.x3d import create_x3d

    return create_x3d(input_clip_length=64, input_crop_size=224, depth_factor=5.0, model_num_class=34)


def window_times(work: Path) -> dict[str, object]:
    pictures = np.random.default_rng(0).integers(256, size=(16, 256, 320, 3), dtype=np.uint8)
    steps = {}
    for name, colour, int8 in (("ours", True, True), ("ours_grey", False, True), ("ours_float32", True, False)):
        steps[name] = roadtell.load_model(paper_sized_model(work / name, colour, int8)).stream(cycle(pictures)).__next__
    steps |= {"stock_openvino": stock(load_cabin_network(work / "ours")), "x3d_l_openvino": stock(x3d_large())}
    times_ms: dict[str, list[float]] = {name: [] for name in steps}
    for _ in range(ROUNDS):
        for name, step in steps.items():
            for _ in range(RUNS_A_ROUND):
                start_s = time.perf_counter()
                step()
                times_ms[name].append(1000 * (time.perf_counter() - start_s))
    medians = {name: round(statistics.median(own), 1) for name, own in times_ms.items()}
    return {"ms": medians, "times_ours": {name: round(ms / medians["ours"], 2) for name, ms in medians.items()}}


def decoded_window(clip: Clip, framing: Framing, rng: np.random.Generator) -> torch.Tensor:
    with av.open(clip.path) as container:
        stream = container.streams.video[0]
        start_s = rng.uniform(clip.start, max(min(clip.stop, container.duration / 1e6) - framing.window_s, clip.start))
        wanted_s, frames = list(start_s + np.arange(framing.frames) / framing.rate_hz), []
        container.seek(int(start_s / stream.time_base), stream=stream)
        for frame in container.decode(stream):
            while wanted_s and frame.time >= wanted_s[0]:
                wanted_s.pop(0)
                frames.append(cv2.resize(frame.to_ndarray(format="rgb24"), framing.size))
            if not wanted_s:
                break
    frames = frames or [np.zeros((*framing.size[::-1], 3), np.uint8)]
    return torch.from_numpy(np.stack(frames + frames[-1:] * len(wanted_s))).permute(3, 0, 1, 2).float() - 110


def plain_epoch(clips: Sequence[Clip], plan: Plan, batches: int, size: int) -> list[float]:
    """The network as defined, with no distortions. Gives the time at which each batch was ready."""
    network, rng = A2STNet(**plan.arguments), np.random.default_rng(0)
    optimizer = torch.optim.SGD(network.parameters(), 0.01, 0.9)
    ready_s = []
    for _ in range(batches):
        windows = torch.stack([decoded_window(clips[row], plan.framing, rng) for row in rng.choice(len(clips), size)])
        ready_s.append(time.perf_counter())
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(network(windows), torch.zeros(size, dtype=torch.long)).backward()
        optimizer.step()
    return ready_s


def training_rates(clips: ClipSet, options: Options, batches: int, out: Path) -> dict[str, float]:
    """Windows a second, once the first batch has warmed each loop up."""
    train = [clip for clip in clips.clips if clip.part == "train"]
    plan = choose_plan("a2stnet", clips, survey(train), options, {})
    recipe = replace(plan.recipe("a2stnet", 1), epochs=1)

    class Shortened(CabinTask):
        def batches(self, rng: np.random.Generator, size: int) -> list:
            return [(rng.choice(len(footage), size), number) for number in range(batches)]

        def loss(self, *tensors: torch.Tensor) -> torch.Tensor:
            ready_s.append(time.perf_counter())
            return super().loss(*tensors)

    start_s, ready_s = time.perf_counter(), []
    footage, _ = load_footage(train, plan.framing)
    decoding_s = time.perf_counter() - start_s
    plain_ready_s = plain_epoch(train, plan, batches, recipe.batch_size)
    task = Shortened(A2STNet(**plan.arguments), plan, clips.labels, footage, footage[:1])
    with memory_kept():
        fit(task, recipe, torch.device("cpu"), out, str(time.time()))
    ours, plain = (recipe.batch_size / np.diff(own[1:]).mean() for own in (ready_s, plain_ready_s))
    figures = {"plain": plain, "ours": ours, "ratio": ours / plain, "decoding_once_s": decoding_s}
    return {name: round(float(value), 2) for name, value in figures.items()}


def measured_apart(command: list[str | Path]) -> dict[str, float]:
    """From a small process, since a child's peak memory starts at its parent's."""
    script = "import common, json, sys; print(json.dumps(common.run_measured(sys.argv[1:])))"
    return json.loads(subprocess.check_output([sys.executable, "-c", script, *command], cwd=Path(__file__).parent))


def ffmpeg(out: Path, *arguments: str | Path) -> Path:
    subprocess.run(["ffmpeg", "-y", "-v", "error", *arguments, out], check=True)
    return out


def main(work: Path, minute: Path) -> None:
    work.mkdir(parents=True, exist_ok=True)
    os.environ["ROADTELL_CACHE"] = tempfile.mkdtemp(dir=work)  # so that decoding is timed
    figures: dict[str, object] = {"window": window_times(work)}
    grey = ["-vf", "scale=1280:1024,hue=s=0", "-preset", "veryfast", "-g", "30"]
    infrared = ffmpeg(work / "infrared.mp4", "-i", minute, *grey)
    chunks = [Clip(infrared, "", "ab"[start_s % 2], start_s, start_s + 3) for start_s in range(0, 57, 3)]
    large = ClipSet("Drive&Act", ("a", "b"), chunks)
    small = read_clips(data_folder() / "cabin" / "statefarm_sequences")
    figures["training"] = {
        "small_recipe_80x60": training_rates(small, Options(), 40, work / "run"),
        "small_recipe_1280x1024": training_rates(large, Options(recipe="small"), 8, work / "run"),
        "paper_recipe_1280x1024": training_rates(large, Options(), 5, work / "run"),
    }
    videos = {
        "minute": minute,
        "ten_minutes": ffmpeg(work / "ten.mp4", "-stream_loop", "9", "-i", minute, "-c", "copy"),
        "four_seconds": ffmpeg(work / "short.mp4", "-i", minute, "-t", "4", "-c", "copy"),
    }
    analyze = [*ROADTELL, "analyze", "--cabin-model", work / "ours", "--out", work / "results"]
    figures["analyze"] = {name: measured_apart([*analyze, video]) for name, video in videos.items()}
    save("cabin_speed", figures)


if __name__ == "__main__":
    main(*(Path(argument).resolve() for argument in sys.argv[1:3]))
