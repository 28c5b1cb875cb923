"""What the depth networks share: their range of depths, their kinds of head, and the camera that they know."""

import math
from dataclasses import dataclass
from typing import ClassVar, Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

from ros2_ipd.arrays import Size
from ros2_ipd.camera.pinhole import Camera

Head = Literal["single", "two_layers", "mixture"]
OUTPUTS: dict[Head, int] = {"single": 1, "two_layers": 3, "mixture": 5}
IMAGE_MEAN, IMAGE_SIGMA = 0.45, 0.225  # about ImageNet's, in every channel
LEAST_SPREAD = 0.002  # of a mixture's components; a bundle's depths are no finer
SPREAD_SHIFT = 2  # starts them near 13 %


@dataclass(frozen=True)
class Design:
    """Everything about a network but its body."""

    near: float
    far: float
    """Metres: the ends of its range."""
    head: Head = "single"
    camera: Camera | None = None
    """Of the training pictures. None if they differ in size, and in the files of release 0.1.0."""
    calibrated: bool = False
    """Without, the camera's size is all that is known of it."""
    crop: Size | None = None
    """The largest part of a picture that it was trained on. None if it has seen whole ones alone."""


class DepthNetwork(nn.Module):
    """(N, 3, H, W) images from 0 to 1, red first, to (N, H, W) metres. Their pixels must be the training camera's."""

    name: ClassVar[str]
    learning_rate: ClassVar[float]
    crop_shares: ClassVar[tuple[float, ...]] = (1.0,)
    """Of a crop's side, one for each batch and axis. Several teach it pictures of any extent."""
    normalising_share: ClassVar[float] = 1.0
    """Of the steps. In the rest, batch normalisation stands still, as it does in use."""

    def __init__(self, design: Design) -> None:
        super().__init__()
        self.design = design

    def raw(self, image: Tensor, slopes: Tensor) -> Tensor:
        """(N, outputs, H, W) in float32, since 16 bits would round depths by a percent.

        `slopes` is (N, H): y / z of each row's rays.
        """
        raise NotImplementedError

    def outputs(self, image: Tensor, tops: Tensor) -> tuple[Tensor, ...]:
        """The depth; or the near and the far depth, the log odds of the near one, and a mixture's spreads.

        `tops` is (N,): the training camera's row at which each image starts.
        """
        design, rows = self.design, tops[:, None] + torch.arange(image.shape[2], device=image.device)
        slopes = (rows - design.camera.cy) / design.camera.fy if design.camera else torch.zeros_like(rows)
        raw = self.raw(image, slopes.to(image.dtype)).unbind(dim=1)
        depths = [design.near * torch.exp(torch.sigmoid(part) * math.log(design.far / design.near)) for part in raw[:2]]
        spreads = [LEAST_SPREAD + functional.softplus(part - SPREAD_SHIFT) for part in raw[3:]]
        return *depths, *raw[2:3], *spreads

    def forward(self, image: Tensor, tops: Tensor | None = None) -> Tensor:
        """Without `tops`, the images have the training pictures' middle row in their middle."""
        if tops is None:
            height = self.design.camera.height if self.design.camera else 0
            tops = torch.zeros_like(image[:, 0, 0, 0]) + (height - image.shape[2]) / 2
        outputs = self.outputs(image, tops)
        if self.design.head == "single":
            return outputs[0]
        near, far, logit = outputs[:3]
        return torch.where(logit > 0, near, far)


class Residual(nn.Module):
    """ResNet's basic block. Twice the channels come with half the size."""

    def __init__(self, before: int, after: int) -> None:
        super().__init__()
        stride = after // before
        self.conv1, self.bn1 = nn.Conv2d(before, after, 3, stride, 1, bias=False), nn.BatchNorm2d(after)
        self.conv2, self.bn2 = nn.Conv2d(after, after, 3, 1, 1, bias=False), nn.BatchNorm2d(after)
        shortcut = [nn.Conv2d(before, after, 1, stride, bias=False), nn.BatchNorm2d(after)] if stride > 1 else []
        self.downsample = nn.Sequential(*shortcut)

    def forward(self, x: Tensor) -> Tensor:
        hidden = torch.relu(self.bn1(self.conv1(x)))
        return torch.relu(self.bn2(self.conv2(hidden)) + self.downsample(x))


def normalised(image: Tensor) -> Tensor:
    return (image - IMAGE_MEAN) / IMAGE_SIGMA
