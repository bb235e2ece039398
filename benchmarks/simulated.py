"""The road models on simulated drives whose road layouts no training or validation drive has.

python benchmarks/simulated.py WORK_FOLDER [--road-model M]...
"""

import argparse
from pathlib import Path

from common import save

from roadtell import load_model
from roadtell.simulation.folder import simulate_folder
from roadtell.training.evaluation import compare
from roadtell.training.scoring_runs import score_drives

FIRST_SEED, DRIVES = 100_000, 300  # far past the seeds that `make model` uses


def unseen_drives(folder: Path) -> list[Path]:
    simulate_folder(folder, DRIVES, FIRST_SEED)
    return sorted(folder.glob("*/*.npz"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--road-model", action="append")
    args = parser.parse_args()
    models = {name: load_model(name) for name in args.road_model or ["agents", "rules"]}
    save("simulated", compare(models, score_drives(models, unseen_drives(args.work))))


if __name__ == "__main__":
    main()
