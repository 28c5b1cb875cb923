"""Meshes' own colours and textures."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from ros2_ipd.arrays import Array, Floats, Ints, Pixels
from ros2_ipd.compiled import inlined
from ros2_ipd.render.vectors import Vector

_LEVELS = np.arange(256) / 255
LINEAR = np.where(_LEVELS <= 0.04045, _LEVELS / 12.92, ((_LEVELS + 0.055) / 1.055) ** 2.4).astype(np.float32)
"""The albedo of each 8-bit level of sRGB."""
BARE, UNTEXTURED = -2, -1
"""In place of a face's image: its mesh has no paint, or it has the vertices' colours alone."""
START, WIDTH, HEIGHT, LEVELS_BELOW = range(4)
DARKEST = 1e-4


@dataclass(frozen=True, eq=False)
class Paint:
    """A point's albedo is its corners' `colours` times the texel of its face's image."""

    colours: Floats
    """Each vertex's red, green and blue."""
    uv: Floats
    """Each vertex's place in the image, from its bottom left corner. The image repeats."""
    image_of_face: Ints
    images: Sequence[Pixels] = ()
    """sRGB, red first."""

    def face_colours(self, faces: Ints) -> Floats:
        """Roughly: a face with an image counts as that image's mean."""
        means = [LINEAR[pyramid[-1][0, 0]] for pyramid in self.pyramids]
        return np.asarray(self.colours[faces].mean(axis=1) * np.array([*means, np.ones(3)])[self.image_of_face])

    @cached_property
    def pyramids(self) -> list[list[Pixels]]:
        """Each image, halved until it is one texel. Averaging sRGB would darken a distant texture."""
        pyramids = []
        for image in self.images:
            levels, albedo = [image], cv2.LUT(image, LINEAR)
            while max(albedo.shape[:2]) > 1:
                half = (albedo.shape[1] + 1) // 2, (albedo.shape[0] + 1) // 2
                albedo = cv2.resize(albedo, half, interpolation=cv2.INTER_AREA)
                levels.append(np.searchsorted((LINEAR[1:] + LINEAR[:-1]) / 2, albedo).astype(np.uint8))
            pyramids.append(levels)
        return pyramids


class Paints(NamedTuple):
    """All paint of a scene, as compiled code reads it. The arrays are empty if there is none."""

    corners: Floats
    """Each vertex's red, green and blue, as factors on its mesh's colour, and its u and v."""
    level_of_face: Ints
    """The row in `levels` of each face's whole image, or `BARE` or `UNTEXTURED`."""
    texels_a_metre: Floats
    levels: Ints
    """Rows of the first texel, the width, the height, and how many smaller levels follow."""
    texels: Pixels
    linear: Floats = LINEAR


class Painted(NamedTuple):
    vertices: Floats
    faces: Ints
    paint: Paint | None


def mean_colour(mesh: Painted) -> tuple[float, float, float]:
    """By area."""
    assert mesh.paint
    weights = _areas(mesh.vertices, mesh.faces) + np.finfo(float).tiny
    red, green, blue = np.average(mesh.paint.face_colours(mesh.faces), axis=0, weights=weights).clip(DARKEST).tolist()
    return red, green, blue


def pack_paints(meshes: Sequence[Painted]) -> Paints:
    corners: list[Array] = [np.empty((0, 5))]
    level_of_face: list[Array] = [np.empty(0, int)]
    densities: list[Array] = [np.empty(0)]
    texels: list[Array] = [np.empty((0, 3), np.uint8)]
    levels: list[tuple[int, int, int, int]] = []
    start = 0
    for mesh in meshes if any(mesh.paint for mesh in meshes) else ():
        vertices, faces, paint = mesh
        if paint is None:
            corners.append(np.zeros((len(vertices), 5)))
            level_of_face.append(np.full(len(faces), BARE))
            densities.append(np.zeros(len(faces)))
            continue
        first_levels = []
        for pyramid in paint.pyramids:
            first_levels.append(len(levels))
            for number, level in enumerate(pyramid, 1):
                levels.append((start, level.shape[1], level.shape[0], len(pyramid) - number))
                texels.append(level[::-1].reshape(-1, 3))
                start += len(texels[-1])
        corners.append(np.hstack([paint.colours / mean_colour(mesh), paint.uv]))
        level_of_face.append(np.array([*first_levels, UNTEXTURED])[paint.image_of_face])
        sizes = np.array([*(image[..., 0].size for image in paint.images), 0])[paint.image_of_face]
        covered = sizes * _areas(np.pad(paint.uv, ((0, 0), (0, 1))), faces)
        densities.append(np.sqrt(covered / np.maximum(_areas(vertices, faces), 1e-20)))
    return Paints(
        np.concatenate(corners, dtype=np.float32),
        np.concatenate(level_of_face, dtype=np.int32),
        np.concatenate(densities, dtype=np.float32),
        np.array(levels, np.int64).reshape(-1, 4),
        np.concatenate(texels),
    )


def _areas(vertices: Floats, faces: Ints) -> Floats:
    first, second, third = vertices[faces].transpose(1, 0, 2)
    return np.asarray(np.linalg.norm(np.cross(second - first, third - first), axis=1) / 2)


@inlined
def tint(paints: Paints, faces: Ints, face: int, shares: Vector, footprint: float) -> Vector:
    """The factors on a mesh's colour, at barycentric `shares` of a face, where a pixel spans `footprint` metres."""
    corners, a, b, c = paints.corners, np.uint64(faces[face, 0]), np.uint64(faces[face, 1]), np.uint64(faces[face, 2])
    red = shares[0] * corners[a, 0] + shares[1] * corners[b, 0] + shares[2] * corners[c, 0]
    green = shares[0] * corners[a, 1] + shares[1] * corners[b, 1] + shares[2] * corners[c, 1]
    blue = shares[0] * corners[a, 2] + shares[1] * corners[b, 2] + shares[2] * corners[c, 2]
    level = paints.level_of_face[face]
    if level == UNTEXTURED:
        return red, green, blue
    u = shares[0] * corners[a, 3] + shares[1] * corners[b, 3] + shares[2] * corners[c, 3]
    v = shares[0] * corners[a, 4] + shares[1] * corners[b, 4] + shares[2] * corners[c, 4]
    texels_a_pixel = footprint * paints.texels_a_metre[face]
    while texels_a_pixel > 2 and paints.levels[level, LEVELS_BELOW]:
        level, texels_a_pixel = level + 1, texels_a_pixel / 2
    texel = _bilinear(paints, level, u - math.floor(u), v - math.floor(v))
    return red * texel[0], green * texel[1], blue * texel[2]


@inlined
def _bilinear(paints: Paints, level: int, u: float, v: float) -> Vector:
    start, width, height = paints.levels[level, START], paints.levels[level, WIDTH], paints.levels[level, HEIGHT]
    x, y = u * width + 0.5, v * height + 0.5
    right, upper = min(max(int(x), 0), width), min(max(int(y), 0), height)
    columns = (right - 1 if right else width - 1, right if right < width else 0)
    rows = (upper - 1 if upper else height - 1, upper if upper < height else 0)
    red = green = blue = 0.0
    for i in range(2):
        for j in range(2):
            share = (y - upper if i else upper + 1 - y) * (x - right if j else right + 1 - x)
            texel = np.uint64(start + rows[i] * width + columns[j])
            red += share * paints.linear[paints.texels[texel, 0]]
            green += share * paints.linear[paints.texels[texel, 1]]
            blue += share * paints.linear[paints.texels[texel, 2]]
    return red, green, blue
