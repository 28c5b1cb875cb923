"""Turn a band of samples into colour and boxes."""

import math

import numpy as np

from ros2_ipd.arrays import Floats, Ints
from ros2_ipd.compiled import compiled, inlined
from ros2_ipd.render.fragments import COLUMN, FACE, PIXEL, ROW, WEIGHT, find_fragments
from ros2_ipd.render.light import Lighting
from ros2_ipd.render.mesh import Geometry
from ros2_ipd.render.vectors import Vector, cross, dot, face_normal, minus, row, store, times, unit


@compiled
def shade(
    geometry: Geometry,
    textures: Floats,
    lighting: Lighting,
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
    per_x, per_y, per_sample = 1 / intrinsics[0], 1 / intrinsics[1], 1 / factor**2
    eye, sun = (pose[0, 3], pose[1, 3], pose[2, 3]), (lighting.pose[0, 3], lighting.pose[1, 3], lighting.pose[2, 3])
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
            lit[k] = _lit_share(lighting, minus(sun, row(points, k)), row(normals, k))
        for k in range(count):
            footprint = factor * per_x / inverse_depth[fragments[k, ROW], fragments[k, COLUMN]]  # metres in a pixel
            mesh = geometry.owner[fragments[k, FACE]]
            normal, albedo[k] = _detail(geometry.surfaces, mesh, textures, row(points, k), row(normals, k), footprint)
            store(normals, k, normal)
        for k in range(count):
            light = albedo[k] * _reflected(lighting, minus(sun, row(points, k)), row(normals, k), row(views, k), lit[k])
            mesh, u = geometry.owner[fragments[k, FACE]], fragments[k, PIXEL]
            central = fragments[k, ROW] == v * factor + factor // 2 and fragments[k, COLUMN] == u * factor + factor // 2
            for channel in range(3):
                value = light * geometry.surfaces[mesh, channel]
                colour[top + v, u, channel] += value * fragments[k, WEIGHT] * per_sample
                if central:
                    aliased[top + v, u, channel] = value


@inlined
def _reflected(lighting: Lighting, to_sun: Vector, normal: Vector, view: Vector, lit: float) -> float:
    """What a white surface sends towards `view`, where it sees the share `lit` of the sun."""
    nearness = 1 / math.sqrt(dot(to_sun, to_sun))
    incidence, emission = max(dot(normal, to_sun) * nearness, 0.0), max(dot(normal, view), 0.15)
    direct = incidence * (1 - lighting.lunar + lighting.lunar * 1.2 / (incidence + emission))
    return float(direct * lit * (lighting.distance * nearness) ** 2 + lighting.ambient * (0.4 + 0.6 * emission))


@inlined
def _normal(geometry: Geometry, face: int, point: Vector, view: Vector) -> Vector:
    """On the side that is seen."""
    flat = face_normal(geometry.vertices, geometry.faces, face)
    normal = _smooth_normal(geometry, face, flat, point) if geometry.surfaces[geometry.owner[face], 3] else unit(flat)
    return times(normal, -1.0) if dot(flat, view) < 0 else normal


@inlined
def _smooth_normal(geometry: Geometry, face: int, flat: Vector, point: Vector) -> Vector:
    total = (0.0, 0.0, 0.0)
    for corner in range(3):
        a = minus(row(geometry.vertices, geometry.faces[face, (corner + 1) % 3]), point)
        b = minus(row(geometry.vertices, geometry.faces[face, (corner + 2) % 3]), point)
        total = minus(total, times(row(geometry.normals, geometry.faces[face, corner]), dot(cross(b, a), flat)))
    return unit(total)


@inlined
def _detail(
    surfaces: Floats, mesh: int, textures: Floats, point: Vector, normal: Vector, footprint: float
) -> tuple[Vector, float]:
    """Tilt the normal and vary the albedo by a tiling texture, laid along the nearest axis."""
    texture, texel, bump, mottle = int(surfaces[mesh, 4]), surfaces[mesh, 5], surfaces[mesh, 6], surfaces[mesh, 7]
    if bump == 0 and mottle == 0:
        return normal, 1.0
    level = abs(normal[2]) >= max(abs(normal[0]), abs(normal[1]))
    faces_x = abs(normal[0]) > abs(normal[1])
    s = (point[1] if faces_x and not level else point[0]) / texel
    t = (point[1] if level else point[2]) / texel
    i, j, wrap = math.floor(t), math.floor(s), textures.shape[1] - 1
    sample = (0.0, 0.0, 0.0)
    for di in range(2):
        for dj in range(2):
            share = (t - i if di else i + 1 - t) * (s - j if dj else j + 1 - s)
            y, x = (i + di) & wrap, (j + dj) & wrap
            sample = (
                sample[0] + share * textures[texture, y, x, 0],
                sample[1] + share * textures[texture, y, x, 1],
                sample[2] + share * textures[texture, y, x, 2],
            )
    # Detail finer than a pixel averages out, and would shimmer if kept.
    ds, dt, stain = times(sample, min(1.0, 1.5 * texel / footprint))
    slope = (ds, dt, 0.0) if level else (0.0, ds, dt) if faces_x else (ds, 0.0, dt)
    return unit(minus(normal, times(slope, bump))), max(0.1, 1 + mottle * stain)


@inlined
def _lit_share(lighting: Lighting, to_sun: Vector, normal: Vector) -> float:
    """How much of the sun a point sees, from the four nearest texels of the shadow map."""
    pose, intrinsics = lighting.pose, lighting.intrinsics
    texel = lighting.distance / intrinsics[0]
    away = minus(times(normal, 1.2 * texel), to_sun)  # lifted off the surface, which would shade itself
    z = dot(away, (pose[0, 2], pose[1, 2], pose[2, 2]))
    x = dot(away, (pose[0, 0], pose[1, 0], pose[2, 0])) / z * intrinsics[0] + intrinsics[2]
    y = dot(away, (pose[0, 1], pose[1, 1], pose[2, 1])) / z * intrinsics[1] + intrinsics[3]
    last = len(lighting.inverse_depth) - 1
    if not (z > 0 and 0 <= x < last and 0 <= y < last):
        return 1.0
    i, j, lit = int(y), int(x), 0.0
    for di in range(2):
        for dj in range(2):
            if lighting.inverse_depth[i + di, j + dj] * (z - texel) <= 1:
                lit += (y - i if di else i + 1 - y) * (x - j if dj else j + 1 - x)
    return lit


@compiled
def grow_boxes(owner: Ints, top: int, face: Ints, extents: Ints) -> None:
    """Widen each mesh's row of `extents` (x0, y0, x1, y1, count, in samples) by what this band shows."""
    rows, width = face.shape
    for y in range(rows):
        start = 0
        for x in range(1, width + 1):
            if x < width and face[y, x] == face[y, start]:
                continue
            if face[y, start] >= 0:
                mesh = owner[face[y, start]]
                extents[mesh, 0], extents[mesh, 1] = min(extents[mesh, 0], start), min(extents[mesh, 1], top + y)
                extents[mesh, 2], extents[mesh, 3] = max(extents[mesh, 2], x), max(extents[mesh, 3], top + y + 1)
                extents[mesh, 4] += x - start
            start = x
