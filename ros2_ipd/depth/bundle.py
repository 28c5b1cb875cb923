"""A depth image with a grid of samples in each pixel."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ros2_ipd.arrays import Array, Floats, Ints
from ros2_ipd.depth import encoding
from ros2_ipd.depth.fold import INVERSE, KEPT, NEAREST, SLOPE_STEP, fold
from ros2_ipd.errors import IpdError
from ros2_ipd.limits import check_grid

SAMPLES_AT_ONCE = 2**17
MILLIMETRES_PER_METRE = 1000.0
ONE_CODE = np.uint16(1)
EVEN_RANGE = 0.01  # where inverse depth strays less than this share from the middle's, the mean is within 3e-5 of it


@dataclass(frozen=True, eq=False)
class DepthBundle:
    """Depths are float32 metres along the optical axis, +inf for no hit, and within 0.1 % of the true ones.

    It is held as it is stored: `planes` and `kept_samples` are as `fold` makes them.
    """

    factor: int
    planes: Ints
    kept_samples: Ints

    @classmethod
    def from_bands(cls, bands: Sequence[tuple[Ints, Ints]], factor: int) -> DepthBundle:
        """Join folded rows, from the top down."""
        return cls(factor, np.concatenate([band[0] for band in bands]), np.concatenate([band[1] for band in bands]))

    @classmethod
    def from_supersampled(
        cls, depth: ArrayLike, factor: int = 10, along_rays: Sequence[float] | None = None
    ) -> DepthBundle:
        """Fold an (H * factor, W * factor) depth image: floats in metres, or uint16 in millimetres.

        0, negative values, NaN, infinity and 65535 mm mean no return. If it holds the distance along each ray,
        give its own fx, fy, cx and cy as `along_rays`.
        """
        grid = np.asarray(depth)
        check_grid(1, 1, factor)
        if grid.ndim != 2 or grid.shape[0] % factor or grid.shape[1] % factor:
            raise IpdError(
                f"A depth image of shape {grid.shape} does not divide into pixels of {factor}x{factor} samples."
            )
        if grid.dtype.kind != "f" and grid.dtype.newbyteorder("=") != np.uint16:
            raise IpdError(f"Depth must be floats in metres or uint16 in millimetres, not {grid.dtype}.")
        check_grid(grid.shape[1] // factor, grid.shape[0] // factor, factor)
        units_per_metre = 1.0 if grid.dtype.kind == "f" else MILLIMETRES_PER_METRE
        rows = factor * max(1, SAMPLES_AT_ONCE // (grid.shape[1] * factor))
        bands = []
        for top in range(0, len(grid), rows):
            with np.errstate(all="ignore"):
                inverse = np.divide(units_per_metre, grid[top : top + rows], dtype=np.float32, order="C")
            if grid.dtype.kind != "f":
                inverse[grid[top : top + rows] == np.iinfo(np.uint16).max] = 0
            has_code = (inverse >= INVERSE[-1]) & (inverse <= 1 / NEAREST)
            inverse[~has_code] = 0
            if along_rays is not None:
                fx, fy, cx, cy = along_rays
                x, y = (np.arange(grid.shape[1]) - cx) / fx, (np.arange(top, top + len(inverse)) - cy) / fy
                inverse *= np.sqrt(1 + x**2 + y[:, None] ** 2, dtype=np.float32)
            bands.append(fold(inverse, factor))
        return cls.from_bands(bands, factor)

    @classmethod
    def from_bytes(cls, data: bytes) -> DepthBundle:
        """Raise IpdError if `data` is damaged or too large."""
        return cls(*encoding.decode(bytes(data)))

    def to_bytes(self) -> bytes:
        """The format of docs/depth.md."""
        return encoding.encode(self.factor, self.planes, self.kept_samples)

    @property
    def shape(self) -> tuple[int, int]:
        """Height and width."""
        return self.planes.shape[0], self.planes.shape[1]

    @cached_property
    def kept(self) -> Array:
        """(H, W): the pixels that no plane fits, whose samples are all listed."""
        return np.asarray(self.planes[..., 1] == KEPT)

    def cropped(self, top: int, left: int, height: int, width: int) -> DepthBundle:
        """A rectangle of pixels."""
        window, inside = np.s_[top : top + height, left : left + width], np.zeros(self.shape, bool)
        inside[window] = True
        return DepthBundle(self.factor, self.planes[window].copy(), self.kept_samples[inside[self.kept]])

    def mirrored(self) -> DepthBundle:
        """Left for right, down to the samples within each pixel."""
        planes, kept = self.planes[:, ::-1].copy(), self.kept[:, ::-1]
        planes[..., 1] = -planes[..., 1]  # KEPT is its own negative in 16 bits
        sample_rows = self.kept.cumsum().reshape(self.shape) - 1
        order = sample_rows[:, ::-1][kept]
        samples = self.kept_samples[order].reshape(-1, self.factor, self.factor)[:, :, ::-1]
        planes[kept, 0] = samples[:, self.factor // 2, self.factor // 2]
        return DepthBundle(self.factor, planes, samples.reshape(-1, self.factor**2))

    def dense(self) -> Floats:
        """(H, W, factor²), row by row within the pixel."""
        return self.samples(np.ones(self.shape, bool)).reshape(*self.shape, -1)

    def samples(self, pixels: Array) -> Floats:
        """(n, factor²) for the pixels that an (H, W) mask picks."""
        middle, across, down = (part[pixels][:, None] for part in self._planes)
        inverse: Floats = np.empty((len(middle), self.factor, self.factor), np.float32)
        np.add((middle + down * self._offsets)[:, :, None], (across * self._offsets)[:, None], out=inverse)
        inverse = inverse.reshape(len(middle), self.factor**2)
        inverse[self.kept[pixels]] = INVERSE[self.kept_samples[pixels[self.kept]]]
        return _depth(inverse)

    def nearest(self) -> Floats:
        """(H, W): each pixel's least depth."""
        return self._depth_map(self._planes[0] + self._half_range, INVERSE[self._ranks.min(axis=1) + ONE_CODE])

    def farthest(self) -> Floats:
        """(H, W): each pixel's greatest depth, which is +inf if any sample has no hit."""
        return self._depth_map(self._planes[0] - self._half_range, INVERSE[self._ranks.max(axis=1) + ONE_CODE])

    def centre(self) -> Floats:
        """(H, W): aliased depth, the sample in row and column `factor // 2`."""
        middle, across, down = self._planes
        offset = self._offsets[self.factor // 2]
        return self._depth_map(middle + down * offset + across * offset, middle[self.kept])

    def mean(self) -> Floats:
        """(H, W): anti-aliased depth, the mean of the samples with a hit. At an edge it lies on no surface."""
        depth = _depth(self._planes[0].copy())
        uneven = self.kept | (self._half_range > EVEN_RANGE * self._planes[0])
        samples = self.samples(uneven)
        hits = np.isfinite(samples)
        totals, counts = samples.sum(axis=1, where=hits), hits.sum(axis=1)
        depth[uneven] = np.where(counts > 0, totals / np.maximum(counts, 1), np.inf)
        return depth

    def edge_mask(self, jump: float = 0.01) -> Array:
        """(H, W): pixels that no plane fits and whose depths differ by more than the share `jump`."""
        return np.asarray(self.kept & (self.farthest() > (1 + jump) * self.nearest()))

    @property
    def _ranks(self) -> Ints:
        """The kept samples' codes less one, which wraps "no hit" round to the far end."""
        return self.kept_samples - ONE_CODE

    @cached_property
    def _offsets(self) -> Floats:
        return ((np.arange(self.factor) + 0.5) / self.factor - 0.5).astype(np.float32)

    @cached_property
    def _planes(self) -> tuple[Floats, Floats, Floats]:
        """Inverse depth in the middle of each pixel, and its change over the pixel along x and y."""
        middle, slopes = INVERSE[self.planes[..., 0]], self.planes.view(np.int16)
        step = middle * np.float32(SLOPE_STEP)
        return middle, step * slopes[..., 1], step * slopes[..., 2]

    @cached_property
    def _half_range(self) -> Floats:
        return np.asarray((np.abs(self._planes[1]) + np.abs(self._planes[2])) * self._offsets[-1])

    def _depth_map(self, flat: Floats, kept: Floats) -> Floats:
        flat[self.kept] = kept
        return _depth(flat)


def _depth(inverse: Floats) -> Floats:
    """In place."""
    with np.errstate(divide="ignore"):
        return np.asarray(np.reciprocal(np.abs(inverse, out=inverse), out=inverse))
