"""The GPU's path beside plain eager PyTorch on the same card, and beside the same machine's CPU.

    python benchmarks/gpu.py WORK_FOLDER [--detector FOLDER] [--cabin-model FOLDER]

The folders are for a machine that cannot download. Run this on an idle one.
"""

import argparse
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from common import ROADTELL, run_measured, save

from roadtell.cabin.encoder import HUB_NAME
from roadtell.road.detection.detector import DEFAULT_DETECTOR

VIDEOS, CALLS = 16, 200


def plain(detector: str, *videos: str) -> None:
    """Detection alone, on ten pictures a second, as a user of Transformers would write it."""
    import cv2
    import torch

    from roadtell.road.detection.network import RoadUserNetwork

    network = RoadUserNetwork(detector).cuda().eval()
    for video in videos:
        capture, number = cv2.VideoCapture(video), 0
        while capture.grab():
            if (number := number + 1) % 3 == 0:
                picture = cv2.resize(capture.retrieve()[1], (network.width, network.height))
                with torch.inference_mode():
                    network(torch.from_numpy(picture[None]).cuda())[0].cpu()


def network_row(module, ours) -> dict[str, float]:
    """Milliseconds a picture, from bytes in the host's memory to results there."""
    import torch

    pictures = np.random.default_rng(0).integers(0, 256, (CALLS, *ours.input_shapes[0]), np.uint8)
    module = module.cuda().eval()

    @torch.inference_mode()
    def eager(picture):
        return [one.cpu().numpy() for one in module(torch.from_numpy(picture).cuda())]

    def ms(run, threads: int) -> float:
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(run, pictures))
            start_s = time.perf_counter()
            list(pool.map(run, pictures))
        return round(1000 * (time.perf_counter() - start_s) / CALLS, 2)

    expected, found = eager(pictures[0])[-1], ours(pictures[0])[-1]
    error = float(np.linalg.norm(found - expected) / np.linalg.norm(expected))
    return {"plain": ms(eager, 1), "roadtell": ms(ours, 1), "from four videos": ms(ours, 4), "error": round(error, 4)}


def main() -> None:
    import torch
    from speed import write_minute

    from roadtell.cabin import towers
    from roadtell.road.detection import network

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--detector", default=DEFAULT_DETECTOR)
    parser.add_argument("--cabin-model", default=HUB_NAME)
    args = parser.parse_args()
    (many := args.work / "many").mkdir(parents=True, exist_ok=True)
    if not (minute := args.work / "minute.mp4").exists():
        write_minute(minute)
    for number in range(VIDEOS):
        if not (path := many / f"drive-{chr(ord('a') + number)}.mp4").exists():
            os.link(minute, path)
    rows = {
        "card": torch.cuda.get_device_name(),
        "detector, ms": network_row(network.RoadUserNetwork(args.detector), network.on_gpu(args.detector)),
        "SigLIP, ms": network_row(towers.ImageTower(args.cabin_model), towers.on_gpu(args.cabin_model)),
    }
    print(rows, flush=True)
    analyze = [*ROADTELL, "analyze", "--camera", "road", "--detector", args.detector, "--out", args.work / "out"]
    for name, footage in (("one minute", minute), (f"{VIDEOS} minutes", many)):
        for device in ("cuda", "cpu", "auto"):
            rows[f"{name}, {device}"] = run_measured([*analyze, footage, "--no-report", "--device", device])
    rows["one minute, plain"] = run_measured([sys.executable, __file__, "plain", args.detector, minute])
    save("gpu", rows)


if __name__ == "__main__":
    plain(*sys.argv[2:]) if sys.argv[1:2] == ["plain"] else main()
