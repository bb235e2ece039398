"""The peer for road video: Ultralytics tracking, with an untrained YOLO26n in OpenVINO.

It runs in a throwaway environment with `ultralytics`, `openvino`, `lap` and a torch as old as 2.13, whose `jit.trace`
its export needs. Ultralytics is AGPL and never a dependency.
"""

from pathlib import Path

# The settings call keeps Ultralytics from reporting usage.
_PROGRAM = """
import os, sys
sys.modules["openvino_telemetry"] = None
work, video, stride = sys.argv[1:]
os.makedirs(work, exist_ok=True)
os.environ.update(YOLO_OFFLINE="1", YOLO_AUTOINSTALL="false", YOLO_CONFIG_DIR=work); os.chdir(work)
from ultralytics import YOLO, settings
settings.update(sync=False)
if not os.path.exists("yolo26n_openvino_model"):
    YOLO("yolo26n.yaml").save("yolo26n.pt"); YOLO("yolo26n.pt").export(format="openvino")
model = YOLO("yolo26n_openvino_model", task="detect")
for _ in model.track(video, stream=True, verbose=False, vid_stride=int(stride)): pass
"""


def yolo_command(python: str, work: Path, video: Path, stride: int = 1) -> list[str | Path]:
    """Its first run in a `work` folder also converts the model."""
    return [python, "-c", _PROGRAM, work, video, str(stride)]
