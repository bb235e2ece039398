"""Keeps dependencies from reporting usage. The switches hold for this process and touch no file of the user's."""

import os
import sys


def silence_telemetry() -> None:
    """Call before importing OpenVINO, NNCF, Transformers or the hub client."""
    # OpenVINO and NNCF fall back to stubs when this import fails.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
