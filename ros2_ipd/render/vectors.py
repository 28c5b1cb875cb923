"""Three-vectors as tuples, for compiled code."""

import numpy as np

from ros2_ipd.arrays import Floats, Ints
from ros2_ipd.compiled import inlined

Vector = tuple[float, float, float]
TINY = 1e-300  # lets a vector of no length stay zero


@inlined
def row(array: Floats, index: int) -> Vector:
    """A row of an (n, 3) array as a tuple, which compiled code keeps in registers."""
    at = np.uint64(index)  # spares the test for a negative index
    return float(array[at, 0]), float(array[at, 1]), float(array[at, 2])


@inlined
def store(array: Floats, index: int, vector: Vector) -> None:
    at = np.uint64(index)
    array[at, 0], array[at, 1], array[at, 2] = vector


@inlined
def minus(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inlined
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inlined
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inlined
def times(a: Vector, scale: float) -> Vector:
    return a[0] * scale, a[1] * scale, a[2] * scale


@inlined
def unit(a: Vector) -> Vector:
    return times(a, 1 / np.sqrt(dot(a, a) + TINY))


@inlined
def face_normal(vertices: Floats, faces: Ints, face: int) -> Vector:
    """The normal of a face, twice its area in length."""
    origin = row(vertices, faces[face, 0])
    return cross(minus(row(vertices, faces[face, 1]), origin), minus(row(vertices, faces[face, 2]), origin))
