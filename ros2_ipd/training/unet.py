"""A small U-Net for depth, which works down to single pixels and knows each one's row."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from ros2_ipd.training.depth_network import OUTPUTS, DepthNetwork, Design, Residual, normalised

CHANNELS = (16, 32, 64, 96, 128, 192)  # from the finest level
ROW_GAIN = 4  # brings a row's slope to about the range of the colours
OFFSET_GAIN = 0.1  # slows the learning of the offset, which moves every pixel at once


class UNet(DepthNetwork):
    """Over ground, a pixel's row says more of its depth than anything else, and a crop would hide it."""

    name = "unet"
    learning_rate = 8e-3
    crop_shares = (0.5, 0.75, 1.0)
    normalising_share = 0.6

    def __init__(self, design: Design) -> None:
        super().__init__(design)
        self.down = nn.ModuleList([_block(4, CHANNELS[0]), _block(CHANNELS[0], CHANNELS[1], stride=2)])
        for finer, own in pairwise(CHANNELS[1:]):
            self.down.append(nn.Sequential(_block(finer, own, stride=2), Residual(own, own)))
        self.overview = nn.Conv2d(CHANNELS[-1], CHANNELS[-1], 1)
        self.reduce = nn.ModuleList(nn.Conv2d(coarser, own, 1, bias=False) for own, coarser in pairwise(CHANNELS))
        self.blend = nn.ModuleList(_block(own, own) for own in CHANNELS[:-1])
        self.head = nn.Conv2d(CHANNELS[0], OUTPUTS[design.head], 1)
        # The whole picture's scale reaches the output directly, and leaves the decoder to draw the shapes.
        self.offset = nn.Conv2d(CHANNELS[-1], OUTPUTS[design.head], 1, bias=False)
        nn.init.zeros_(self.offset.weight)

    def raw(self, image: Tensor, slopes: Tensor) -> Tensor:
        rows = ROW_GAIN * slopes[:, None, :, None].expand_as(image[:, :1])
        x = torch.cat([normalised(image), rows], dim=1).contiguous(memory_format=torch.channels_last)
        levels = [x := stage(x) for stage in self.down]
        x = x + self.overview(x.mean(dim=(2, 3), keepdim=True))
        whole = x.float().mean(dim=(2, 3), keepdim=True)
        for level in reversed(range(len(self.blend))):
            x = functional.interpolate(self.reduce[level](x), levels[level].shape[2:], mode="bilinear")
            x = self.blend[level](x + levels[level])
        with torch.autocast(image.device.type, enabled=False):
            raw: Tensor = self.head(x.float()) + OFFSET_GAIN * self.offset(whole)
        return raw


def _block(before: int, after: int, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(before, after, 3, stride, padding=1, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(after), nn.ReLU(inplace=True))
