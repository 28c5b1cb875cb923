"""What every reader gives, and the way there from faces of any number of corners."""

from typing import NamedTuple

import numpy as np
from mapbox_earcut import triangulate_float64

from ros2_ipd.arrays import Array, Floats, Ints, Pixels
from ros2_ipd.render.paint import LINEAR

STRAIGHT = 1e-9  # of a polygon's area: a corner that turns inwards by less is not concave


class Part(NamedTuple):
    """The faces of one material."""

    vertices: Floats
    faces: Ints
    colours: Floats | None = None
    uv: Floats | None = None
    image: Pixels | None = None


class Material(NamedTuple):
    colour: Floats | None = None
    image: Pixels | None = None


def part_of(
    vertices: Floats, corners: Ints, counts: Ints, material: Material, uv: Floats | None, colours: Floats | None
) -> Part:
    """Face k is the next `counts[k]` of the `corners`, which name vertices. `uv` and `colours` are by corner.

    A texture stands in for a colour, which exporters fill with anything, and a vertex's colour for the material's.
    """
    if len(corners) and not 0 <= corners.min() <= corners.max() < len(vertices):
        raise ValueError("a face names a vertex that the file lacks")
    if not np.isfinite(vertices[corners]).all():
        raise ValueError("a vertex is not a number")
    is_textured = material.image is not None and uv is not None
    own = uv if is_textured else colours
    _, first, numbers = np.unique(corners, return_index=True, return_inverse=True)
    if own is not None and (own != own[first][numbers]).any():  # a vertex on a seam becomes several
        _, first, numbers = np.unique(np.column_stack([corners, own]), return_index=True, return_inverse=True, axis=0)
    part = Part(vertices[corners[first]], numbers.ravel()[_triangles(vertices[corners], counts)])
    if is_textured and uv is not None:
        return part._replace(colours=np.ones_like(part.vertices), uv=np.nan_to_num(uv[first]), image=material.image)
    if colours is not None:
        return part._replace(colours=colours[first])
    return part if material.colour is None else part._replace(colours=np.tile(material.colour, (len(first), 1)))


def albedos_of(colours: Array) -> Floats:
    """From a scanner's sRGB: whole numbers of 8 or 16 bits, or floats up to 1 or up to 255."""
    full = 1 if colours.dtype.kind == "f" and colours.max() <= 1 else 255 if colours.max() <= 255 else 65535
    return np.asarray(LINEAR[np.rint(np.nan_to_num(colours / full).clip(0, 1) * 255).astype(int)])


def _triangles(points: Floats, counts: Ints) -> Ints:
    """As rows of `points`. A convex face is a fan, and a concave one has its ears cut off."""
    starts, triangles = np.cumsum(counts) - counts, [np.empty((0, 3), np.int64)]
    for count in np.unique(counts[counts >= 3]).tolist():
        rings = starts[counts == count, None] + np.arange(count)
        if count > 3:
            around = points[rings] - points[rings[:, :1]]
            normals = np.cross(around, np.roll(around, -1, axis=1)).sum(axis=1)
            edges = np.roll(around, -1, axis=1) - around
            turns = np.einsum("nkc,nc->nk", np.cross(edges, np.roll(edges, -1, axis=1)), normals)
            is_repeated = (edges == 0).all(axis=2)  # which would hide a turn
            concave = ((turns < -STRAIGHT * (normals**2).sum(axis=1, keepdims=True)) | is_repeated).any(axis=1)
            triangles += [
                ring[_ears(*each)]
                for ring, *each in zip(rings[concave], around[concave], normals[concave], strict=True)
            ]
            rings = rings[~concave]
        fan = np.column_stack([np.zeros(count - 2, int), np.arange(1, count - 1), np.arange(2, count)])
        triangles.append(rings[:, fan].reshape(-1, 3))
    return np.concatenate(triangles)


def _ears(ring: Floats, normal: Floats) -> Ints:
    flat = np.ascontiguousarray(np.delete(ring, np.abs(normal).argmax(), axis=1))
    ears = triangulate_float64(flat, np.array([len(ring)], np.uint32)).reshape(-1, 3).astype(np.int64)
    first, second, third = ring[ears.T]
    return np.where((np.cross(second - first, third - first) @ normal < 0)[:, None], ears[:, ::-1], ears)
