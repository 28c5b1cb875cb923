"""Fragments: the samples of one pixel that show one flat face or one smooth mesh, and so shade as one."""

from ros2_ipd.arrays import Ints
from ros2_ipd.compiled import inlined

FACE, ROW, COLUMN, PIXEL, WEIGHT = range(5)
"""A fragment's face, the sample that is shaded, the pixel's column, and how many samples it stands for."""


@inlined
def find_fragments(face: Ints, patch: Ints, factor: int, v: int, fragments: Ints) -> int:
    """List each patch that each pixel of row `v` shows, at the centre sample if it is there. Returns how many."""
    count = 0
    for u in range(face.shape[1] // factor):
        first = k = count
        y, x = v * factor + factor // 2, u * factor + factor // 2
        if face[y, x] >= 0:
            count = _begin(fragments, count, face[y, x], y, x, u)
        for y in range(v * factor, (v + 1) * factor):
            for x in range(u * factor, (u + 1) * factor):
                if face[y, x] < 0:
                    continue
                if k == count or face[y, x] != fragments[k, FACE]:
                    k = first
                    while k < count and patch[fragments[k, FACE]] != patch[face[y, x]]:
                        k += 1
                    if k == count:
                        count = _begin(fragments, count, face[y, x], y, x, u)
                fragments[k, WEIGHT] += 1
    return count


@inlined
def _begin(fragments: Ints, k: int, face: int, y: int, x: int, u: int) -> int:
    fragments[k, FACE], fragments[k, ROW], fragments[k, COLUMN], fragments[k, PIXEL] = face, y, x, u
    fragments[k, WEIGHT] = 0
    return k + 1
