"""Turn a band of samples into colour."""

import math

import numpy as np

from ros2_ipd.arrays import Floats, Ints
from ros2_ipd.compiled import compiled, inlined
from ros2_ipd.render.fragments import COLUMN, FACE, PIXEL, ROW, WEIGHT, find_fragments
from ros2_ipd.render.light import Shadows
from ros2_ipd.render.mesh import BUMP, MOTTLE, SMOOTH, TEXEL, TEXTURE, Geometry
from ros2_ipd.render.paint import BARE, Paints, tint
from ros2_ipd.render.reflectance import LEAST_EMISSION, Light, ambient, bounced, direct
from ros2_ipd.render.vectors import TINY, Vector, cross, dot, face_normal, minus, row, store, times, unit

DETAIL_FADES_AT = 1.5  # texels in a pixel
LEAST_ALBEDO = 0.1  # of a surface's own, under the darkest stain
SHADOW_BIAS = 1.2  # texels of the shadow map


@compiled
def shade(
    geometry: Geometry,
    textures: Floats,
    paints: Paints,
    light: Light,
    shadows: Shadows,
    pose: Floats,
    intrinsics: Floats,
    top: int,
    inverse_depth: Floats,
    face: Ints,
    colour: Floats,
    aliased: Floats,
) -> None:
    """Write each pixel's mean radiance to `colour`, and its centre sample's to `aliased`.

    `intrinsics` are those of the sample grid. Each flat face or smooth mesh is shaded once in a pixel
    that it touches, and weighted by its samples there, so a finer grid sharpens edges at little cost.
    """
    factor = face.shape[1] // colour.shape[1]
    fragments = np.empty((factor * face.shape[1], 5), np.int32)
    points, views, normals = np.empty((len(fragments), 3)), np.empty((len(fragments), 3)), np.empty((len(fragments), 3))
    lit, albedo = np.empty(len(fragments)), np.empty(len(fragments))
    tints = np.ones((len(fragments), 3))
    per_x, per_y, per_sample = 1 / intrinsics[0], 1 / intrinsics[1], 1 / factor**2
    eye, sun = (
        (pose[0, 3], pose[1, 3], pose[2, 3]),
        (shadows.poses[0, 0, 3], shadows.poses[0, 1, 3], shadows.poses[0, 2, 3]),
    )
    for v in range(face.shape[0] // factor):
        count = find_fragments(face, geometry.patch, factor, v, fragments)
        # In short loops the processor overlaps neighbours' roots, divisions and cache misses.
        for k in range(count):
            y, x = fragments[k, ROW], fragments[k, COLUMN]
            z = 1.0 / inverse_depth[y, x]
            ray = (z * (x - intrinsics[2]) * per_x, z * (y + top * factor - intrinsics[3]) * per_y, z)
            back = (-dot(row(pose, 0), ray), -dot(row(pose, 1), ray), -dot(row(pose, 2), ray))
            store(points, k, minus(eye, back))
            store(views, k, unit(back))
        for k in range(count):
            store(normals, k, _normal(geometry, fragments[k, FACE], row(points, k), row(views, k)))
        for k in range(count):
            lit[k] = _lit_share(shadows, light.distance, minus(sun, row(points, k)), row(normals, k))
        for k in range(count):
            footprint = factor * per_x / inverse_depth[fragments[k, ROW], fragments[k, COLUMN]]  # metres in a pixel
            mesh = geometry.owner[fragments[k, FACE]]
            normal, albedo[k] = _detail(geometry.surfaces, mesh, textures, row(points, k), row(normals, k), footprint)
            store(normals, k, normal)
        for k in range(count if len(paints.corners) else 0):
            footprint = factor * per_x / inverse_depth[fragments[k, ROW], fragments[k, COLUMN]]
            store(tints, k, _tint(geometry, paints, fragments[k, FACE], row(points, k), footprint))
        for k in range(count):
            white = albedo[k] * _reflected(light, minus(sun, row(points, k)), row(normals, k), row(views, k), lit[k])
            mesh, u = geometry.owner[fragments[k, FACE]], fragments[k, PIXEL]
            central = fragments[k, ROW] == v * factor + factor // 2 and fragments[k, COLUMN] == u * factor + factor // 2
            for channel in range(3):
                value = white * tints[k, channel] * geometry.surfaces[mesh, channel]
                colour[top + v, u, channel] += value * fragments[k, WEIGHT] * per_sample
                if central:
                    aliased[top + v, u, channel] = value


@inlined
def _reflected(light: Light, to_sun: Vector, normal: Vector, view: Vector, lit: float) -> float:
    """What a white surface sends towards `view`, where it sees the share `lit` of the sun."""
    nearness = 1 / math.sqrt(dot(to_sun, to_sun))
    incidence, emission = max(dot(normal, to_sun) * nearness, 0.0), max(dot(normal, view), LEAST_EMISSION)
    sunlight = direct(light, incidence, emission, dot(view, to_sun) * nearness) * lit
    sunlight += bounced(light, normal[2], to_sun[2] * nearness)
    return float(sunlight * (light.distance * nearness) ** 2 + ambient(light, emission))


@inlined
def _tint(geometry: Geometry, paints: Paints, face: int, point: Vector, footprint: float) -> Vector:
    if paints.level_of_face[face] == BARE:
        return 1.0, 1.0, 1.0
    flat = face_normal(geometry.vertices, geometry.faces, face)
    shares = times(_corner_weights(geometry, face, flat, point), 1 / (dot(flat, flat) + TINY))
    return tint(paints, geometry.faces, face, shares, footprint)


@inlined
def _normal(geometry: Geometry, face: int, point: Vector, view: Vector) -> Vector:
    """On the side that is seen."""
    flat = face_normal(geometry.vertices, geometry.faces, face)
    is_smooth = geometry.surfaces[geometry.owner[face], SMOOTH]
    normal = _smooth_normal(geometry, face, flat, point) if is_smooth else unit(flat)
    return times(normal, -1.0) if dot(flat, view) < 0 else normal


@inlined
def _smooth_normal(geometry: Geometry, face: int, flat: Vector, point: Vector) -> Vector:
    """The corners' normals, weighted by the point's barycentric coordinates."""
    total, weights = (0.0, 0.0, 0.0), _corner_weights(geometry, face, flat, point)
    for corner in range(3):
        total = minus(total, times(row(geometry.normals, geometry.faces[face, corner]), -weights[corner]))
    return unit(total)


@inlined
def _corner_weights(geometry: Geometry, face: int, flat: Vector, point: Vector) -> Vector:
    """A point's barycentric coordinates, times the square of the `flat` normal's length."""
    a = minus(row(geometry.vertices, geometry.faces[face, 0]), point)
    b = minus(row(geometry.vertices, geometry.faces[face, 1]), point)
    c = minus(row(geometry.vertices, geometry.faces[face, 2]), point)
    return dot(cross(b, c), flat), dot(cross(c, a), flat), dot(cross(a, b), flat)


@inlined
def _detail(
    surfaces: Floats, mesh: int, textures: Floats, point: Vector, normal: Vector, footprint: float
) -> tuple[Vector, float]:
    """Tilt the normal and vary the albedo by a tiling texture, laid along the nearest axis."""
    texture, texel = int(surfaces[mesh, TEXTURE]), surfaces[mesh, TEXEL]
    bump, mottle = surfaces[mesh, BUMP], surfaces[mesh, MOTTLE]
    if bump == 0 and mottle == 0:
        return normal, 1.0
    level = abs(normal[2]) >= max(abs(normal[0]), abs(normal[1]))
    faces_x = abs(normal[0]) > abs(normal[1])
    s = (point[1] if faces_x and not level else point[0]) / texel
    t = (point[1] if level else point[2]) / texel
    i, j, wrap = math.floor(t), math.floor(s), textures.shape[1] - 1
    sample = (0.0, 0.0, 0.0)
    for di in range(2):  # bilinear, over the four nearest texels
        for dj in range(2):
            share = (t - i if di else i + 1 - t) * (s - j if dj else j + 1 - s)
            y, x = (i + di) & wrap, (j + dj) & wrap
            sample = (
                sample[0] + share * textures[texture, y, x, 0],
                sample[1] + share * textures[texture, y, x, 1],
                sample[2] + share * textures[texture, y, x, 2],
            )
    # Detail finer than a pixel averages out, and would shimmer if kept.
    ds, dt, stain = times(sample, min(1.0, DETAIL_FADES_AT * texel / footprint))
    if level:
        slope = (ds, dt, 0.0)
    elif faces_x:
        slope = (0.0, ds, dt)
    else:
        slope = (ds, 0.0, dt)
    return unit(minus(normal, times(slope, bump))), max(LEAST_ALBEDO, 1 + mottle * stain)


@inlined
def _lit_share(shadows: Shadows, distance: float, to_sun: Vector, normal: Vector) -> float:
    """How much of the sun a point sees, from the four nearest texels of the shadow map that faces it."""
    poses, intrinsics = shadows.poses, shadows.intrinsics
    side, ahead = 0, 0.0
    for other in range(len(poses)):
        along = -dot(to_sun, (poses[other, 0, 2], poses[other, 1, 2], poses[other, 2, 2]))
        if along > ahead:
            side, ahead = other, along
    texel = (distance if len(poses) == 1 else ahead) / intrinsics[0]
    away = minus(times(normal, SHADOW_BIAS * texel), to_sun)  # lifted off the surface, which would shade itself
    z = dot(away, (poses[side, 0, 2], poses[side, 1, 2], poses[side, 2, 2]))
    x = dot(away, (poses[side, 0, 0], poses[side, 1, 0], poses[side, 2, 0])) / z * intrinsics[0] + intrinsics[2]
    y = dot(away, (poses[side, 0, 1], poses[side, 1, 1], poses[side, 2, 1])) / z * intrinsics[1] + intrinsics[3]
    last = shadows.inverse_depths.shape[1] - 1
    if not (z > 0 and 0 <= x < last and 0 <= y < last):
        return 1.0
    i, j, lit = int(y), int(x), 0.0
    for di in range(2):
        for dj in range(2):
            if shadows.inverse_depths[side, i + di, j + dj] * (z - texel) <= 1:
                lit += (y - i if di else i + 1 - y) * (x - j if dj else j + 1 - x)
    return lit
