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
COARSE, FINE = 4, 16  # cells along each side of the two grids that rule most pairs of contexts out
CLASS = 4  # the column of a tile that follows its corners
SHARES = 8  # of the work, for each core


def contextualized_difference(real: RockSet, sim: RockSet, parameters: CpdParameters) -> tuple[float | None, int]:
    """The mean over the real rocks that have a simulated batch, and how many those are."""
    tiles, starts, context = _distinct_contexts(real, sim, parameters)
    steps = np.rint(np.append(real.rocks.score, sim.rocks.score) * STEPS).astype(np.int64)
    steps[len(real) :] += STEPS + 1  # a place in the two sides' histograms, laid end to end
    members, member_starts = steps[np.argsort(context)], np.append(0, np.bincount(context).cumsum())
    coarse, fine = (_on_a_grid(tiles, starts, cells) for cells in (COARSE, FINE))
    wanted, rocks = np.unique(context[: len(real)], return_counts=True)
    arrays = (
        tiles,
        starts,
        np.ascontiguousarray(coarse.T),
        fine,
        fine.sum(axis=1, dtype=np.int32),
        members,
        member_starts,
    )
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


def _on_a_grid(tiles: Ints, starts: Ints, cells: int) -> Ints:
    """(contexts, cells): how much is painted in each. The grid is finest where the tiles' edges are."""
    reaches = np.abs(tiles[:, :CLASS]).ravel() if len(tiles) else np.ones(1)
    outwards = np.quantile(reaches, np.linspace(0, 1, cells // 2 + 1)[1:]).astype(np.int64)
    areas = _cell_areas(tiles, starts, np.concatenate([-outwards[::-1], [0], outwards]))
    return areas.astype(np.int16) if areas.sum(axis=1).max(initial=0) < 2**15 else areas


@compiled
def _cell_areas(tiles: Ints, starts: Ints, edges: Ints) -> Ints:
    cells = len(edges) - 1
    areas = np.zeros((len(starts) - 1, cells * cells), np.int32)
    for context in range(len(starts) - 1):
        for x0, y0, x1, y1, _ in tiles[starts[context] : starts[context + 1]]:
            for row in range(cells):
                for column in range(cells):
                    width = min(x1, edges[column + 1]) - max(x0, edges[column])
                    height = min(y1, edges[row + 1]) - max(y0, edges[row])
                    areas[context, row * cells + column] += max(width, 0) * max(height, 0)
    return areas


@compiled
def _distances(
    wanted: Ints,
    tiles: Ints,
    starts: Ints,
    coarse: Ints,
    fine: Ints,
    areas: Ints,
    members: Ints,
    member_starts: Ints,
    least: float,
) -> Floats:
    """For each `wanted` context, the distance between the two sides' batches, or NaN if one is empty."""
    distances, histograms = np.full(len(wanted), np.nan), np.zeros(2 * (STEPS + 1), np.int32)
    most_shared, hopeful = np.empty(len(areas), coarse.dtype), np.empty(len(areas) + 1, np.uint32)
    share = least / (1 + least) * (1 - 1e-9)  # of the two areas' sum, that an IoU of `least` takes
    for place, own in enumerate(wanted):
        # An IoU is at most the smaller area over the larger, and at most what a grid's cells could share.
        area = areas[own]
        first, last = np.searchsorted(areas, area * least), np.searchsorted(areas, area / least, "right")
        bounds, their_areas, count = most_shared[: last - first], areas[first:last], 0
        bounds[:] = 0
        for cell in range(len(coarse)):
            _add_lesser(bounds, coarse[cell, own], coarse[cell, first:last])
        for other in range(last - first):
            hopeful[count] = first + other
            count += bounds[other] > share * (area + their_areas[other])
        candidates, count = hopeful[:count], 0
        for other in candidates:
            hopeful[count] = other
            count += _most_shared(fine, own, other) > share * (area + areas[other])
        histograms[:] = 0
        for other in hopeful[:count]:
            if _are_alike(tiles, starts, own, other, area + areas[other], least):
                for member in range(member_starts[other], member_starts[other + 1]):
                    histograms[members[member]] += 1
        distances[place] = _distance(histograms[: STEPS + 1], histograms[STEPS + 1 :])
    return distances


@compiled
def _add_lesser(sums: Ints, ours: int, theirs: Ints) -> None:
    for other in range(len(sums)):
        sums[other] += ours if ours < theirs[other] else theirs[other]


@inlined
def _most_shared(cells: Ints, own: int, other: int) -> int:
    shared, ours, theirs = np.int32(0), cells[own], cells[other]
    for cell in range(FINE * FINE):
        shared = np.int32(shared + min(ours[cell], theirs[cell]))
    return int(shared)


@inlined
def _are_alike(tiles: Ints, starts: Ints, own: int, other: int, both_areas: int, least: float) -> bool:
    """The rocks' own boxes come first, and often settle it."""
    shared, theirs = 0, tiles[starts[other] : starts[other + 1]]
    for row in range(starts[own], starts[own + 1]):
        x0, y0, x1, y1, kind = tiles[row, 0], tiles[row, 1], tiles[row, 2], tiles[row, 3], tiles[row, CLASS]
        for k in range(len(theirs)):
            width, height = min(x1, theirs[k, 2]) - max(x0, theirs[k, 0]), min(y1, theirs[k, 3]) - max(y0, theirs[k, 1])
            shared += max(width, 0) * max(height, 0) * (kind == theirs[k, CLASS])
        if shared > least * (both_areas - shared) + 1e-6:
            return True
    return False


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
