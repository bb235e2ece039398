"""Files shipped with the package."""

from pathlib import Path

DEMO_VIDEO = Path(__file__).with_name("demo.mp4")
