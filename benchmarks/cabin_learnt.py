"""A probe on State Farm's labels, and an A²STNet distilled from footage with none.

python benchmarks/cabin_learnt.py WORK_DIR [tuning]

Finished models in WORK_DIR are not trained again.
"""

import json
import sys
import time
from pathlib import Path

from common import ROADTELL, data_folder, run_measured, save
from state_farm_videos import accuracies, analysed, by_driver, drive, leaders, truth_of, write_held

import roadtell
from roadtell.training.cost import cabin_cost

KEYS = ("mean_class_accuracy", "mean_class_accuracy_interval", "top1_accuracy", "clips", "groups")


def train(architecture: str, data: Path, out: Path, *options: str | Path) -> dict:
    if not (timing := out / "timing.json").exists():
        timing.write_text(json.dumps(run_measured([*ROADTELL, "train", architecture, data, "--out", out, *options])))
    return json.loads(timing.read_text())


def probe(work: Path) -> dict:
    data = data_folder() / "cabin" / "statefarm"
    timing, result = train("probe", data, work / "probe"), roadtell.evaluate(work / "probe", data, cost=False)
    own = {label: one["accuracy"] for label, one in result["labels"].items()}
    return {key: result[key] for key in KEYS} | {"labels": own, "training": timing}


def halves(clips: list) -> tuple[list, list]:
    """The earlier and the later frames of each class, since neighbours are nearly the same picture."""
    by_class = [[clip for clip in clips if clip.label == label] for label in sorted({clip.label for clip in clips})]
    return (
        [clip for own in by_class for clip in own[: len(own) // 2]],
        [clip for own in by_class for clip in own[len(own) // 2 :]],
    )


def distilled(work: Path, half: str) -> dict:
    shown = {}
    for seed, (name, clips) in enumerate(by_driver(half).items()):
        seen, unseen = halves(clips)
        write_held(work / "footage" / f"{name}.mp4", drive(seen, seed))
        write_held(work / "other" / f"{name}.mp4", shown.setdefault(name, drive(unseen, seed + 100)))
    figures = {"training": train("a2stnet", work / "footage", work / "pupil"), "frames": len(truth_of(shown))}
    for name, model in {"teacher": "siglip", "pupil": work / "pupil"}.items():
        step_ms = cabin_cost(roadtell.load_model(model))["latency_ms"]
        start_s = time.perf_counter()
        _, scores = analysed(work / "other", shown, work / f"out_{name}", cabin_model=model)
        timing = {"analyze_s": round(time.perf_counter() - start_s, 1), "step_ms": step_ms}
        figures[name] = accuracies(truth_of(shown), leaders(scores)) | timing
    return figures


def main(work: Path, half: str = "test") -> None:
    if half == "test":
        save("cabin_learnt", {"probe": probe(work), "distilled": distilled(work / half, half)})
    else:
        print(distilled(work / half, half))


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
