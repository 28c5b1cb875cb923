"""A torch Dataset of pictures and bundles."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from ros2_ipd.arrays import Pixels
from ros2_ipd.datasets.depth_frames import read_depth_frames
from ros2_ipd.depth.bundle import DepthBundle
from ros2_ipd.depth.compact import CompactDepth
from ros2_ipd.depth.layers import layers_of

Target = Literal["compact", "dense", "layers", "mean", "centre"]
Item = tuple[Tensor, Tensor | CompactDepth]


class BundleDataset(Dataset[Item]):
    """Items are a (3, H, W) image from 0 to 1, red first, and its depth. Batch them with `collate`.

    `source` is what `ipd render` wrote, or a bag of the bundled_depth node. `target` is the bundle,
    compact or dense (H, W, S); its "layers" (3, H, W); or one depth a pixel: anti-aliased ("mean") or aliased
    ("centre"). `crop` is a height and a width, placed at random.
    """

    def __init__(
        self,
        source: str | Path,
        target: Target = "compact",
        crop: tuple[int, int] | None = None,
        flip: bool = False,
        aliased: bool = False,
    ) -> None:
        self.frames = read_depth_frames(Path(source), aliased)
        self.target, self.crop, self.flip = target, crop, flip

    def __len__(self) -> int:
        return len(self.frames)

    def __getitem__(self, index: int) -> Item:
        item, _ = self.draw(index, np.random.default_rng(int(torch.randint(2**62, ()))))
        return item

    def draw(self, index: int, rng: np.random.Generator, shares: Sequence[float] = (1, 1)) -> tuple[Item, int]:
        """An item whose crop and flip come from `rng`, and its top row. `shares` shrink the crop's sides."""
        (image, bundle), top = self.frames[index], 0
        if self.crop:
            height, width = np.ceil(np.minimum(self.crop, bundle.shape) * shares).astype(int).tolist()
            top, left = rng.integers(0, np.subtract(bundle.shape, (height, width)) + 1).tolist()
            image, bundle = image[top : top + height, left : left + width], bundle.cropped(top, left, height, width)
        if self.flip and rng.random() < 0.5:
            image, bundle = image[:, ::-1], bundle.mirrored()
        return (image_tensor(image), self._target_of(bundle)), top

    def _target_of(self, bundle: DepthBundle) -> Tensor | CompactDepth:
        if self.target == "compact":
            return CompactDepth.from_bundle(bundle)
        if self.target == "layers":
            return torch.from_numpy(np.stack(layers_of(bundle)))
        return torch.from_numpy(getattr(bundle, self.target)())


def collate(items: Sequence[Item]) -> Item:
    """A DataLoader's `collate_fn`."""
    images, depths = zip(*items, strict=True)
    if isinstance(depths[0], CompactDepth):
        return torch.stack(images), CompactDepth.join(depths)
    return torch.stack(images), torch.stack(depths)


def image_tensor(image: Pixels) -> Tensor:
    """A decoded picture as a network takes it."""
    colour = cv2.cvtColor(np.ascontiguousarray(image), cv2.COLOR_GRAY2RGB if image.ndim == 2 else cv2.COLOR_BGR2RGB)
    return torch.from_numpy(colour).permute(2, 0, 1) / 255
