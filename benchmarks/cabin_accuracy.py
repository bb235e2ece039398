"""A²STNet from scratch on State Farm's sequences, with and without attention, over three seeds.

python benchmarks/cabin_accuracy.py WORK_DIR

Each run gets one core. Finished models in WORK_DIR are not trained again.
"""

import json
import os
import statistics
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

from common import ROADTELL, data_folder, run_measured, save

import roadtell

SEEDS = (20, 21, 22)  # the first is the default
KEYS = ("mean_class_accuracy", "mean_class_accuracy_interval", "window_mean_class_accuracy", "top1_accuracy")


def trained(work: Path, data: Path, seed: int, attention: bool) -> Path:
    out = work / f"{'attention' if attention else 'plain'}-{seed}"
    if not (out / "timing.json").exists():
        options = ["--seed", str(seed), "--attention" if attention else "--no-attention"]
        timing = run_measured([*ROADTELL, "train", "a2stnet", data, "--out", out, *options])
        (out / "timing.json").write_text(json.dumps(timing))
    return out


def main(work: Path) -> None:
    data = data_folder() / "cabin" / "statefarm_sequences"
    os.environ["OMP_NUM_THREADS"] = "1"
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        folders = list(pool.map(lambda run: trained(work, data, *run), product(SEEDS, (True, False))))
    runs = {}
    for folder in folders:
        result = roadtell.evaluate(folder, data, cost=False)
        runs[folder.name] = {key: result[key] for key in KEYS} | json.loads((folder / "timing.json").read_text())
    means = {
        kind: {key: round(statistics.mean(runs[f"{kind}-{seed}"][key] for seed in SEEDS), 3) for key in KEYS[::2]}
        for kind in ("attention", "plain")
    }
    save("cabin_accuracy", {"clips": result["clips"], "windows": result["windows"], "means": means, "runs": runs})


if __name__ == "__main__":
    main(Path(sys.argv[1]))
