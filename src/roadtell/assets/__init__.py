"""Files shipped with the package."""

from pathlib import Path

DEMO_VIDEO = Path(__file__).with_name("demo.mp4")
SHIPPED_AGENTS = Path(__file__).with_name("agents")
SHIPPED_ACTIVITIES = Path(__file__).with_name("activities.toml")
SHIPPED_GRAPHS = Path(__file__).with_name("graphs")
SHIPPED_PHRASES = Path(__file__).with_name("phrases.npz")
SHIPPED_PLACES = Path(__file__).with_name("places.toml")
