"""The drive that `roadtell demo` analyses. `python -m roadtell.simulation.demo` renders it into the package."""

from pathlib import Path

import numpy as np

from roadtell.road.kinds import CAR, EGO, TRUCK
from roadtell.simulation.background import keep_lane
from roadtell.simulation.camera import Camera
from roadtell.simulation.fleet import Body
from roadtell.simulation.plans import Plan
from roadtell.simulation.render import render_frames
from roadtell.simulation.roads import MARGIN_M, Lanes, Route
from roadtell.simulation.stage import Stage
from roadtell.simulation.world import STEP_S, World
from roadtell.video.writer import write_video

_DURATION_S = 16
_FPS = 20
_SEED = 3


def demo_world() -> World:
    """The ego keeps to the middle of three lanes. Vehicle 1 passes it at about 2 s, cuts in from 3 s to 6 s and
    drives off; the ego passes vehicle 2, a van, at about 14 s. The rest keep their lanes and their distance.
    """
    rng = np.random.default_rng(_SEED)
    lanes = Lanes(width_m=3.5, forward=3, oncoming=2, median_m=6, on_route=1)

    def vehicle(body: Body, lane: int, speed_mps: float) -> Plan:
        speeds_mps = np.full(round(_DURATION_S / STEP_S), speed_mps, float)
        return keep_lane(rng, body, speeds_mps, lanes.centre_m(lane), looseness=0.4)

    ego = vehicle(Body(EGO, 1.8, 1.5, 4.4), 1, 20)
    ego.start_m = MARGIN_M
    saloon, hatchback = Body(CAR, 1.82, 1.5, 4.6), Body(CAR, 1.78, 1.55, 4.1)

    cutter = vehicle(saloon, 0, 24.5)
    cutter.change_speed(3, 21, peak_mps2=3)
    cutter.change_speed(5.8, 27, peak_mps2=3)
    cutter.shift(3.2, 3, lanes.width_m).ahead_of(ego, 0, at_s=2.2)
    others = [
        cutter,
        vehicle(Body(TRUCK, 2.05, 2.35, 5.5), 2, 15.5).ahead_of(ego, 0, at_s=13.5),
        vehicle(hatchback, 0, 23).ahead_of(ego, 55, at_s=0),
        *(vehicle(hatchback, lane, -21).ahead_of(ego, 0, at_s) for lane, at_s in ((-1, 2.5), (-2, 9), (-1, 12))),
    ]

    route = Route.from_curvature(np.interp(np.arange(1000), [480, 600], [0, 1 / 900]))
    stage = Stage(route, lanes, ego.track(route))
    stage.admit([plan.track(route) for plan in others])
    return stage.world("demo")


def demo_camera() -> Camera:
    return Camera(
        width_px=960,
        height_px=540,
        focal_px=580,
        height_m=1.3,
        horizon_y_px=270,
        heading_x_px=480,
        offset_m=0,
        bonnet_y_px=500,
    )


if __name__ == "__main__":
    frames = render_frames(demo_world(), demo_camera(), _FPS, _SEED)
    write_video(Path(__file__).parents[1] / "assets" / "demo.mp4", frames, _FPS, crf=28, preset="slow")
