"""A ResNet-18 encoder and a decoder with skips, in the manner of Monodepth2 (Godard et al., 2019)."""

from __future__ import annotations

import math
import warnings
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from ros2_ipd.errors import IpdError
from ros2_ipd.files import replacing
from ros2_ipd.training.checkpoint import save_whole

FORMAT = 1
ENCODED, DECODED = (64, 64, 128, 256, 512), (16, 32, 64, 128, 256)  # channels, from the finest level
IMAGE_MEAN, IMAGE_SIGMA = 0.45, 0.225  # about ImageNet's, in every channel


class _Residual(nn.Module):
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


class Encoder(nn.Module):
    """Its parameters have the usual names, so that ImageNet weights fit."""

    def __init__(self) -> None:
        super().__init__()
        self.conv1, self.bn1 = nn.Conv2d(3, 64, 7, 2, 3, bias=False), nn.BatchNorm2d(64)
        for level in range(1, 5):
            before, after = ENCODED[level - 1 : level + 1]
            self.add_module(f"layer{level}", nn.Sequential(_Residual(before, after), _Residual(after, after)))

    def forward(self, image: Tensor) -> list[Tensor]:
        levels = [torch.relu(self.bn1(self.conv1((image - IMAGE_MEAN) / IMAGE_SIGMA)))]
        for level in range(1, 5):
            x = functional.max_pool2d(levels[0], 3, 2, 1) if level == 1 else levels[-1]
            levels.append(self.get_submodule(f"layer{level}")(x))
        return levels


class DepthNetwork(nn.Module):
    """(N, 3, H, W) images from 0 to 1, red first, to (N, H, W) metres between `near` and `far`.

    With `two_layers` it gives each pixel two depths and a coverage, and picks the depth that covers more.
    """

    def __init__(self, near: float, far: float, two_layers: bool = False) -> None:
        super().__init__()
        self.near, self.far, self.two_layers = near, far, two_layers
        self.encoder = Encoder()
        self.reduce = nn.ModuleList(map(_convolution, (*DECODED[1:], ENCODED[-1]), DECODED))
        self.blend = nn.ModuleList(
            _convolution(own + skip, own) for own, skip in zip(DECODED, (0, *ENCODED), strict=False)
        )
        self.head = _convolution(DECODED[0], 3 if two_layers else 1)

    def outputs(self, image: Tensor) -> tuple[Tensor, ...]:
        """The depth; or the near depth, the far depth and the log odds of the near one."""
        *skips, x = self.encoder(image)
        for level in reversed(range(len(DECODED))):
            finer = skips[level - 1] if level else image
            x = functional.interpolate(functional.elu(self.reduce[level](x)), finer.shape[2:])
            x = functional.elu(self.blend[level](torch.cat([x, finer], dim=1) if level else x))
        with torch.autocast(image.device.type, enabled=False):  # 16 bits would round depths by a percent
            raw = self.head(x.float()).unbind(dim=1)
        depths = [self.near * torch.exp(torch.sigmoid(part) * math.log(self.far / self.near)) for part in raw[:2]]
        return *depths, *raw[2:]

    def forward(self, image: Tensor) -> Tensor:
        outputs = self.outputs(image)
        if not self.two_layers:
            return outputs[0]
        near, far, logit = outputs
        return torch.where(logit > 0, near, far)

    def save(self, path: Path) -> None:
        saved = {"format": FORMAT, "shape": [self.near, self.far, self.two_layers], "weights": self.state_dict()}
        save_whole(path, saved)

    @classmethod
    def load(cls, path: str | Path) -> DepthNetwork:
        """A network that `ipd train depth` saved, on the CPU and ready to predict."""
        try:
            saved = torch.load(path, map_location="cpu", weights_only=True)
            if saved["format"] > FORMAT and "recipe" not in saved:  # a checkpoint has a format of its own
                raise IpdError(
                    f"{path} has format {saved['format']}, and this release reads {FORMAT}. Upgrade ros2_ipd."
                )
            network = cls(*saved["shape"])
            network.load_state_dict(saved["weights"])
        except (OSError, IpdError):
            raise
        except Exception:  # torch and pickle each fail in their own ways
            raise IpdError(f"{path} is not a depth.pt of `ipd train depth`, in format {FORMAT}.") from None
        return network.eval()

    def export_onnx(self, path: Path) -> None:
        """For images of any size."""
        axes = {"image": {0: "batch", 2: "height", 3: "width"}, "depth": {0: "batch", 1: "height", 2: "width"}}
        with replacing(path) as draft, warnings.catch_warnings():
            warnings.simplefilter("ignore")
            example = (torch.zeros(1, 3, 64, 96),)
            torch.onnx.export(
                self, example, draft, input_names=["image"], output_names=["depth"], dynamic_axes=axes, dynamo=False
            )


def _convolution(before: int, after: int) -> nn.Conv2d:
    return nn.Conv2d(before, after, 3, padding=1, padding_mode="replicate")
