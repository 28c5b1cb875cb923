"""Bundles as torch tensors, without expanding them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ros2_ipd.depth.bundle import DepthBundle

DENSE_ENOUGH = 0.002  # with no wider gap between samples, any depth in their range is within 0.1 % of one


class CompactDepth(NamedTuple):
    """A batch of bundles: a range of depths for most pixels, and every sample for the others."""

    nearest: Tensor
    farthest: Tensor
    """(N, H, W) each."""
    pixels: Tensor
    """(E,): the pixels whose samples are listed, as flat indices."""
    samples: Tensor
    """(E, S)"""

    @classmethod
    def from_bundle(cls, bundle: DepthBundle) -> CompactDepth:
        """A batch of one."""
        nearest, farthest = bundle.nearest(), bundle.farthest()
        listed = bundle.kept | (farthest > nearest * (1 + DENSE_ENOUGH * (bundle.factor - 1)))
        return cls(
            nearest=torch.from_numpy(nearest[None]),
            farthest=torch.from_numpy(farthest[None]),
            pixels=torch.from_numpy(np.flatnonzero(listed)),
            samples=torch.from_numpy(bundle.samples(listed)),
        )

    @classmethod
    def join(cls, batches: Sequence[CompactDepth]) -> CompactDepth:
        """One batch from several of one image size."""
        starts = np.cumsum([0, *(batch.nearest.numel() for batch in batches)]).tolist()
        shifted = [batch._replace(pixels=batch.pixels + start) for batch, start in zip(batches, starts, strict=False)]
        return cls(*map(torch.cat, zip(*shifted, strict=True)))

    def to(self, device: torch.device | str) -> CompactDepth:
        return CompactDepth(*(part.to(device) for part in self))
