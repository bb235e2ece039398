"""The cabin model that needs no training, through `analyze`, on drivers that its prompts were not chosen on.

python benchmarks/cabin_first_run.py WORK_DIR [tuning]
"""

import sys
from pathlib import Path

import numpy as np
from common import data_folder, save
from sklearn.metrics import roc_auc_score
from state_farm_videos import HOLD_S, accuracies, analysed, by_driver, drive, grey, leaders, of, truth_of, write_held

import roadtell
from roadtell.cabin.labels import ACCUMULATED, DRIVING, PHONE_LABELS


def run(folder: Path, shown: dict, change=np.asarray):
    for name, clips in shown.items():
        write_held(folder / f"{name}.mp4", clips, change)
    return analysed(folder, shown, folder / "out")


def by_events(results: roadtell.Results) -> np.ndarray:
    """What the events say of the middle of each frame."""
    said = []
    for video in results.videos:
        events = [one for one in results.events if one.video == video.path and one.label != ACCUMULATED]
        for time_s in np.arange(HOLD_S / 2, video.duration_s, HOLD_S):
            said.append(next((one.label for one in events[::-1] if one.start_s <= time_s < one.end_s), DRIVING))
    return np.array(said)


def activities(folder: Path, drivers: dict, change=np.asarray) -> dict:
    shown = {name: drive(clips, seed) for seed, (name, clips) in enumerate(drivers.items())}
    (results, scores), truth = run(folder, shown, change), truth_of(shown)
    return {
        "frames": len(truth),
        "by_scores": accuracies(truth, leaders(scores)),
        "by_events": accuracies(truth, by_events(results)),
        "phone_auc": round(roc_auc_score(np.isin(truth, PHONE_LABELS), sum(scores[one] for one in PHONE_LABELS)), 3),
        "share_not_judged": round(float(scores["unknown"].mean()), 4),
    }


def one_thing_only(folder: Path, drivers: dict, labels: list[str], change=np.asarray) -> dict:
    results, _ = run(folder, {name: of(clips, *labels) for name, clips in drivers.items()}, change)
    return {
        "drivers": len(drivers),
        "with_an_event": len({one.video for one in results.events}),
        "with_a_warning": len({one.video for one in results.events if one.severity != "info"}),
        "with_a_phone_event": len({one.video for one in results.events if one.label in PHONE_LABELS}),
    }


def main(work: Path, half: str = "test") -> None:
    drivers, work, figures = by_driver(half), work / half, {}
    for name, change in {"colour": np.asarray, "grey": grey}.items():
        figures[name] = activities(work / name, drivers, change)
        for label in (DRIVING, *PHONE_LABELS):
            figures[name][f"only_{label}"] = one_thing_only(work / f"{name}_{label}", drivers, [label], change)
        print(name, figures[name], file=sys.stderr)
    results = roadtell.analyze(data_folder() / "cabin" / "clips")
    figures["clips"] = {
        Path(video.path).stem: [
            f"{one.label} {one.start_s:.1f}-{one.end_s:.1f} s, {one.severity}"
            for one in results.events
            if one.video == video.path
        ]
        for video in results.videos
    }
    if half == "test":
        save("cabin_first_run", figures)


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
