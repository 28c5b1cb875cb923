"""The one geometry path: a scanline z-buffer over triangles, a band of rows at a time.

Every sample is an exact intersection of its ray with a triangle's plane. The buffer holds inverse
depth, which is linear across a triangle on screen and is 0 where nothing is hit.
"""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, TypeVar

import numpy as np

from ros2_ipd.arrays import Floats, Ints
from ros2_ipd.camera.pinhole import Camera
from ros2_ipd.compiled import compiled, inlined
from ros2_ipd.limits import check_grid
from ros2_ipd.render.vectors import dot, face_normal, row

BAND_SAMPLES = 65_536  # depth and face buffers together then fit a core's second-level cache
Outcome = TypeVar("Outcome")


class Band(NamedTuple):
    """The samples of some whole pixel rows. The arrays are reused for the next band."""

    top: int
    """The first pixel row."""
    inverse_depth: Floats
    """float32 (rows * factor, width * factor), in 1/m."""
    face: Ints
    """The face that each sample sees, or -1."""


def rasterise(
    vertices: Floats, faces: Ints, camera: Camera, factor: int, consume: Callable[[Band], Outcome], threads: int = 1
) -> list[Outcome]:
    """Sample the triangles on a `factor` x `factor` grid in each pixel.

    Returns what `consume` makes of each band, from the top down. It may be called from `threads` at once.
    """
    check_grid(camera.width, camera.height, factor)
    grid = camera.scaled(factor)
    rows = max(1, BAND_SAMPLES // (grid.width * factor))
    points = _to_camera(vertices, camera.pose, grid.intrinsics)
    corners, planes, source = _project(points, faces, grid.intrinsics, grid.width, grid.height, float(camera.near))
    starts, members = _bin_by_band(corners, grid.height, rows * factor)
    bands = iter(range(len(starts) - 1))
    outcomes: dict[int, Outcome] = {}

    def work(_thread: int = 0) -> None:
        inverse_depth = np.empty((rows * factor, grid.width), np.float32)
        face = np.empty(inverse_depth.shape, np.int32)
        for index in bands:
            height = min(rows, camera.height - index * rows) * factor
            band = Band(index * rows, inverse_depth[:height], face[:height])
            inside = members[starts[index] : starts[index + 1]]
            _fill(corners, planes, source, inside, band.top * factor, band.inverse_depth, band.face)
            outcomes[index] = consume(band)

    with ThreadPoolExecutor(threads) as pool:
        if threads > 1:
            list(pool.map(work, range(threads)))
        else:
            work()
    return [outcomes[index] for index in sorted(outcomes)]


@compiled
def _to_camera(vertices: Floats, pose: Floats, intrinsics: Floats) -> Floats:
    """Rows of x, y and z in the optical frame, and the place on the screen."""
    points = np.empty((len(vertices), 5))
    for i in range(len(vertices)):
        x, y, z = vertices[i, 0] - pose[0, 3], vertices[i, 1] - pose[1, 3], vertices[i, 2] - pose[2, 3]
        for axis in range(3):
            points[i, axis] = x * pose[0, axis] + y * pose[1, axis] + z * pose[2, axis]
        for axis in range(2):
            points[i, 3 + axis] = intrinsics[axis] * points[i, axis] / points[i, 2] + intrinsics[2 + axis]
    return points


@inlined
def _is_out_of_sight(points: Floats, p: int, q: int, r: int, width: int, height: int, near: float) -> bool:
    """A quick test that settles most faces."""
    if min(points[p, 2], points[q, 2], points[r, 2]) < near:
        return bool(max(points[p, 2], points[q, 2], points[r, 2]) < near)
    xs, ys = (points[p, 3], points[q, 3], points[r, 3]), (points[p, 4], points[q, 4], points[r, 4])
    return bool(max(xs) < 0 or max(ys) < 0 or min(xs) > width or min(ys) > height)


@compiled
def _project(
    points: Floats, faces: Ints, intrinsics: Floats, width: int, height: int, near: float
) -> tuple[Floats, Floats, Ints]:
    """Clip at the near plane and project.

    Returns each screen triangle's corners (x0, y0, x1, y1, x2, y2 from the top down), its inverse
    depth as (a, b, c) in a x + b y + c, and the face that it came from.
    """
    fx, fy, cx, cy = intrinsics[0], intrinsics[1], intrinsics[2], intrinsics[3]
    corners = np.empty((2 * len(faces), 6))  # pages that are never written cost no memory
    planes = np.empty((2 * len(faces), 3))
    source = np.empty(2 * len(faces), np.int32)
    xs, ys = np.empty(4), np.empty(4)
    count = 0
    for f in range(len(faces)):
        if _is_out_of_sight(points, faces[f, 0], faces[f, 1], faces[f, 2], width, height, near):
            continue
        sides = 0
        for k in range(3):
            p, q = faces[f, k], faces[f, (k + 1) % 3]
            if points[p, 2] >= near:
                xs[sides], ys[sides] = points[p, 3], points[p, 4]
                sides += 1
            if (points[p, 2] >= near) != (points[q, 2] >= near):
                if points[p, 2] < near:  # both neighbours must cut a shared edge at the same point
                    p, q = q, p
                t = (near - points[p, 2]) / (points[q, 2] - points[p, 2])
                xs[sides] = fx * (points[p, 0] + t * (points[q, 0] - points[p, 0])) / near + cx
                ys[sides] = fy * (points[p, 1] + t * (points[q, 1] - points[p, 1])) / near + cy
                sides += 1
        for k in range(1, sides - 1):
            i, j, m = 0, k, k + 1  # a fan over the clipped polygon; sorted next, from the top down
            if ys[i] > ys[j]:
                i, j = j, i
            if ys[j] > ys[m]:
                j, m = m, j
            if ys[i] > ys[j]:
                i, j = j, i
            if _first_sample(ys[i], height) == _first_sample(ys[m], height):
                continue
            if _first_sample(min(xs[i], xs[j], xs[m]), width) == _first_sample(max(xs[i], xs[j], xs[m]), width):
                continue
            nx, ny, nz = face_normal(points, faces, f)
            offset = dot((nx, ny, nz), row(points, faces[f, 0]))
            if offset == 0:
                continue
            a, b = nx / (offset * fx), ny / (offset * fy)
            planes[count, 0], planes[count, 1], planes[count, 2] = a, b, nz / offset - a * cx - b * cy
            corners[count, 0], corners[count, 2], corners[count, 4] = xs[i], xs[j], xs[m]
            corners[count, 1], corners[count, 3], corners[count, 5] = ys[i], ys[j], ys[m]
            source[count] = f
            count += 1
    return corners[:count], planes[:count], source[:count]


@compiled
def _first_sample(edge: float, size: int) -> int:
    """The first sample at or after `edge`, kept within 0 to `size`."""
    return math.ceil(min(max(edge, 0.0), size))


@compiled
def _bin_by_band(corners: Floats, height: int, band_rows: int) -> tuple[Ints, Ints]:
    """List the triangles that touch each band: those of band i are members[starts[i]:starts[i + 1]]."""
    starts = np.zeros((height - 1) // band_rows + 2, np.int64)
    spans = np.empty((len(corners), 2), np.int32)
    for t in range(len(corners)):
        spans[t, 0] = _first_sample(corners[t, 1], height) // band_rows
        spans[t, 1] = (_first_sample(corners[t, 5], height) - 1) // band_rows + 1
        for band in range(spans[t, 0], spans[t, 1]):
            starts[band + 1] += 1
    for band in range(1, len(starts)):
        starts[band] += starts[band - 1]
    members = np.empty(starts[-1], np.int32)
    ends = starts.copy()
    for t in range(len(corners)):
        for band in range(spans[t, 0], spans[t, 1]):
            members[ends[band]] = t
            ends[band] += 1
    return starts, members


@compiled
def _fill(
    corners: Floats, planes: Floats, source: Ints, inside: Ints, top: int, inverse_depth: Floats, face: Ints
) -> None:
    """Draw one band. An edge is always walked from its upper end, so neighbours leave no crack."""
    rows, width = inverse_depth.shape
    inverse_depth[:] = 0
    face[:] = -1
    for t in inside:
        x0, y0, x1, y1 = corners[t, 0], corners[t, 1], corners[t, 2], corners[t, 3]
        x2, y2 = corners[t, 4], corners[t, 5]
        long_slope, upper_slope, lower_slope = (x2 - x0) / (y2 - y0), (x1 - x0) / (y1 - y0), (x2 - x1) / (y2 - y1)
        a, b, c, seen = planes[t, 0], planes[t, 1], planes[t, 2], source[t]
        step = np.float32(a)
        for y in range(max(top, _first_sample(y0, top + rows)), _first_sample(y2, top + rows)):
            long_x = x0 + (y - y0) * long_slope
            short_x = x0 + (y - y0) * upper_slope if y < y1 else x1 + (y - y1) * lower_slope
            left, right = _first_sample(min(long_x, short_x), width), _first_sample(max(long_x, short_x), width)
            start = np.float32(a * left + b * y + c)
            line, offset = np.uint64(y - top), np.uint64(left)  # unsigned indices let the loop vectorise
            for i in range(right - left):
                x = offset + np.uint64(i)
                value = start + step * np.float32(i)
                old, owner = inverse_depth[line, x], face[line, x]
                # Always storing is faster than storing under a mask. The bits pick `seen` if value > old, else `owner`.
                inverse_depth[line, x] = max(value, old)
                face[line, x] = owner ^ ((owner ^ seen) & -np.int32(value > old))
