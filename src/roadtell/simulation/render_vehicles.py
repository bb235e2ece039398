"""Models of vehicles, with the details that a detector trained on photographs looks for."""

from itertools import pairwise

import numpy as np

from roadtell.arrays import Floats
from roadtell.road.kinds import BICYCLE, BUS, MOTORCYCLE, TRUCK
from roadtell.simulation.fleet import Body
from roadtell.simulation.meshes import Colour, Mesh, Part, disc, ring

_PAINTS = np.array(
    [
        (232, 232, 230),
        (225, 228, 232),
        (182, 180, 176),
        (120, 117, 114),
        (58, 52, 50),
        (42, 40, 172),
        (150, 84, 40),
        (96, 58, 40),
        (150, 176, 190),
        (70, 104, 52),
    ],
    float,
)
_TYRE, _TRIM, _SHADOW, _METAL = (24, 24, 25), (40, 39, 39), (30, 29, 29), (170, 168, 165)
_GLASS, _GLINT = (62, 52, 44), (108, 94, 80)
_TAIL_LAMP, _HEAD_LAMP, _AMBER, _PLATE = (36, 32, 215), (250, 250, 245), (30, 150, 245), (225, 235, 238)
_FRONT, _RIGHT, _BACK = 0, 2, 4


def _shadow(body: Body, share: float = 1) -> Part:
    width, back = body.width_m * share, -body.length_m / 2
    return Part([ring(up, width, back, -back, width / 6) for up in (0, 0.01)], _SHADOW, layer=-1)


def _wheel_face(right: float, forward: float, radius: float, share: float = 1) -> Floats:
    return disc((right, radius, forward), (0, share * radius, 0), (0, 0, share * radius))


def _wheel(right: float, forward: float, radius: float, width: float, hub: Colour = _METAL) -> Part:
    sides = (right - width / 2, right + width / 2)
    wheel = Part([_wheel_face(x, forward, radius) for x in sides], _TYRE, layer=0)
    for share, colour in ((0.64, hub), (0.22, _TRIM)):
        wheel.faces += [(_wheel_face(x, forward, radius, share), colour) for x in sides]
    return wheel


def _axles(shell: Part, body: Body, shares: tuple[float, ...], radius: float) -> list[Part]:
    """Wheels under a body, with the arches and the outer face of each painted on its flanks."""
    wheels = []
    for side in (-1, 1):
        for share in shares:
            right, forward = side * body.width_m / 2, share * body.length_m
            wheels.append(_wheel(right - side * 0.15, forward, radius, 0.26))
            for size, colour in ((1.02, _TYRE), (0.62, _METAL), (0.2, _TRIM)):
                shell.faces.append((_wheel_face(right, forward, radius, size), colour))
    return wheels


def _window(part: Part, level: int, side: int, across: tuple[float, float], up: tuple[float, float]) -> None:
    draw = part.panel if side in (_FRONT, _BACK) else part.pair
    draw(level, side, across, up, _GLASS)
    draw(level, side, across, (0.35 * up[0] + 0.65 * up[1], up[1]), _GLINT)


def _ends(shell: Part) -> None:
    """Plates, lamps and grille on the lowest two levels of a van, lorry or bus."""
    bumper, lamps = 0, 1
    shell.pair(lamps, _BACK, (0, 0.2), (0.25, 0.85), _TAIL_LAMP)
    shell.pair(lamps, _BACK, (0.03, 0.17), (0.3, 0.45), _AMBER)
    shell.pair(lamps, _BACK - 1, (0.2, 1), (0.25, 0.85), _TAIL_LAMP)
    shell.panel(lamps, _FRONT, (0.25, 0.75), (0.05, 0.65), _TYRE)
    shell.panel(lamps, _FRONT, (0.25, 0.75), (0.3, 0.38), _METAL)
    shell.pair(lamps, _FRONT, (0, 0.2), (0.15, 0.75), _HEAD_LAMP)
    shell.pair(lamps, _FRONT + 1, (0, 0.7), (0.2, 0.75), _HEAD_LAMP)
    for side in (_FRONT, _BACK):
        shell.panel(bumper, side, (0, 1), (0, 0.35), _TRIM)
        shell.panel(bumper, side, (0.33, 0.67), (0.45, 0.92), _TRIM)
        shell.panel(bumper, side, (0.345, 0.655), (0.5, 0.87), _PLATE)
        for letter in np.linspace(0.37, 0.6, 5):
            shell.panel(bumper, side, (letter, letter + 0.025), (0.58, 0.8), _TRIM)


def _mirrors(width: float, up: float, forward: float, height: float, layer: int = 1) -> list[Part]:
    return [
        Part([ring(level, 0.17, forward, forward + 0.1, 0.03, right) for level in (up, up + height)], _TRIM, layer)
        for right in (-width / 2, width / 2)
    ]


def _car(rng: np.random.Generator, body: Body, paint: Floats) -> list[Part]:
    _, w, h, length = body
    nose, belt = length / 2, 0.66 * h
    # Height, width, tail and nose of each ring. A boxier body than this is taken for a truck.
    levels = [(0.13, 0.94, 0.94, 0.96), (0.24, 1, 0.99, 1), (0.4, 1, 1, 1), (0.5, 0.99, 0.985, 0.96)]
    levels += [(0.6, 0.96, 0.975, 0.76), (0.66, 0.89, 0.95, 0.5)]
    shell = Part([ring(up * h, wide * w, -back * nose, front * nose, 0.3) for up, wide, back, front in levels], paint)
    for side in range(8):
        # Paint mirrors the road low down and the sky higher up.
        for level, colour in ((0, paint * 0.7), (1, paint * 0.88), (4, paint * 0.8 + 48)):
            shell.panel(level, side, (0, 1), (0, 1), colour)
    shell.panel(0, _BACK, (0, 1), (0, 0.6), _TRIM)
    shell.pair(3, _BACK, (0, 0.17), (0.25, 0.9), _TAIL_LAMP)
    shell.pair(3, _BACK - 1, (0.15, 1), (0.1, 1), _TAIL_LAMP)
    shell.panel(2, _BACK, (0.3, 0.7), (0.1, 1), paint * 0.6)
    shell.panel(2, _BACK, (0.33, 0.67), (0.15, 0.85), _PLATE)
    shell.panel(2, _BACK, (0.37, 0.63), (0.35, 0.65), _GLINT)
    shell.panel(1, _BACK, (0, 1), (0.92, 1), paint * 0.5)
    shell.panel(0, _FRONT, (0.1, 0.9), (0.3, 1), _TRIM)
    shell.panel(1, _FRONT, (0.33, 0.67), (0.2, 0.65), _PLATE)
    shell.panel(2, _FRONT, (0.17, 0.83), (0.05, 0.9), _TYRE)
    shell.pair(2, _FRONT, (0, 0.14), (0.2, 0.9), _HEAD_LAMP)
    shell.pair(2, _FRONT + 1, (0, 0.8), (0.2, 1), _HEAD_LAMP)
    saloon = h < 1.56 and length > 4.3 and rng.random() < 0.8
    foot, top = (-0.74, -0.38) if saloon else (-0.93, -0.6)
    roof = [ring(0.95 * h, 0.68 * w, top * nose, 0.08 * nose, 0.1), ring(h, 0.48 * w, (top + 0.12) * nose, 0, 0.14)]
    cabin = Part([ring(belt, 0.88 * w, foot * nose, 0.49 * nose, 0.15), *roof], paint, layer=2)
    for side, across in ((_FRONT, (0, 1)), (_BACK, (0, 1)), (_RIGHT, (0, 0.48)), (_RIGHT, (0.52, 0.95))):
        _window(cabin, 0, side, across, (0.1, 0.95))
    mirrors = _mirrors(0.98 * w, belt, 0.33 * nose, 0.11, cabin.layer)
    return [shell, cabin, *_axles(shell, body, (-0.3, 0.31), 0.31), *mirrors]


def _van(body: Body, paint: Floats) -> list[Part]:
    _, w, h, length = body
    nose = length / 2
    levels = [(0.28, 1, 1), (0.66, 1, 1), (1.1, 1, 0.98), (1.22, 0.99, 0.74), (h - 0.08, 0.93, 0.5), (h, 0.85, 0.42)]
    shell = Part([ring(up, w * wide, -nose, nose * front, 0.1) for up, wide, front in levels], paint)
    _ends(shell)
    _window(shell, 3, _FRONT, (0.02, 0.98), (0.05, 0.8))
    _window(shell, 3, _RIGHT, (0.02, 0.22), (0.05, 0.7))
    for across in ((0.07, 0.47), (0.53, 0.93)):
        _window(shell, 3, _BACK, across, (0.15, 0.72))
    for level in (1, 2, 3):
        shell.panel(level, _BACK, (0.495, 0.505), (0, 1), paint * 0.4)
        shell.pair(level, _RIGHT, (0.26, 0.265), (0, 1), paint * 0.4)
    return [shell, *_axles(shell, body, (-0.3, 0.33), 0.36), *_mirrors(w, 1.25, 0.62 * nose, 0.24)]


def _lorry(rng: np.random.Generator, body: Body, paint: Floats) -> list[Part]:
    _, w, h, length = body
    nose, cab_m = length / 2, 1.9
    levels = [(0.35, 0), (0.75, 0), (1.3, 0), (0.82 * h, 0.2)]
    cab = Part([ring(up, 0.97 * w, nose - cab_m, nose - rake, 0.12) for up, rake in levels], paint)
    _ends(cab)
    _window(cab, 2, _FRONT, (0.02, 0.98), (0.25, 0.85))
    _window(cab, 2, _RIGHT, (0.05, 0.6), (0.25, 0.82))
    cab.panel(2, _FRONT, (0.15, 0.85), (0, 0.17), _TRIM)
    cover = _PAINTS[rng.choice([0, 0, 1, 2, 6])]
    load = Part([ring(up, w, -nose, nose - cab_m - 0.15) for up in (1.1, h)], cover)
    load.panel(0, _BACK, (0, 1), (0, 1), cover * 0.6)
    load.pair(0, _BACK, (0.04, 0.49), (0.05, 0.96), cover)
    for bar in (0.18, 0.38):
        load.pair(0, _BACK, (bar, bar + 0.015), (0.03, 0.97), cover * 0.45)
    for hinge in (0.15, 0.5, 0.82):
        load.pair(0, _BACK, (0.02, 0.12), (hinge, hinge + 0.02), cover * 0.4)
    load.pair(0, _RIGHT, (0, 1), (0, 0.05), cover * 0.5)
    load.pair(0, _RIGHT, (0.2, 0.8), (0.45, 0.65), _PAINTS[rng.integers(5, len(_PAINTS))])
    chassis = Part([ring(up, 0.55 * w, 0.3 - nose, nose - 1) for up in (0.4, 1.1)], _TYRE, layer=-1)
    tail = Part([ring(up, 0.96 * w, -nose, 0.1 - nose) for up in (0.55, 0.72, 1.0)], _TRIM, layer=0)
    tail.panel(0, _BACK, (0, 1), (0, 0.7), _METAL)
    tail.pair(1, _BACK, (0.02, 0.16), (0.25, 0.85), _TAIL_LAMP)
    tail.pair(1, _BACK, (0.17, 0.23), (0.25, 0.85), _AMBER)
    tail.panel(1, _BACK, (0.4, 0.6), (0.25, 0.8), _PLATE)
    axles = (1.4 - nose, 2.6 - nose, nose - 4.2) if length > 10 else (1.7 - nose,)
    wheels = [_wheel(side * (w / 2 - 0.3), forward, 0.5, 0.56) for side in (-1, 1) for forward in axles]
    wheels += _axles(cab, body, (0.5 - 1.1 / length,), 0.5)
    return [cab, load, chassis, tail, *wheels, *_mirrors(w, 0.58 * h, nose - 0.4, 0.4)]


def _bus(rng: np.random.Generator, body: Body, paint: Floats) -> list[Part]:
    _, w, h, length = body
    levels = [(0.32, 1), (0.75, 1), (1.3, 1), (h - 0.15, 0.99), (h, 0.88)]
    shell = Part([ring(up, w * wide, -length / 2, length / 2, 0.14) for up, wide in levels], paint)
    stripe = _PAINTS[rng.integers(5, len(_PAINTS))]
    for side in range(8):
        shell.panel(1, side, (0, 1), (0, 1), stripe)
    _ends(shell)
    _window(shell, 2, _FRONT, (0.01, 0.99), (0, 0.78))
    _window(shell, 2, _BACK, (0.06, 0.94), (0.3, 0.76))
    for slat in (0.03, 0.1, 0.17):
        shell.panel(2, _BACK, (0.2, 0.8), (slat, slat + 0.035), _TRIM)
    for side in (_FRONT, _BACK):
        shell.panel(2, side, (0.15, 0.85), (0.82, 0.97), _TYRE)
        for letter in np.linspace(0.2, 0.74, 7):
            shell.panel(2, side, (letter, letter + 0.055), (0.85, 0.94), _AMBER)
    for start, end in pairwise(np.linspace(0.01, 0.98, int(length / 1.4))):
        _window(shell, 2, _RIGHT, (start, end - 0.01), (0.1, 0.82))
    return [shell, *_axles(shell, body, (-0.26, 0.3), 0.48), *_mirrors(w, 0.65 * h, length / 2 - 0.2, 0.4)]


def _rider(rng: np.random.Generator, body: Body) -> list[Part]:
    _, w, h, _ = body
    jacket, trousers, helmet = (_PAINTS[index] for index in rng.integers((0, 3, 0), (10, 5, 7)))
    parts = [Part.ball((0, 0.69 * h, -0.18), (0.23, 0.17 * h, 0.17), jacket)]
    parts.append(Part.ball((0, 0.54 * h, -0.27), (0.22, 0.11, 0.18), trousers))
    parts.append(Part.ball((0, h - 0.13, -0.08), (0.135, 0.14, 0.15), helmet))
    parts.append(Part.ball((0, h - 0.17, 0), (0.09, 0.08, 0.09), (120, 145, 195)))
    for side in (-1, 1):
        elbow, knee = (side * 0.42 * w, 0.68 * h, 0.04), (side * 0.27, 0.48 * h, 0.16)
        foot = (side * 0.26, 0.19 * h, 0.02)
        parts += [
            Part.rod((side * 0.2, 0.79 * h, -0.14), elbow, 0.06, jacket),
            Part.rod(elbow, (side * 0.42 * w, 0.65 * h, 0.36), 0.045, jacket),
            Part.rod((side * 0.13, 0.54 * h, -0.28), knee, 0.09, trousers),
            Part.rod(knee, foot, 0.065, trousers),
            Part.rod(foot, np.add(foot, (0, -0.03, 0.22)), 0.05, _TYRE),
        ]
    return parts


def _two_wheeler(rng: np.random.Generator, body: Body, paint: Floats) -> list[Part]:
    kind, w, h, length = body
    nose, radius, motor = length / 2, 0.31, kind == MOTORCYCLE
    axle, bars = nose - radius, (0, 0.65 * h, 0.38)
    parts = [_wheel(0, z, radius, 0.17 if motor else 0.04, hub=(105, 104, 102)) for z in (-axle, axle)]
    parts.append(Part.rod((-w / 2, *bars[1:]), (w / 2, *bars[1:]), 0.022, _TRIM))
    parts += [Part.rod((x, radius, axle), np.add(bars, (x, 0, 0)), 0.025, _METAL) for x in (-0.08, 0.08)]
    if not motor:
        crank, saddle = (0, radius, -0.05), (0, 0.52 * h, -0.25)
        tubes = [(crank, saddle), (crank, bars), (saddle, bars), (saddle, (0, radius, -axle))]
        return parts + [Part.rod(start, end, 0.022, paint) for start, end in tubes] + _rider(rng, body)

    levels = [(0.56, 0.24, 0.45), (0.72, 0.27, 0.9), (0.81, 0.24, 0.96)]
    tail = Part([ring(up, wide, -back * nose, 0.1, 0.07) for up, wide, back in levels], paint * 0.8)
    parts.append(Part.ball((0, 0.82, -0.45 * nose), (0.15, 0.06, 0.42 * nose), _TYRE))
    parts += [Part.rod((x, radius, -axle), (x, 0.7, -0.45 * nose), 0.03, _METAL) for x in (-0.13, 0.13)]
    tail.panel(1, _BACK, (0, 1), (0.1, 0.8), _TAIL_LAMP)
    tail.pair(1, _BACK - 1, (0, 1), (0.1, 0.7), _AMBER)
    plate = Part([ring(up, 0.18, -nose, 0.03 - nose) for up in (0.54, 0.68)], _TRIM)
    plate.panel(0, _BACK, (0.05, 0.95), (0.1, 0.9), _PLATE)
    fairing = Part([ring(0.68, 0.36, 0.2, 0.7 * nose, 0.12), ring(0.66 * h, 0.28, 0.34, 0.56, 0.06)], paint)
    fairing.panel(0, _FRONT, (0, 1), (0.45, 0.85), _HEAD_LAMP)
    parts += [tail, plate, fairing, Part([ring(up, 0.36, -0.3, 0.32, 0.08) for up in (0.18, 0.5)], _TRIM, layer=0)]
    parts.append(Part.rod((0.19, 0.28, -0.1), (0.21, 0.42, -0.9 * nose), 0.055, _METAL))
    for side in (-1, 1):
        mirror = (side * 0.44 * w, 0.78 * h, 0.4)
        parts += [Part.rod((side * 0.2, *bars[1:]), mirror, 0.012, _TRIM), Part.ball(mirror, (0.07, 0.05, 0.02), _TRIM)]
    return parts + _rider(rng, body)


def vehicle_mesh(rng: np.random.Generator, body: Body) -> Mesh:
    paint = (_PAINTS[rng.integers(len(_PAINTS))] + rng.normal(0, 5, 3)).clip(0, 255)
    if body.kind in (MOTORCYCLE, BICYCLE):
        return Mesh.of([_shadow(body, 0.5), *_two_wheeler(rng, body, paint)])
    if body.kind == BUS:
        parts = _bus(rng, body, _PAINTS[rng.choice([0, 1, 5, 6])])
    elif body.kind == TRUCK:
        parts = _lorry(rng, body, paint) if body.height_m > 2.7 else _van(body, paint)
    else:
        parts = _car(rng, body, paint)
    return Mesh.of([_shadow(body), *parts])
