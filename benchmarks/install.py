"""Installs the last commit with no extras, outside the checkout, runs both cameras from nothing, and gives the sizes.

    python benchmarks/install.py PYTHON_FOR_A_WHEEL PYTHON_FOR_A_GIT_URL

It needs the network.
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from common import data_folder, run_measured, save

CHECKOUT = Path(__file__).resolve().parents[1]


def size_mb(folder: Path) -> int:
    return round(sum(path.lstat().st_size for path in folder.rglob("*") if not path.is_dir()) / 1e6)


def installed(python: str, folder: Path, as_wheel: bool) -> dict[str, object]:
    subprocess.run([python, "-m", "venv", folder / "venv"], check=True)
    pip, source, row = [folder / "venv" / "bin" / "python", "-m", "pip", "--quiet"], f"git+{CHECKOUT.as_uri()}", {}
    if as_wheel:
        subprocess.run([*pip, "wheel", "--wheel-dir", folder / "wheels", source], check=True)
        (source,) = (folder / "wheels").glob("roadtell-*")
        row = {"wheel_mb": round(source.stat().st_size / 1e6, 1), "all_wheels_mb": size_mb(folder / "wheels")}
    subprocess.run([*pip, "install", source], check=True)
    row |= {"python": subprocess.check_output([python, "-V"], text=True).strip(), "venv_mb": size_mb(folder / "venv")}
    os.chdir(folder)
    os.environ.update(ROADTELL_CACHE=str(folder / "cache"), HF_HOME=str(folder / "cache" / "hub"))
    clips = {"road": "road/clips/us_suv_overtakes.mp4", "cabin": "cabin/clips/front_eating.mp4"}
    commands = {"demo": ["demo"]} | {name: ["analyze", data_folder() / clip] for name, clip in clips.items()}
    if not as_wheel:
        commands["own activity"] = [*commands["cabin"], "--activity", "yawning"]
    for name, command in commands.items():
        run_measured([folder / "venv" / "bin" / "roadtell", *command, "--out", folder / name])
        events = json.loads((folder / name / "events.json").read_bytes())["events"]
        row[name] = {"labels": sorted({one["label"] for one in events}), "cache_mb": size_mb(folder / "cache")}
        row[name]["downloaded_mb"] = size_mb(folder / "cache" / "downloads")
    return row


if __name__ == "__main__":
    with TemporaryDirectory() as one, TemporaryDirectory() as other:
        rows = {"wheel": installed(sys.argv[1], Path(one), True), "git": installed(sys.argv[2], Path(other), False)}
    save("install", rows)
