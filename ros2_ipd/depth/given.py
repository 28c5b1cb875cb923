"""Another simulator's depth in metres, and signs that it is not what it seems."""

import numpy as np

from ros2_ipd.arrays import Array, Floats
from ros2_ipd.errors import IpdError
from ros2_ipd.settings.rendering import FoldSettings

METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001}
SATURATED = 2**16 - 1
HALF_FLOAT_MOST = float(np.finfo(np.float16).max)
NO_HIT = 2.4e7  # metres; a bundle holds no more
NEAREST_OF_A_FAR_VIEW = 150.0  # metres: floats that are all larger may be millimetres or centimetres
FAR_PLANE, NEAREST_FAR_PLANE = 99.0, 30.0  # metres; the nearer is suspect only if it is far beyond the rest
BEYOND_THE_REST, LEAST_SKY = 3.0, 0.005  # a ratio, and a share of the samples
BUFFER_FROM = 0.9  # nearly all of a perspective depth buffer is between this and 1
LOOKED_AT, SEARCHED = 500, 60  # rows, for their values and for their edges
STEP, FLAT = 0.13, 0.02  # of the farther depth: across an edge, and from one sample to the next beside it
SHARP = 0.9  # of an edge, that a clean one takes in a single step
WIDEST_BLEND = 16  # samples; a longer ramp is taken for a surface
FEWEST_EDGES, MOST_BLENDED = 10, 0.5


def in_metres(depth: Array, settings: FoldSettings) -> Floats:
    """With 0 for no hit. Raises where the values look like those of another unit, or of a clipped sky."""
    is_float = depth.dtype.kind == "f"
    if not is_float and depth.dtype.newbyteorder("=") != np.uint16:
        raise IpdError(f"Depth must be floats or uint16, not {depth.dtype}.")
    unit = settings.depth_unit if settings.depth_unit != "auto" else "m" if is_float else "mm"
    if unit != "m" or not is_float or settings.max_depth or depth.itemsize == 2:
        clipped = depth == (HALF_FLOAT_MOST if is_float else SATURATED)
        depth = np.divide(depth, 1 / METRES[unit], dtype=np.float32)
        depth[clipped | (depth >= (settings.max_depth or np.inf) * (1 - 1e-6))] = 0
    _question(_some_rows(depth), settings, is_float and settings.depth_unit == "auto")
    return depth


def is_anti_aliased(metres: Floats) -> bool:
    """Whether, where one flat surface gives way to another or to the sky, samples between the two are the rule.

    Ground that runs off to the horizon looks like that along one axis, and a filter along both.
    """
    counts = [_blended_edges(_some_rows(lines, SEARCHED)) for lines in (metres, metres.T)]
    shares = [blended / edges for blended, edges in counts if edges >= FEWEST_EDGES]
    return min(shares, default=0) > MOST_BLENDED


def _blended_edges(rows: Floats) -> tuple[int, int]:
    """Their number, and that of all edges."""
    rows = np.where((rows > 0) & (rows < NO_HIT), rows, 0)
    steps = np.abs(np.diff(rows))
    is_steep = steps > FLAT * np.maximum(rows[:, :-1], rows[:, 1:])
    # Each run of steep steps goes from the sample at its start to the one at its end.
    row, column = np.nonzero(np.diff(is_steep, prepend=False, append=False))
    row, start, end = row[::2], column[::2], column[1::2]
    left, right = rows[row, start], rows[row, end]
    is_edge = (np.abs(right - left) > STEP * np.maximum(left, right)) & (end - start <= WIDEST_BLEND)
    is_edge &= (start > 0) & (end < steps.shape[1])  # or it may be a slope that goes on beyond the image
    row, start, end, height = row[is_edge], start[is_edge], end[is_edge], np.abs(right - left)[is_edge]
    largest = steps[row[:, None], np.minimum(start[:, None] + np.arange(WIDEST_BLEND), end[:, None] - 1)].max(axis=1)
    return int(np.count_nonzero(largest < SHARP * height)), len(height)


def _some_rows(depth: Array, count: int = LOOKED_AT) -> Floats:
    return np.asarray(depth[:: max(1, len(depth) // count)], np.float32)


def _question(rows: Floats, settings: FoldSettings, guessed_metres: bool) -> None:
    hits, behind = rows[(rows > 0) & (rows < NO_HIT)], rows[(rows < 0) & (rows > -NO_HIT)]
    if len(behind) > len(hits) and behind.min() < behind.max():
        raise IpdError("Most of its values are negative, as OpenGL's z is. Depth is positive, away from the camera.")
    if not len(hits):
        return
    farthest, nearest = float(hits.max()), float(hits.min())
    rest = hits[hits < farthest]
    is_common = 1 - len(rest) / len(hits) > LEAST_SKY and len(rest)
    if guessed_metres and nearest > NEAREST_OF_A_FAR_VIEW:
        raise IpdError(f"Nothing is nearer than {nearest:g}. Is that in metres? Set depth_unit to m, cm or mm.")
    if guessed_metres and ((farthest == 1 and is_common) or BUFFER_FROM < nearest < farthest <= 1):
        raise IpdError("Its values end at 1, as those of a depth buffer do. If they are metres, set depth_unit to m.")
    if settings.max_depth or not is_common:
        return
    if farthest >= min(FAR_PLANE, max(NEAREST_FAR_PLANE, BEYOND_THE_REST * float(rest.max()))):
        raise IpdError(
            f"{1 - len(rest) / len(hits):.0%} of the samples are at {farthest:g} m, beyond all the rest. If that is "
            f"the sky, set max_depth to {farthest:.7g}; if not, to more."
        )
