"""Plain torch architectures, with no I/O. Default arguments are the papers'."""

from roadtell.nn.a2stnet import A2STNet
from roadtell.nn.agents import Agents
from roadtell.nn.colar import Colar
from roadtell.nn.i3d import I3D
from roadtell.nn.oadtr import Hybrid, OadTR
from roadtell.nn.window import Logits, WindowModel

__all__ = ["I3D", "A2STNet", "Agents", "Colar", "Hybrid", "Logits", "OadTR", "WindowModel"]
