"""What a bundle knows of an edge pixel and no single depth does: both of its surfaces, and which is at its centre."""

from typing import NamedTuple

import numpy as np

from ros2_ipd.arrays import Floats
from ros2_ipd.depth.bundle import DepthBundle

EDGE_JUMP = 0.1  # an edge pixel's samples differ by more than this share


class Layers(NamedTuple):
    """(H, W) metres each, and +inf for none. `np.stack` gives what `layered_loss` takes."""

    centre: Floats
    near: Floats
    """At edge pixels alone."""
    far: Floats
    """Likewise, but not where the edge is against the sky."""


def layers_of(bundle: DepthBundle) -> Layers:
    """An edge pixel's samples are parted at their widest gap, and each part gives its median."""
    edges = bundle.edge_mask(EDGE_JUMP)
    near, far = np.full((2, *bundle.shape), np.inf, np.float32)
    if edges.any():
        samples = np.sort(bundle.samples(edges), axis=1)
        pixels, hits = np.arange(len(samples)), np.isfinite(samples).sum(axis=1)
        has_two = samples[pixels, hits - 1] > (1 + EDGE_JUMP) * samples[:, 0]
        gaps = np.where(np.isfinite(samples[:, 1:]), samples[:, 1:], 0) / samples[:, :-1]
        nearer = np.where(has_two, gaps.argmax(axis=1) + 1, hits)  # how many samples the near layer has
        near[edges] = samples[pixels, (nearer - 1) // 2]
        far[edges] = np.where(has_two, samples[pixels, (nearer + hits - 1) // 2], np.inf)
    return Layers(bundle.centre(), near, far)
