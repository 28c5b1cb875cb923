"""The Contextualized Performance Difference of Elmquist, Serban and Negrut (arXiv 2208.01022).

A rock's context is a crop of binary maps, one for each class, in which the labelled boxes are painted. Here it is kept
as the few rectangles that tile what is painted, which gives the same overlaps without the pixels.
"""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from ros2_ipd.arrays import Floats, Ints
from ros2_ipd.boxes import centres_of, widened
from ros2_ipd.compiled import compiled, inlined
from ros2_ipd.cores import CORES
from ros2_ipd.settings.judging import CpdParameters
from ros2_ipd.stats.unpaired.rock_set import RockSet

STEPS = 2**14  # rounding scores to this many steps moves a distance by at most 6.1e-5
CELLS = 4  # along each side of the coarse grid that rules most pairs of contexts out
CLASS = 4  # the column of a tile that follows its corners
SHARES = 8  # of the work, for each core


def contextualized_difference(real: RockSet, sim: RockSet, parameters: CpdParameters) -> tuple[float | None, int]:
    """The mean over the real rocks that have a simulated batch, and how many those are."""
    tiles, starts, context = _distinct_contexts(real, sim, parameters)
    steps = np.rint(np.append(real.rocks.score, sim.rocks.score) * STEPS).astype(np.int64)
    steps[len(real) :] += STEPS + 1  # a place in the two sides' histograms, laid end to end
    members, member_starts = steps[np.argsort(context)], np.append(0, np.bincount(context).cumsum())
    half = int(np.median(tiles[:, 2] - tiles[:, 0])) // 2 if len(tiles) else 1
    cells = _cell_areas(tiles, starts, np.array([-parameters.patch, -half, 0, half, parameters.patch]))
    wanted, rocks = np.unique(context[: len(real)], return_counts=True)
    arrays = tiles, starts, cells, cells.sum(axis=0, dtype=np.int64), members, member_starts
    with ThreadPoolExecutor(CORES) as pool:
        shares = pool.map(
            lambda own: _distances(own, *arrays, parameters.similarity), np.array_split(wanted, SHARES * CORES)
        )
        distances = np.concatenate(list(shares))
    known = np.isfinite(distances)
    return (float(np.average(distances[known], weights=rocks[known])) if known.any() else None), int(rocks[known].sum())


def _distinct_contexts(real: RockSet, sim: RockSet, parameters: CpdParameters) -> tuple[Ints, Ints, Ints]:
    """Their tiles and where each one's start, in order of area; and each rock's context."""
    xyxy = np.vstack([real.rocks.xyxy, sim.rocks.xyxy])
    classes = np.unique(np.append(real.rocks.classes, sim.rocks.classes), return_inverse=True)[1]
    frame_starts = np.append(0, np.bincount(np.append(real.frame, real.frames + sim.frame)).cumsum())
    centres = np.tile(np.floor(centres_of(xyxy)).astype(np.int64), 2)
    crop = centres - parameters.patch // 2 + (0, 0, parameters.patch, parameters.patch)
    kept = _pixels_of(widened(xyxy, parameters.margin))
    windows = np.hstack([np.maximum(crop[:, :2], kept[:, :2]), np.minimum(crop[:, 2:], kept[:, 2:])])
    tiles, starts = _tile(np.column_stack([_pixels_of(xyxy), classes]), windows, frame_starts)
    tiles[:, :CLASS] -= np.repeat(centres, np.diff(starts), axis=0)
    painted = np.append(0, ((tiles[:, 2] - tiles[:, 0]) * (tiles[:, 3] - tiles[:, 1])).cumsum())
    numbers: dict[bytes, int] = {}
    context, packed = np.empty(len(xyxy), np.int64), tiles.astype(np.int32)
    for rock in np.argsort(np.diff(painted[starts]), kind="stable").tolist():
        context[rock] = numbers.setdefault(packed[starts[rock] : starts[rock + 1]].tobytes(), len(numbers))
    distinct = np.frombuffer(bytearray().join(numbers), np.int32).reshape(-1, CLASS + 1)
    return distinct, np.append(0, np.cumsum([len(each) for each in numbers]) // (4 * (CLASS + 1))), context


def _pixels_of(xyxy: Floats) -> Ints:
    """A pixel is in a box if its centre is."""
    return np.asarray(np.ceil(xyxy - 0.5), np.int64)


@compiled
def _tile(boxes: Ints, windows: Ints, frame_starts: Ints) -> tuple[Ints, Ints]:
    """For each rock, rectangles that cover what its window shows of its frame's boxes, once for each class."""
    tiles = [(0, 0, 0, 0, 0)][:0]
    starts = np.zeros(len(boxes) + 1, np.int64)
    for frame in range(len(frame_starts) - 1):
        first, count = frame_starts[frame], frame_starts[frame + 1] - frame_starts[frame]
        for rock in range(first, first + count):
            left, top, right, bottom = windows[rock]
            for step in range(count):  # its own box first, so that this stays whole
                x0, y0, x1, y1, kind = boxes[first + (rock - first + step) % count]
                x0, y0, x1, y1 = max(x0, left), max(y0, top), min(x1, right), min(y1, bottom)
                if x0 >= x1 or y0 >= y1:
                    continue
                pieces = [(x0, y0, x1, y1, kind)]
                for laid in range(starts[rock], len(tiles)):
                    pieces = _without(pieces, tiles[laid])
                tiles.extend(pieces)
            starts[rock + 1] = len(tiles)
    table = np.empty((len(tiles), CLASS + 1), np.int64)
    for row, tile in enumerate(tiles):
        for column in range(CLASS + 1):
            table[row, column] = tile[column]
    return table, starts


Tile = tuple[int, int, int, int, int]


@compiled
def _without(pieces: list[Tile], hole: Tile) -> list[Tile]:
    left, top, right, bottom, holed = hole
    rest = pieces[:0]
    for x0, y0, x1, y1, kind in pieces:
        if kind != holed or x0 >= right or x1 <= left or y0 >= bottom or y1 <= top:
            rest.append((x0, y0, x1, y1, kind))
            continue
        upper, lower = max(y0, top), min(y1, bottom)
        for piece in (
            (x0, y0, x1, upper, kind),
            (x0, lower, x1, y1, kind),
            (x0, upper, left, lower, kind),
            (right, upper, x1, lower, kind),
        ):
            if piece[0] < piece[2] and piece[1] < piece[3]:
                rest.append(piece)
    return rest


@compiled
def _cell_areas(tiles: Ints, starts: Ints, edges: Ints) -> Ints:
    """(cells, contexts): how much is painted in each cell of a coarse grid."""
    areas = np.zeros((CELLS * CELLS, len(starts) - 1), np.int32)
    for context in range(len(starts) - 1):
        for x0, y0, x1, y1, _ in tiles[starts[context] : starts[context + 1]]:
            for row in range(CELLS):
                for column in range(CELLS):
                    width = min(x1, edges[column + 1]) - max(x0, edges[column])
                    height = min(y1, edges[row + 1]) - max(y0, edges[row])
                    areas[row * CELLS + column, context] += max(width, 0) * max(height, 0)
    return areas


@compiled
def _distances(
    wanted: Ints, tiles: Ints, starts: Ints, cells: Ints, areas: Ints, members: Ints, member_starts: Ints, least: float
) -> Floats:
    """For each `wanted` context, the distance between the two sides' batches, or NaN if one is empty."""
    distances, most_shared = np.full(len(wanted), np.nan), np.empty(len(areas), np.int32)
    histograms = np.zeros(2 * (STEPS + 1), np.int32)
    for place, own in enumerate(wanted):
        # An IoU is at most the smaller area over the larger, and at most what the coarse cells could share.
        first, last = np.searchsorted(areas, areas[own] * least), np.searchsorted(areas, areas[own] / least, "right")
        bounds = most_shared[: last - first]
        bounds[:] = 0
        for cell in cells:
            area, others = cell[own], cell[first:last]
            for other in range(last - first):
                bounds[other] += min(area, others[other])
        histograms[:] = 0
        for other in range(first, last):
            both = areas[own] + areas[other]
            if bounds[other - first] > least * (both - bounds[other - first]):
                shared = _shared(tiles, starts, own, other)
                if shared / (both - shared) > least:
                    for member in range(member_starts[other], member_starts[other + 1]):
                        histograms[members[member]] += 1
        distances[place] = _distance(histograms[: STEPS + 1], histograms[STEPS + 1 :])
    return distances


@inlined
def _shared(tiles: Ints, starts: Ints, own: int, other: int) -> int:
    shared = 0
    for a in range(starts[own], starts[own + 1]):
        for b in range(starts[other], starts[other + 1]):
            width = min(tiles[a, 2], tiles[b, 2]) - max(tiles[a, 0], tiles[b, 0])
            height = min(tiles[a, 3], tiles[b, 3]) - max(tiles[a, 1], tiles[b, 1])
            shared += max(width, 0) * max(height, 0) * (tiles[a, CLASS] == tiles[b, CLASS])
    return shared


@compiled
def _distance(real: Ints, sim: Ints) -> float:
    real_count, sim_count = real.sum(), sim.sum()
    if not (real_count and sim_count):
        return np.nan
    gap = total = 0
    for step in range(STEPS):
        gap += real[step] * sim_count - sim[step] * real_count
        total += abs(gap)
    return float(total / (real_count * sim_count * STEPS))
