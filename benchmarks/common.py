"""What the benchmarks share: where the data is, how a command is timed, and where figures go."""

import json
import os
import platform
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

from roadtell.files import atomic_path

RESULTS = Path(__file__).parent / "results"
ROADTELL = [sys.executable, "-m", "roadtell"]


def data_folder() -> Path:
    if not (folder := os.environ.get("ROADTELL_TEST_DATA")):
        sys.exit("Set ROADTELL_TEST_DATA to the folder of real footage; see docs/benchmarks.md.")
    return Path(folder)


def run_measured(command: list[str | Path], is_afresh: bool = True) -> dict[str, float]:
    """Wall time, CPU time and peak memory of a command that must succeed."""
    if is_afresh and "analyze" in command:  # or it would find its work done
        shutil.rmtree(command[command.index("--out") + 1], ignore_errors=True)
    start_s = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {command}")
    return {
        "wall_s": round(time.perf_counter() - start_s, 2),
        "cpu_s": round(usage.ru_utime + usage.ru_stime, 2),
        "peak_mb": round(usage.ru_maxrss / 1024),
    }


def machine() -> str:
    facts = Path("/proc/cpuinfo").read_text() if sys.platform == "linux" else ""
    name = found[1] if (found := re.search(r"model name\s*: (.*)", facts)) else platform.machine()
    return f"{name}{' with VNNI' * ('vnni' in facts)}, {os.cpu_count()} cores"


def save(name: str, figures: dict[str, object], is_shown: bool = True) -> None:
    text = json.dumps({"machine": machine(), **figures}, indent=1)
    if is_shown:
        print(text)
    with atomic_path(RESULTS / f"{name}.json") as path:
        path.write_text(text + "\n")
