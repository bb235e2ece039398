"""Speed against accuracy, for cheaper and dearer ways to detect. Draws docs/trade-offs.png.

    python benchmarks/trade_offs.py SCORER.py WORK_FOLDER

Speed is that of speed.py's dense minute. Accuracy is on the real clips, as they are and mirrored.
Run it on an idle machine.
"""

import re
import subprocess
import sys
from pathlib import Path
from statistics import median
from typing import NamedTuple

from common import data_folder, run_measured, save


class Way(NamedTuple):
    decoder_layers: int = 6
    rows: int = 256
    average_hz: float = 1.8
    deblocks: bool = True


WAYS = {
    "as shipped": Way(),
    "4 layers": Way(4),
    "2 layers, 192 rows": Way(2, 192),
    "4 layers, no deblocking": Way(4, deblocks=False),
    "4 layers, 0.9 a second": Way(4, average_hz=0.9),
}


def build(name: str, folder: str) -> None:
    from roadtell.road.detection.compile import DETR
    from roadtell.road.detection.network import RoadUserNetwork, in_int8
    from roadtell.runtime.building import save_network
    from roadtell.runtime.tracing import to_openvino

    module = RoadUserNetwork(DETR.name, WAYS[name].rows)
    del module.model.model.decoder.layers[WAYS[name].decoder_layers :]  # each was trained to give the whole answer
    Path(folder).mkdir(parents=True)
    save_network(in_int8(to_openvino(module, module.example())), Path(folder))


def run(name: str, folder: str, footage: str, out: str) -> None:
    import shutil

    import roadtell
    from roadtell.analysis import road_monitor
    from roadtell.road.detection.detector import Detector
    from roadtell.road.tracking import schedule
    from roadtell.runtime.network import Network
    from roadtell.video.container import DECODER_OPTIONS

    schedule.AVERAGE_HZ = WAYS[name].average_hz
    if not WAYS[name].deblocks:
        DECODER_OPTIONS["skip_loop_filter"] = "nokey"
    if folder:
        road_monitor.load_detector = lambda *_: Detector(Network(Path(folder)))
    shutil.rmtree(out, ignore_errors=True)
    roadtell.analyze(footage, out, camera="road", report=False, workers=1)


def draw(rows: dict[str, dict[str, float]]) -> None:
    from roadtell.report.charts import new_figure, save_figure

    axes = (figure := new_figure(6.4, 3.6)).subplots()
    for name, row in rows.items():
        axes.scatter(row["real time"], row["found"], s=140 if name == "as shipped" else 40, label=name)
    axes.axvline(4, color="grey", linestyle=":", label="the aim")
    axes.set(xlabel="times real time, on dense 1080p30 with two cores", ylabel="labelled events found, of 36")
    axes.yaxis.get_major_locator().set_params(integer=True)
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    save_figure(figure, Path(__file__).parents[1] / "docs" / "trade-offs.png")


def main(scorer: str, work: Path) -> None:
    from real_clips import changed_copy
    from speed import ROUNDS, SECONDS, write_minute

    from roadtell.runtime.cache import cache_root, entry_name

    clips, out, rows, timed = data_folder() / "road" / "clips", work / "out", {}, {}
    changed_copy(clips, work / "mirrored", "mirrored")
    if not (minute := work / "minute.mp4").exists():
        write_minute(minute)
    for name, way in WAYS.items():
        # In the cache, so that it starts as quickly as the shipped one.
        folder = "" if way[:2] == Way()[:2] else cache_root() / entry_name("trade-off", [repr(way[:2])])
        if folder and not folder.exists():
            run_measured([sys.executable, __file__, "build", name, folder])
        row = rows[name] = {"found": 0, "false": 0, "reported": 0}
        for footage in (clips, work / "mirrored"):
            run_measured([sys.executable, __file__, "run", name, folder, footage, out])
            scored = subprocess.check_output([sys.executable, scorer, footage, out / "events.json"], text=True)
            for key, count in zip(
                row, re.search(r"found (\d+) .*; (\d+) false of (\d+)", scored).groups(), strict=True
            ):
                row[key] += int(count)
        timed[name] = [sys.executable, __file__, "run", name, folder, minute, out]
        print(name, row, flush=True)
    # In turns, so that all meet the same machine.
    rounds = [{name: run_measured(command)["wall_s"] for name, command in timed.items()} for _ in range(ROUNDS)]
    for name, row in rows.items():
        row["real time"] = round(SECONDS / median(one[name] for one in rounds), 2)
    save("trade_offs", rows)
    draw(rows)


if __name__ == "__main__":
    if step := {"build": build, "run": run}.get(sys.argv[1]):
        step(*sys.argv[2:])
    else:
        main(sys.argv[1], Path(sys.argv[2]))
