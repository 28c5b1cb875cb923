"""A ResNet-18 encoder and a decoder with skips, in the manner of Monodepth2 (Godard et al., 2019)."""

import os

import torch
from torch import Tensor, nn
from torch.nn import functional

from ros2_ipd.errors import IpdError
from ros2_ipd.training.depth_network import OUTPUTS, DepthNetwork, Design, Residual, normalised

ENCODED, DECODED = (64, 64, 128, 256, 512), (16, 32, 64, 128, 256)  # channels, from the finest level
IMAGENET = "timm/resnet18.a1_in1k"


class Encoder(nn.Module):
    """Its parameters have the usual names, so that ImageNet weights fit."""

    def __init__(self) -> None:
        super().__init__()
        self.conv1, self.bn1 = nn.Conv2d(3, 64, 7, 2, 3, bias=False), nn.BatchNorm2d(64)
        for level in range(1, 5):
            before, after = ENCODED[level - 1 : level + 1]
            self.add_module(f"layer{level}", nn.Sequential(Residual(before, after), Residual(after, after)))

    def forward(self, image: Tensor) -> list[Tensor]:
        levels = [torch.relu(self.bn1(self.conv1(normalised(image))))]
        for level in range(1, 5):
            x = functional.max_pool2d(levels[0], 3, 2, 1) if level == 1 else levels[-1]
            levels.append(self.get_submodule(f"layer{level}")(x))
        return levels


class Monodepth2(DepthNetwork):
    """The network of Buck et al., and of release 0.1.0. It makes no use of the rows' slopes."""

    name = "monodepth2"
    learning_rate = 1e-3

    def __init__(self, design: Design) -> None:
        super().__init__(design)
        self.encoder = Encoder()
        self.reduce = nn.ModuleList(map(_convolution, (*DECODED[1:], ENCODED[-1]), DECODED))
        self.blend = nn.ModuleList(
            _convolution(own + skip, own) for own, skip in zip(DECODED, (0, *ENCODED), strict=False)
        )
        self.head = _convolution(DECODED[0], OUTPUTS[design.head])

    def raw(self, image: Tensor, slopes: Tensor) -> Tensor:
        *skips, x = self.encoder(image)
        for level in reversed(range(len(DECODED))):
            finer = skips[level - 1] if level else image
            x = functional.interpolate(functional.elu(self.reduce[level](x)), finer.shape[2:])
            x = functional.elu(self.blend[level](torch.cat([x, finer], dim=1) if level else x))
        with torch.autocast(image.device.type, enabled=False):
            raw: Tensor = self.head(x.float())
        return raw

    def start_from_imagenet(self) -> None:
        """The one download in this package, and only when asked for."""
        os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
        try:
            from huggingface_hub import hf_hub_download
            from safetensors.torch import load_file

            weights = load_file(hf_hub_download(IMAGENET, "model.safetensors"))
        except ImportError:
            raise IpdError("--imagenet needs: pip install huggingface_hub safetensors") from None
        except Exception as error:  # the hub's client has errors of its own, and those of its HTTP library
            raise IpdError(f"Cannot fetch {IMAGENET} from huggingface.co: {error}") from None
        self.encoder.load_state_dict(weights, strict=False)


def _convolution(before: int, after: int) -> nn.Conv2d:
    return nn.Conv2d(before, after, 3, padding=1, padding_mode="replicate")
