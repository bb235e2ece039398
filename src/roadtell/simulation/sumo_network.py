"""Random road networks for SUMO: one long road, with crossroads on some of them."""

import subprocess
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType
from xml.etree.ElementTree import Element, ElementTree, SubElement

import numpy as np

from roadtell.arrays import Floats
from roadtell.errors import RoadtellError
from roadtell.simulation.motion import directions
from roadtell.simulation.roads import MARGIN_M, Lanes, Route, random_bends


def import_sumo() -> tuple[ModuleType, Path]:
    """The libsumo module and the folder of SUMO's programs."""
    try:
        import libsumo
        import sumo
    except ImportError as error:
        raise RoadtellError('simulating traffic needs SUMO: run `pip install ".[sim]"` in the checkout') from error
    return libsumo, Path(sumo.SUMO_HOME) / "bin"


@dataclass(frozen=True)
class Network:
    """The main road's edges are `main0`, `main1`, ... At crossroads j, between `main{j}` and the next, `left{j}` and
    `right{j}` lead away. A leading minus names the edge that runs the other way.
    """

    family: str
    lanes: Lanes
    speed_mps: float
    crossroads: int
    xml: bytes


def write_xml(path: Path, root: str, children: list[tuple[str, dict[str, object]]]) -> None:
    element = Element(root)
    for tag, attributes in children:
        SubElement(element, tag, {name: str(value) for name, value in attributes.items()})
    ElementTree(element).write(path)


def _cross_section(rng: np.random.Generator, family: str) -> tuple[Lanes, float]:
    if family == "motorway":
        forward = int(rng.integers(2, 5))
        return Lanes(rng.uniform(3.3, 3.8), forward, forward, rng.uniform(2, 14)), rng.uniform(21, 33)
    if family == "two-way":
        return Lanes(rng.uniform(2.9, 3.6), 1, 1, marked=rng.random() < 0.8), rng.uniform(10, 24)
    forward = int(rng.choice([1, 2, 2, 3]))
    return Lanes(rng.uniform(2.8, 3.5), forward, forward), rng.uniform(9, 17)


@lru_cache(maxsize=2)
def random_network(seed: int, duration_s: float) -> Network:
    """A network long enough to drive along for this time."""
    rng = np.random.default_rng([seed, 1])
    family = str(rng.choice(["motorway", "two-way", "town"], p=[0.33, 0.24, 0.43]))
    lanes, speed_mps = _cross_section(rng, family)
    length_m = int(2 * MARGIN_M + 150 + 1.3 * speed_mps * duration_s)
    bends = random_bends(rng, length_m, speed_mps) * (0.35 if family == "town" else 1)
    line = Route.from_curvature(bends, rng.uniform(-np.pi, np.pi))
    cuts_m = [0]
    while family == "town" and cuts_m[-1] < length_m - 2 * MARGIN_M:
        cuts_m.append(max(cuts_m[-1], MARGIN_M) + int(rng.integers(110, 240)))
    cuts_m.append(length_m - 1)

    nodes: list[tuple[str, dict[str, object]]] = []
    edges: list[tuple[str, dict[str, object]]] = []

    def add_node(name: str, xy_m: Floats, control: str = "priority") -> None:
        nodes.append(("node", {"id": name, "x": xy_m[0], "y": xy_m[1], "type": control, "radius": rng.uniform(7, 13)}))

    def add_road(name: str, start: str, end: str, shape_m: Floats, priority: int) -> None:
        ways = [(name, start, end, shape_m), (f"-{name}", end, start, shape_m[::-1])]
        for way, source, target, points in ways[: 1 if family == "motorway" else 2]:
            shape = " ".join(f"{x:.3f},{y:.3f}" for x, y in points)
            sizes = {"numLanes": lanes.forward, "width": lanes.width_m, "speed": speed_mps, "priority": priority}
            edges.append(("edge", {"id": way, "from": source, "to": target, "shape": shape, **sizes}))

    for number, cut_m in enumerate(cuts_m):
        inner = 0 < number < len(cuts_m) - 1
        add_node(f"n{number}", line.xy_m[cut_m], "traffic_light" if inner and rng.random() < 0.75 else "priority")
        if number:
            shape_m = line.xy_m[np.r_[cuts_m[number - 1] : cut_m - 2 : 5, cut_m]]
            add_road(f"main{number - 1}", f"n{number - 1}", f"n{number}", shape_m, priority=2)
        if inner:
            # Side streets are as long as the rest of the main road, because the ego may take one.
            across_rad = line.heading_rad(np.asarray(cut_m)) + np.pi / 2 + rng.uniform(-0.15, 0.15)
            for arm, sign in ((f"left{number - 1}", 1), (f"right{number - 1}", -1)):
                end_m = line.xy_m[cut_m] + sign * (length_m - cut_m) * directions(across_rad)
                add_node(arm, end_m)
                add_road(arm, f"n{number}", arm, np.array([line.xy_m[cut_m], end_m]), priority=1)

    options = {
        "node-files": "nodes.xml",
        "edge-files": "edges.xml",
        "output-file": "net.xml",
        "no-turnarounds": True,
        "precision": 3,
        "junctions.internal-link-detail": 12,
        "junctions.limit-turn-speed": rng.uniform(1.8, 3.2),  # sideways acceleration
        "tls.green.time": int(rng.integers(10, 22)),
        "opposites.guess": family == "two-way",
        "opposites.guess.fix-lengths": True,
        "xml-validation": "never",
    }
    with TemporaryDirectory() as folder:
        write_xml(Path(folder, "nodes.xml"), "nodes", nodes)
        write_xml(Path(folder, "edges.xml"), "edges", edges)
        command = [str(import_sumo()[1] / "netconvert"), *(f"--{name}={value}" for name, value in options.items())]
        result = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        if result.returncode:
            raise RoadtellError(f"SUMO's netconvert failed: {result.stderr.strip()}")
        return Network(family, lanes, speed_mps, len(cuts_m) - 2, Path(folder, "net.xml").read_bytes())
