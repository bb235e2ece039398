"""The backbones that download by themselves, by what a linear model makes of their features on single steps.

    python benchmarks/backbones.py WORK_FOLDER

It uses the training and validation drives of rendered.py, never the test drives. The slowest backbone would take hours
over every step, so each drive gives one step of each manoeuvre in it and two at random.
"""

import sys
from pathlib import Path

import numpy as np
from common import save
from rendered import rendered_drives
from sklearn.linear_model import Ridge
from sklearn.model_selection import GroupKFold, cross_val_predict

from roadtell.datasets.sources import read_labelled
from roadtell.road.whole_frame.backbone import choose_backbone
from roadtell.road.whole_frame.preprocessing import STEP_S
from roadtell.road.whole_frame.snippets import read_snippets
from roadtell.simulation.sumo_drives import SEEDS_PER_NETWORK
from roadtell.training import bootstrap
from roadtell.training.metrics import ScoredVideo, average_precisions
from roadtell.video.reader import VideoReader

CANDIDATES = {
    "inflated": {"name": "inflated"},
    "inflated, float32": {"name": "inflated", "precision": "float32"},
    "inflated, one cell": {"name": "inflated", "grid": (1, 1)},
    "dinov2": {"name": "dinov2"},
    "xclip": {"name": "xclip"},
}


def sampled_features(video, backbones) -> tuple[np.ndarray, dict[str, list[np.ndarray]]]:
    rng, snippets = np.random.default_rng(int(video.name[-6:])), {}
    with VideoReader(video.path) as reader:
        for backbone in backbones.values():
            kind = backbone.preprocessing.backbone
            snippets[kind] = snippets.get(kind) or list(read_snippets(reader, backbone.preprocessing))
    places = np.array([(snippet.step, snippet.frames[-1].index) for snippet in snippets[kind]])
    truth = video.annotation().truth(*places.T, STEP_S)
    rows = np.unique([*rng.choice(len(truth), 2), *(rng.choice(np.flatnonzero(on)) for on in truth.T if on.any())])
    return truth[rows], {
        name: [backbone(snippets[backbone.preprocessing.backbone][row].pictures) for row in rows]
        for name, backbone in backbones.items()
    }


def main() -> None:
    videos = [video for video in read_labelled(rendered_drives(Path(sys.argv[1]))).videos if video.part != "test"]
    backbones = {name: choose_backbone(**options) for name, options in CANDIDATES.items()}
    truths, features = zip(*(sampled_features(video, backbones) for video in videos), strict=True)
    truth, counts = np.concatenate(truths), [len(rows) for rows in truths]
    layouts = np.repeat([int(video.name[-6:]) // SEEDS_PER_NETWORK for video in videos], counts)
    figures, resampled = {"steps": len(truth), "chance_mean_ap": round(float(truth.mean()), 3)}, {}
    for name in backbones:
        x = np.concatenate([rows[name] for rows in features])
        x = (x - x.mean(0)) / np.sqrt(x.var(0) + x.var(0).mean())
        # With no intercept of its own, a fold's share of positives cannot leak into the ranking across folds.
        ridge = Ridge(2 * x.var(0).sum(), fit_intercept=False)
        scores = cross_val_predict(ridge, x, truth - truth.mean(0), groups=layouts, cv=GroupKFold(10))
        by_video = zip(truths, np.split(scores, np.cumsum(counts)[:-1]), strict=True)
        aps = bootstrap.resampled_aps([ScoredVideo(*pair, 0, []) for pair in by_video], bootstrap.draws(len(videos)))
        resampled[name] = bootstrap.mean_by_resample(aps)
        figures[name] = {
            "features": x.shape[1],
            "mean_ap": round(float(np.mean(average_precisions(truth, scores))), 3),
            "less_the_default": bootstrap.interval(resampled[name] - resampled["inflated"], len(videos)),
        }
    save("backbones", figures)


if __name__ == "__main__":
    main()
