"""Two checks on generated video: clips against their reversals, and a run through Drive&Act's real label files.

python benchmarks/cabin_generated.py WORK_FOLDER
"""

import shutil
import sys
from collections import Counter
from pathlib import Path

from cabin_clips import write_labelled_videos, write_reversals
from common import ROADTELL, data_folder, run_measured, save

import roadtell
from roadtell.datasets.cabin.sources import read_clips


def reversals(work: Path) -> dict[str, float]:
    clips, figures = write_reversals(work / "reversals", {"train": 60, "val": 12, "test": 150}), {}
    for name, options in (("defaults", {}), ("one_frame", {"frames": 1})):
        roadtell.train("a2stnet", clips, work / name, **options)
        figures[name] = roadtell.evaluate(work / name, clips, cost=False)["mean_class_accuracy"]
    return figures


def driveandact(work: Path) -> dict[str, object]:
    root, model = work / "driveandact", work / "driveandact-model"
    labels = root / "activities_3s" / "a_column_co_driver"
    if not root.exists():
        shutil.copytree(data_folder() / "cabin" / "driveandact", labels)
        (root / labels.name).mkdir()
        write_labelled_videos((clips := read_clips(root)).clips, clips.labels)
    options = ["--epochs", "2", "--width", "0.5", "--frames", "8"]
    timing = run_measured([*ROADTELL, "train", "a2stnet", root, "--out", model, *options])
    results = {part: roadtell.evaluate(model, root, part=part, out=work / part) for part in ("val", "test")}
    return {
        "labelled": Counter(clip.part for clip in read_clips(root).clips),
        "used": {"train": roadtell.load_model(model).config.training["clips"]}
        | {part: result["clips"] for part, result in results.items()},
        "classes": len(results["test"]["labels"]),
        "mean_class_accuracy": results["test"]["mean_class_accuracy"],
        "training": timing,
    }


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    save("cabin_generated", {"reversals": reversals(folder), "driveandact": driveandact(folder)})
