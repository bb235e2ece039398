import sys
from collections import Counter
from dataclasses import fields

import cv2
import numpy as np
import pytest
from scipy.ndimage import minimum_filter1d

from roadtell.errors import RoadtellError, UsageError
from roadtell.road.kinds import EGO
from roadtell.simulation import world as storage
from roadtell.simulation.drives import simulate_drive
from roadtell.simulation.roads import Route
from roadtell.simulation.world import STEP_S, World, load_world, save_world


@pytest.fixture(scope="module")
def scripted():
    return [simulate_drive(seed) for seed in range(0, 60, 2)]


@pytest.fixture(scope="module")
def from_sumo():
    pytest.importorskip("libsumo")
    return [simulate_drive(seed) for seed in (1, 3, 11, 31, 121, 123)]


@pytest.fixture(params=["scripted", "from_sumo"])
def worlds(request):
    return request.getfixturevalue(request.param)


def same(first, second):
    return all(np.array_equal(getattr(first, item.name), getattr(second, item.name)) for item in fields(World))


def rate(values):
    return np.gradient(values, STEP_S, axis=0)


def test_a_seed_names_one_drive_whatever_ran_before(scripted, from_sumo):
    assert same(simulate_drive(4), scripted[2])
    assert same(simulate_drive(3), from_sumo[1])
    assert not same(from_sumo[0], from_sumo[1])
    assert from_sumo[0].layout == from_sumo[1].layout != from_sumo[2].layout


def test_the_ego_is_always_there_and_others_come_near_it(worlds):
    for world in worlds:
        assert world.present.shape == (400, len(world.kinds))
        assert world.present[:, 0].all()
        assert np.flatnonzero(world.kinds == EGO).tolist() == [0]
        distance_m = np.linalg.norm(world.xy_m - world.xy_m[:, :1], axis=-1)
        assert np.where(world.present, distance_m, np.inf).min(0).max() <= 120


def test_motion_is_within_a_vehicles_grip_and_follows_its_nose(worlds):
    for world in worlds:
        velocity = rate(world.xy_m)
        assert np.linalg.norm(rate(velocity), axis=-1)[world.present].max() <= 10
        assert np.abs(rate(world.heading_rad[:, 0])).max() < 1
        slip = np.angle(np.exp(-1j * world.heading_rad) * (velocity[..., 0] + 1j * velocity[..., 1]))
        assert np.abs(slip[world.present & (np.linalg.norm(velocity, axis=-1) > 2)]).max() < 0.35


def test_no_vehicle_drives_through_another(worlds):
    for world in worlds:
        distance_m = np.linalg.norm(world.xy_m[::4, :, None] - world.xy_m[::4, None], axis=-1)
        close = np.triu(distance_m < 6, 1) & world.present[::4, :, None] & world.present[::4, None]
        for step, *pair in np.argwhere(close) * (4, 1, 1):
            footprints = [
                (
                    world.xy_m[step, n].tolist(),
                    world.sizes_m[n, [2, 0]].tolist(),
                    np.degrees(world.heading_rad[step, n]),
                )
                for n in pair
            ]
            assert cv2.rotatedRectangleIntersection(*footprints)[0] == cv2.INTERSECT_NONE


def test_road_coordinates_agree_with_the_map_on_both_traffic_sides(worlds):
    assert {world.traffic for world in worlds} == {"left", "right"}
    for world in worlds:
        assert np.hypot(*np.diff(world.route_xy_m, axis=0).T) == pytest.approx(1, abs=0.01)
        on_road = world.present & (np.abs(world.lateral_m) < 8)
        xy_m = Route(world.route_xy_m).to_map(world.along_m[on_road], world.lateral_m[on_road])
        assert np.abs(xy_m - world.xy_m[on_road]).max() < 0.5
        kerb_side = -1 if world.traffic == "right" else 0
        assert world.lane_flows[kerb_side] == 1
        assert world.lane_edges_m[0] < np.median(world.lateral_m[:, 0]) < world.lane_edges_m[-1]


def test_scripts_make_rare_manoeuvres_common(scripted):
    drives_with = Counter()
    for world in scripted:
        speed, (width, _, length) = rate(world.along_m), world.sizes_m.T
        gap = world.along_m - world.along_m[:, :1] - (length + length[0]) / 2
        ahead = world.present & (gap > 0) & (gap < 45)
        in_path = ahead & (np.abs(world.lateral_m - world.lateral_m[:, :1]) < (width + width[0]) / 2)
        flow = np.r_[0, world.lane_flows, 0][np.searchsorted(world.lane_edges_m, world.lateral_m)]
        for name, happening, duration_s in [
            ("tailgating", in_path & (gap < speed[:, :1]) & (speed[:, :1] > 8.4), 5),
            ("near collision", in_path & (gap < 1.5 * (speed[:, :1] - speed)), 0.3),
            ("wrong way", ahead & (flow == 1) & (speed < -2), 0.8),
            ("cut-in", in_path & (gap < 10) & (np.abs(rate(world.lateral_m)) > 0.5), 0.3),
        ]:
            drives_with[name] += minimum_filter1d(happening, round(duration_s / STEP_S), axis=0).any()
    assert min(drives_with.values()) >= len(scripted) / 6, drives_with


def test_without_sumo_scripts_work_and_the_rest_say_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "libsumo", None)
    assert len(simulate_drive(0, 5).present) == 50
    with pytest.raises(RoadtellError, match=r'pip install "\.\[sim\]"'):
        simulate_drive(1)


@pytest.mark.parametrize(("seed", "duration_s"), [(-2, 40), (0, 0), (0, float("nan"))])
def test_an_impossible_drive_is_a_wrong_call(seed, duration_s):
    with pytest.raises(UsageError):
        simulate_drive(seed, duration_s)


def test_a_saved_world_comes_back_the_same(scripted, tmp_path):
    save_world(scripted[0], tmp_path / "drive.npz")
    loaded = load_world(tmp_path / "drive.npz")
    assert same(loaded, scripted[0])
    assert isinstance(loaded.layout, str)
    assert [path.name for path in tmp_path.iterdir()] == ["drive.npz"]


def test_a_newer_format_is_refused_by_name(scripted, tmp_path, monkeypatch):
    with monkeypatch.context() as future:
        future.setattr(storage, "FORMAT", 7)
        save_world(scripted[0], tmp_path / "drive.npz")
    with pytest.raises(RoadtellError, match=r"drive\.npz: format 7 is newer"):
        load_world(tmp_path / "drive.npz")


def test_a_missing_or_damaged_file_is_named(scripted, tmp_path):
    save_world(scripted[0], tmp_path / "whole.npz")
    (tmp_path / "cut.npz").write_bytes((tmp_path / "whole.npz").read_bytes()[:5000])
    (tmp_path / "empty.npz").touch()
    np.savez(tmp_path / "other.npz", weights=np.zeros(3))
    for name in ("missing.npz", "cut.npz", "empty.npz", "other.npz"):
        with pytest.raises(RoadtellError, match=name):
            load_world(tmp_path / name)
