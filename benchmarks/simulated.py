"""The road models on simulated drives whose road layouts no training or validation drive has.

python benchmarks/simulated.py WORK_FOLDER [--road-model M]...
"""

import argparse
from pathlib import Path

from common import save

from roadtell.road.behaviour.models import load_road_model
from roadtell.simulation.folder import in_parallel, simulate_folder
from roadtell.training.evaluation import evaluate_drives
from roadtell.training.examples import sense_file

FIRST_SEED, DRIVES = 100_000, 300  # far past the seeds that `make model` uses


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--road-model", action="append")
    args = parser.parse_args()
    simulate_folder(args.work, DRIVES, FIRST_SEED)
    drives = list(in_parallel(sense_file, sorted(args.work.glob("*/*.npz")), "perceiving"))
    models = args.road_model or ["agents", "rules"]
    save("simulated", {name: evaluate_drives(load_road_model(name), drives) for name in models})


if __name__ == "__main__":
    main()
