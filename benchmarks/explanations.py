"""How often an explanation's top vehicle is the true actor or its target, beside guesses that need no model.

    python benchmarks/explanations.py WORK_FOLDER SIMULATED_FOLDER

WORK_FOLDER is that of rendered.py, and SIMULATED_FOLDER that of simulated.py. A moment is the middle of a true
manoeuvre with one of the paper's labels, at least three vehicles in sight, and one of them its actor or target.
"""

import sys
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from common import save
from simulated import unseen_drives

from roadtell import load_model
from roadtell.analysis.explanation import explain_moment
from roadtell.analysis.road_monitor import RoadModels
from roadtell.datasets.sources import read_labelled
from roadtell.events.blame import influences
from roadtell.overlap import areas
from roadtell.road.behaviour.scores import Scores
from roadtell.road.labels import PAPER_LABELS
from roadtell.road.scene import Scene
from roadtell.simulation.sensing import SensedDrive
from roadtell.simulation.world import load_world
from roadtell.training.examples import sense_file
from roadtell.training.video_scenes import labelled_boxes, labelled_vehicles
from roadtell.video.reader import VideoReader


def moments(drive: SensedDrive, actor_kinds: tuple[int, ...] | None = None) -> Iterator[tuple[int, int, set[int]]]:
    """The step, the label, and the vehicles that do it or have it done to them then."""
    runs = defaultdict(list)
    for step, (scene, labels) in enumerate(zip(drive.exact, drive.labels, strict=True)):
        for row, column in np.argwhere(labels.values[:, : len(PAPER_LABELS)] == 1):
            if actor_kinds is None or scene.kinds[row] in actor_kinds:
                runs[scene.ids[row], column].append(step)
    for (_, column), steps in runs.items():
        for run in np.split(steps, np.flatnonzero(np.diff(steps) > 10) + 1):
            scene, labels = drive.exact[step := int(run[len(run) // 2])], drive.labels[step]
            on = labels.values[:, column] == 1
            involved = {*scene.ids[on], *labels.targets[on, column]} & set(scene.ids[1:])
            if len(run) > 1 and len(scene.ids) > 3 and involved:
                yield step, int(column), involved


def guesses(scene: Scene, right: np.ndarray) -> dict[str, float]:
    """`right` says for each vehicle but the ego whether naming it would be right."""
    nearest, largest = np.hypot(scene.range_m, scene.offset_m)[1:].argmin(), areas(scene.xyxy[1:]).argmax()
    return {"nearest": right[nearest], "largest": right[largest], "random": right.mean()}


def score_without(scores: Scores, column: int, track: int) -> float:
    return scores.without([track])[:, column].max()


def on_simulated_faults(paths: list[Path]) -> Iterator[tuple[bool, dict[str, float]]]:
    model = load_model("agents")
    for drive in map(sense_file, paths):
        scores = list(map(model.scorer(), drive.scenes))
        for step, column, involved in moments(drive):
            scene, right = drive.scenes[step], np.isin(drive.vehicles[step][1:], list(involved))
            if len(right) >= 3:
                score = scores[step].values[:, column].max()
                top = influences(scene, score, partial(score_without, scores[step], column))[0].agent.id
                yield (
                    score >= model.thresholds[column],
                    {"agents": right[scene.ids[1:] == top][0], **guesses(scene, right)},
                )


def on_rendered_video(work: Path, name: str, methods: dict[str, bool]) -> Iterator[tuple[bool, dict[str, float]]]:
    """With the labelled boxes, as in the paper, and the actors that the whole-frame models were trained on."""
    data, models = read_labelled(work / "drives"), RoadModels.load(name, None, need_detector=False)
    for video in (video for video in data.videos if video.part == "test"):
        path = work / "drives" / "test" / f"{video.name}.npz"
        drive, traffic = sense_file(path), load_world(path).traffic
        with VideoReader(video.path) as reader:
            boxes_at = labelled_boxes(labelled_vehicles(video), reader.width, reader.height)
            for step, column, involved in moments(drive, data.actor_kinds):
                scene, label = drive.exact[step], PAPER_LABELS[column]
                row = guesses(scene, np.isin(scene.ids[1:], list(involved)))
                for method, keep_only in reversed(methods.items()):
                    found = explain_moment(reader, models, scene.time_s, label, keep_only, boxes_at, traffic)
                    row = {method: any(one.agent.id in involved for one in found.vehicles[:1]), **row}
                yield found.scores[label] >= found.threshold, row


def summary(results: Iterator[tuple[bool, dict[str, float]]]) -> dict[str, dict[str, float]]:
    results = list(results)
    groups = {"reported by the model": [row for reported, row in results if reported], "all": [r for _, r in results]}
    return {
        group: {"moments": len(rows), **{key: round(float(np.mean([row[key] for row in rows])), 3) for key in rows[0]}}
        for group, rows in groups.items()
    }


def main() -> None:
    work, simulated = map(Path, sys.argv[1:])
    runs = {
        "agents, simulated faults": on_simulated_faults(unseen_drives(simulated)),
        "agents, rendered": on_rendered_video(work, "agents", {"agents": False}),
        "hybrid, rendered": on_rendered_video(work, str(work / "hybrid"), {"hybrid": False, "keep only": True}),
    }
    save("explanations", {name: summary(results) for name, results in runs.items()})


if __name__ == "__main__":
    main()
