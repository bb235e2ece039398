"""Drawing a simulated drive as the video that its dashcam would record."""

from collections.abc import Iterator

import cv2
import numpy as np

from roadtell.arrays import Floats, Image
from roadtell.errors import UsageError
from roadtell.simulation.camera import Camera, nearest_m, placement
from roadtell.simulation.fleet import Body
from roadtell.simulation.meshes import paint
from roadtell.simulation.motion import directions, drift, sample, to_ground_frame
from roadtell.simulation.render_scenery import road_surface, roadside
from roadtell.simulation.render_vehicles import vehicle_mesh
from roadtell.simulation.world import STEP_S, World

_OVERSAMPLE = 2  # edges are smoothed by drawing large and shrinking
_DRAWN_M = 260
_HAZE_M = 700
_HAZE = np.array([222, 212, 202.0])
_PANORAMA_PX = (2048, 256)  # all the way round, and from the zenith to the horizon
_TILE = 256
_GRAINS = [(0.035, 0.07), (0.13, 0.06), (0.5, 0.045), (2.1, 0.035)]  # the ground's mottling: metres and contrast
_NOISE_LEVELS = 1.5


def _sky(rng: np.random.Generator) -> Image:
    """Clouds and hills, so far away that they move only when the ego turns."""
    width, height = _PANORAMA_PX
    elevation = np.linspace(1, 0, height)[:, None, None]
    sky = _HAZE + (np.array([rng.uniform(205, 235), 165, rng.uniform(105, 150)]) - _HAZE) * elevation**0.45
    puffs = sum(
        cv2.resize(rng.normal(0, 1 / n, (10 * n, 24 * n)), _PANORAMA_PX, interpolation=cv2.INTER_CUBIC)
        for n in (1, 2, 5)
    )
    # The clouds and hills fade out where the panorama's ends meet.
    seam = np.clip(8 * np.sin(np.linspace(0, np.pi, width)), 0, 1)
    sky = sky + (245 - sky) * (np.clip(puffs * 0.4, 0, 0.8) * seam)[..., None]
    ridge = sum(drift(rng, np.arange(width) / span) * span / 22 for span in (60, 17, 5))
    hill = np.clip(np.arange(height)[:, None] - height + np.maximum(8 + ridge, 1) * seam, 0, 1)[..., None]
    return (sky + (np.array([172, 164, 140]) - sky) * hill).astype(np.uint8)


class _Renderer:
    def __init__(self, world: World, camera: Camera, seed: int) -> None:
        self.world, self.camera = world, camera
        self.rng = rng = np.random.default_rng(seed)
        self.verge = np.array([72, 128, 96]) if rng.random() < 0.65 else np.array([108, 146, 160])
        self.sky = _sky(rng)
        self.sun_rad = rng.uniform(0, 2 * np.pi)
        self.bonnet = rng.uniform(25, 60) + rng.uniform(0, 20, 3)
        self.grain = rng.normal(0, 1, (_TILE, _TILE)).astype(np.float32)
        self.surface = road_surface(rng, world, self.verge)
        self.scenery = roadside(rng, world)
        bodies = [Body(int(kind), *size) for kind, size in zip(world.kinds[1:], world.sizes_m[1:], strict=True)]
        self.meshes = [vehicle_mesh(rng, body) for body in bodies] + self.scenery.meshes
        self.sizes_m = np.vstack([world.sizes_m[1:], self.scenery.sizes_m])
        self.headings_rad = np.unwrap(world.heading_rad, axis=0)

        self.matrix = np.diag([_OVERSAMPLE, _OVERSAMPLE, 1]) @ camera.matrix()
        self.horizon = int(np.clip(np.ceil(camera.horizon_y_px), 1, camera.height_px - 1))
        right = (np.arange(camera.width_px) + 0.5 - camera.heading_x_px) / camera.focal_px
        self.down = (np.arange(camera.height_px) + 0.5 - camera.horizon_y_px) / camera.focal_px
        elevation_rad = np.arctan2(-self.down[: self.horizon, None], np.hypot(right, 1))
        self.sky_rows = ((1 - elevation_rad / (np.pi / 2)).clip(0, 1) * (_PANORAMA_PX[1] - 1)).astype(np.float32)
        self.bearings_rad = np.arctan(right)
        self.noise = rng.normal(0, _NOISE_LEVELS, (camera.height_px + 64, camera.width_px + 64, 3)).round().astype("i1")

    def _mottling(self, eye_m: Floats, heading_rad: float) -> Image:
        """A brightness factor for each pixel below the horizon, fixed to the ground."""
        camera = self.camera
        (cos, sin), height_m = directions(np.asarray(heading_rad)), camera.height_m
        rows = np.array([[1, 0, 0.5], [0, 1, 0.5 + self.horizon], [0, 0, 1]])
        to_offset = np.array([[sin, 0, cos], [-cos, 0, sin], [0, 1 / height_m, 0]]) @ np.linalg.inv(camera.matrix())
        pixel_m = height_m / camera.focal_px / np.maximum(self.down[self.horizon :], 1e-3) ** 2
        factor = np.ones((len(pixel_m), camera.width_px), np.float32)
        for size_m, contrast in _GRAINS:
            # Grain finer than a pixel would shimmer instead of moving.
            weights = contrast * np.clip(1.5 - pixel_m / size_m / 2, 0, 1).astype(np.float32)
            to_tile = np.diag([1 / size_m, 1 / size_m, 1])
            to_tile[:2, 2] = eye_m / size_m % _TILE
            grain = cv2.warpPerspective(
                self.grain,
                to_tile @ to_offset @ rows,
                factor.shape[::-1],
                flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
                borderMode=cv2.BORDER_WRAP,
            )
            factor += grain * weights[:, None]
        return factor

    def _backdrop(self, eye_m: Floats, heading_rad: float) -> Image:
        camera = self.camera
        canvas = np.empty((camera.height_px * _OVERSAMPLE, camera.width_px * _OVERSAMPLE, 3), np.uint8)
        cv2.rectangle(canvas, (0, 0), canvas.shape[1::-1], self.verge.tolist(), cv2.FILLED)
        near = np.hypot(*(self.surface.quads_m[:, 0] - eye_m).T) < _DRAWN_M
        x_m, z_m = to_ground_frame(self.surface.quads_m[near] - eye_m, np.asarray(heading_rad))
        quads = np.stack([x_m, np.full_like(x_m, camera.height_m), z_m], axis=-1)
        paint(canvas, quads @ self.matrix.T, self.surface.colours[near])

        sky, ground = np.split(canvas, [self.horizon * _OVERSAMPLE])
        factor = cv2.resize(self._mottling(eye_m, heading_rad), ground.shape[1::-1])
        ground[:] = cv2.multiply(ground, cv2.merge([factor] * 3), dtype=cv2.CV_8U)
        columns = (self.bearings_rad - heading_rad) / (2 * np.pi) % 1 * _PANORAMA_PX[0]
        columns = np.tile(columns.astype(np.float32), (self.horizon, 1))
        clouds = cv2.remap(self.sky, columns, self.sky_rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        sky[:] = cv2.resize(clouds, sky.shape[1::-1])
        return canvas

    def _draw_solids(self, canvas: Image, step: Floats, eye_m: Floats, heading_rad: float) -> None:
        xy_m = np.vstack([sample(self.world.xy_m, step)[1:], self.scenery.xy_m])
        facing_rad = np.r_[sample(self.headings_rad, step)[1:], self.scenery.heading_rad]
        present = np.r_[self.world.present[round(float(step)), 1:], np.ones(len(self.scenery.meshes), bool)]
        x_m, z_m = to_ground_frame(xy_m - eye_m, np.asarray(heading_rad))
        yaw_rad = facing_rad - heading_rad
        distance_m = nearest_m(x_m, z_m, yaw_rad, self.sizes_m)
        to_lens = placement(self.camera, x_m, z_m, yaw_rad, np.ones_like(self.sizes_m))
        reach_m, (leftmost, rightmost) = self.sizes_m.max(1), np.tan(self.bearings_rad[[0, -1]])
        in_view = (x_m + reach_m > leftmost * (z_m + reach_m)) & (x_m - reach_m < rightmost * (z_m + reach_m))
        drawn = np.flatnonzero(present & (distance_m < _DRAWN_M) & (z_m > -reach_m) & in_view)
        for index in drawn[np.argsort(-distance_m[drawn])]:
            mesh, to_picture = self.meshes[index], self.matrix @ to_lens[index]
            faces = mesh.facing(-to_lens[index, :, :3].T @ to_lens[index, :, 3])
            sun_rad = self.sun_rad - facing_rad[index]
            light = 0.84 + mesh.normals[faces] @ np.array([-0.13 * np.sin(sun_rad), 0.24, 0.13 * np.cos(sun_rad)])
            colours = mesh.colours[faces] * light[:, None]
            colours += (_HAZE - colours) * (1 - np.exp(-distance_m[index] / _HAZE_M))
            corners = mesh.polygons[faces].reshape(-1, 3) @ to_picture[:, :3].T + to_picture[:, 3]
            paint(canvas, corners.reshape(-1, *mesh.polygons.shape[1:]), colours)

    def _draw_bonnet(self, canvas: Image) -> None:
        height, width = canvas.shape[:2]
        top = self.camera.bonnet_y_px * _OVERSAMPLE
        x = np.linspace(0, width, 33)
        for depth in np.linspace(0, 1, 10, endpoint=False) if top < height else ():
            edge = np.column_stack([x, top + (height - top) * (depth + 0.2 * (2 * x / width - 1) ** 2)])
            outline = np.vstack([edge, [(width, 2 * height), (0, 2 * height)]]).round().astype(np.int32)
            cv2.fillPoly(canvas, [outline], (self.bonnet * (1.4 - 0.6 * depth)).tolist())

    def frame(self, time_s: float) -> Image:
        camera, step = self.camera, np.asarray(time_s / STEP_S)
        heading_rad = sample(self.headings_rad[:, 0], step)
        eye_m = camera.position_m(sample(self.world.xy_m[:, 0], step), heading_rad, self.world.sizes_m[0, 2])
        canvas = self._backdrop(eye_m, float(heading_rad))
        self._draw_solids(canvas, step, eye_m, float(heading_rad))
        self._draw_bonnet(canvas)
        picture = cv2.resize(canvas, (camera.width_px, camera.height_px), interpolation=cv2.INTER_AREA)
        picture = cv2.GaussianBlur(picture, (0, 0), 0.6)
        row, column = self.rng.integers(64, size=2)
        noise = self.noise[row : row + camera.height_px, column : column + camera.width_px]
        return cv2.add(picture, noise, dtype=cv2.CV_8U)


def render_frames(world: World, camera: Camera, fps: float, seed: int) -> Iterator[Image]:
    """BGR pictures from the first step to the last, at times 0, 1 / fps, ... The seed picks colours and scenery."""
    if not fps > 0:
        raise UsageError(f"the frame rate must be above 0, not {fps}")
    renderer = _Renderer(world, camera, seed)
    return map(renderer.frame, frame_times_s(world, fps).tolist())


def frame_times_s(world: World, fps: float) -> Floats:
    return np.arange(int((len(world.present) - 1) * STEP_S * fps + 1e-6) + 1) / fps
