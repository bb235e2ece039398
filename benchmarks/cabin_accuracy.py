"""A²STNet from scratch on State Farm's sequences, by default, and with and without attention over three seeds.

python benchmarks/cabin_accuracy.py WORK_DIR

Each run gets one core. Finished models in WORK_DIR are not trained again.
"""

import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
from common import ROADTELL, data_folder, run_measured, save

import roadtell
from roadtell.cabin.networks import load_cabin_network
from roadtell.datasets.cabin.sources import read_clips
from roadtell.training.cabin.figures import mean_class_accuracy
from roadtell.training.cabin.footage import load_footage
from roadtell.training.cabin.task import torch_scorer, window_scores

RUNS = {"default-20": []}  # named for its seed
for seed in (20, 21, 22):
    RUNS[f"attention-{seed}"] = ["--seed", str(seed), "--still", "0"]
    RUNS[f"plain-{seed}"] = ["--seed", str(seed), "--still", "0", "--no-attention"]
KEYS = ("mean_class_accuracy", "mean_class_accuracy_interval", "window_mean_class_accuracy", "clips", "windows")


def train(work: Path, data: Path, name: str) -> None:
    if not (timing := work / name / "timing.json").exists():
        command = [*ROADTELL, "train", "a2stnet", data, "--out", work / name, *RUNS[name]]
        timing.write_text(json.dumps(run_measured(command)))


def frozen_accuracy(folder: Path, data: Path) -> float:
    """With each test window's middle frame held for all of it."""
    model, score = roadtell.load_model(folder), torch_scorer(load_cabin_network(folder), torch.device("cpu"))
    footage, _ = load_footage([clip for clip in read_clips(data).clips if clip.part == "test"], model.framing)
    middle = [model.framing.frames // 2] * model.framing.frames
    scores = window_scores(lambda windows: score(windows.take(middle, 1)), footage)
    truth = np.repeat([model.labels.index(one.clip.label) for one in footage], [one.windows for one in footage])
    return round(mean_class_accuracy(truth, scores.argmax(1)), 4)


def main(work: Path) -> None:
    data = data_folder() / "cabin" / "statefarm_sequences"
    os.environ["OMP_NUM_THREADS"] = "1"
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(lambda name: train(work, data, name), RUNS))
    runs = {}
    for name in RUNS:
        result = roadtell.evaluate(work / name, data, cost=False)
        runs[name] = {key: result[key] for key in KEYS} | {"frozen": frozen_accuracy(work / name, data)}
        runs[name] |= json.loads((work / name / "timing.json").read_text())
    save("cabin_accuracy", runs)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
