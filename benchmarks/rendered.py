"""Every road model on rendered drives of unseen layouts, from video to figures. A stopped run goes on.

python benchmarks/rendered.py WORK_FOLDER
"""

import os
import sys
from pathlib import Path

import numpy as np
import torch
from common import save

import roadtell
from roadtell.datasets.feature_folder import read_feature_folder
from roadtell.datasets.labelled import LabelChoice
from roadtell.road.whole_frame.backbone import choose_backbone
from roadtell.road.whole_frame.heads import load_head
from roadtell.simulation.folder import simulate_folder
from roadtell.training.data import Data
from roadtell.training.metrics import average_precisions
from roadtell.training.windows import score_video

# 160 drives to train on, and 30 each to validate and test on. The shipped model has seen none of their layouts.
FIRST_SEED, DRIVES, FPS = 200_010, 220, 10
HEADS = ("oadtr", "colar", "hybrid", "probe")


def rendered_drives(work: Path) -> Path:
    simulate_folder(work / "drives", DRIVES, FIRST_SEED, render=True, fps=FPS)
    return work / "drives"


def cost_of_int8() -> dict[str, dict[str, float]]:
    """Each head's test mean AP on the features that it was trained for, and on the float backbone's."""
    in_float = Data(Path("drives"), LabelChoice()).features(choose_backbone(precision="float32"), ["test"])
    found: dict[str, dict[str, float]] = {name: {} for name in HEADS}
    for precision, features in (("int8", read_feature_folder(Path("features"))), ("float32", in_float)):
        truth = np.concatenate([video.truth for video in features.part("test")])
        for name in HEADS:
            network = load_head(Path(name))
            scores = np.concatenate([score_video(network, v, torch.device("cpu")) for v in features.part("test")])
            found[name][precision] = round(float(np.mean(average_precisions(truth, scores[:, 1:]))), 4)
    return found


def main() -> None:
    os.chdir(rendered_drives(Path(sys.argv[1])).parent)
    roadtell.extract("drives", "features")
    for name in HEADS:
        roadtell.train(name, "features", name, reuse=True)
    if not Path("agents-tuned/config.json").exists():
        roadtell.train("agents", "features", "agents-tuned")
    against = [*HEADS[1:], "agents", "agents-tuned", "rules"]
    result = roadtell.evaluate(HEADS[0], "features", against=against, out="figures")
    del result["published"]
    save("rendered", result | {"mean_ap_by_backbone_precision": cost_of_int8()})


if __name__ == "__main__":
    main()
