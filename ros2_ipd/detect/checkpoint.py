"""Open .pt files of the ultralytics package and of the older ultralytics/yolov5 repository.

Loading runs no code from the file: only layer classes and plain data are allowed in it.
"""

import shutil
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from ros2_ipd.detect.network import DEFAULT_IMAGE_SIZE, Facts
from ros2_ipd.errors import IpdError
from ros2_ipd.telemetry import stay_offline


class Checkpoint(NamedTuple):
    """A float32 network from (N, channels, H, W) in 0 to 1 to its head's outputs, for any H and W."""

    network: torch.nn.Module
    facts: Facts


class ClassicHead(torch.nn.Module):
    """The anchor-based head of classic YOLOv5. The file gives it its attributes."""

    m: torch.nn.ModuleList
    anchors: torch.Tensor
    stride: torch.Tensor
    nc: int
    na: int

    def forward(self, levels: list[torch.Tensor]) -> torch.Tensor:
        """(N, boxes, 5 + classes): centre, size, objectness and class scores."""
        rows, columns = [], self.nc + 5
        for level, convolve, anchors, stride in zip(levels, self.m, self.anchors, self.stride.tolist(), strict=True):
            count, _, height, width = level.shape
            out = convolve(level).reshape(count, self.na, columns, height, width).permute(0, 1, 3, 4, 2).sigmoid()
            ones = torch.ones_like(level[0, 0])
            cells = torch.stack([ones.cumsum(1), ones.cumsum(0)], dim=-1) - 1
            centre = (out[..., :2] * 2 - 0.5 + cells) * stride
            size = (out[..., 2:4] * 2) ** 2 * anchors.reshape(-1, 1, 1, 2) * stride
            rows.append(torch.cat([centre, size, out[..., 4:]], dim=-1).reshape(count, -1, columns))
        return torch.cat(rows, dim=1)


class ScoresAndLevels(torch.nn.Module):
    """An anchor-free head without its box branch, for which it hands on its inputs."""

    def __init__(self, head: Any) -> None:
        super().__init__()
        self.classify, self.f, self.i = head.cv3, head.f, head.i  # f and i say where it stands in the network

    def forward(self, levels: list[torch.Tensor]) -> tuple[torch.Tensor, ...]:
        scores = [branch(level).flatten(2) for branch, level in zip(self.classify, levels, strict=True)]
        return torch.cat(scores, dim=2).sigmoid(), *(level.permute(0, 2, 3, 1) for level in levels)


def open_network(path: Path) -> tuple[Any, int]:
    """The network as it was saved, and the image size that it was trained for."""
    if not hasattr(torch.serialization, "get_unsafe_globals_in_checkpoint"):
        raise IpdError(f"Opening {path} safely needs torch 2.6 or later. Upgrade it, or use an ONNX export.")
    stay_offline()
    from ultralytics.nn import modules, tasks

    classic: list[Any] = [(ClassicHead, "models.yolo.Detect")]
    classic += [(tasks.DetectionModel, f"models.yolo.{name}") for name in ("Model", "DetectionModel")]
    layers = ("Conv", "DWConv", "Focus", "Bottleneck", "BottleneckCSP", "C3", "SPP", "SPPF", "Concat")
    classic += [(getattr(modules, name), f"models.common.{name}") for name in layers]
    classic += [(np.empty(0).__reduce__()[0], f"numpy.{core}.multiarray._reconstruct") for core in ("core", "_core")]
    classic += [np.ndarray, *(type(np.dtype(kind)) for kind in ("f4", "f8", "i8"))]
    torch.serialization.add_safe_globals(classic)
    # Under its own name, ultralytics would take yolov5n.pt to mean yolov5nu.pt.
    with tempfile.TemporaryDirectory() as folder:
        copy = shutil.copy(path, Path(folder, "model.pt"))
        try:
            saved, _ = tasks.torch_safe_load(str(copy), safe_only=True)
            network = (saved.get("ema") or saved["model"]).float().eval().requires_grad_(False)
            head = network.model[-1]
        except Exception:  # torch, pickle and ultralytics each fail in their own ways
            raise IpdError(
                f"{path} is not a YOLO checkpoint: it is damaged, or holds more than layers and weights. "
                "If it is one, export it to ONNX."
            ) from None
    if not isinstance(head, modules.Detect | modules.RTDETRDecoder | ClassicHead) or isinstance(head, modules.OBB):
        raise IpdError(f"{path} gives no upright boxes: it ends in {type(head).__name__}.")
    training_options = saved.get("train_args") or saved.get("opt") or {}
    return network, int(np.max(training_options.get("imgsz") or DEFAULT_IMAGE_SIZE))


def load_checkpoint(path: Path) -> Checkpoint:
    """The network, made ready for inference. Raise IpdError for anything but a detection model."""
    network, image_size = open_network(path)
    for layer in network.modules():
        if isinstance(layer, torch.nn.Upsample):
            layer.recompute_scale_factor = None  # absent from files that torch 1.10 wrote
    head = network.model[-1]
    head.export, head.dynamic, head.format = True, True, "torch"
    if hasattr(head, "end2end"):
        head.end2end = False  # as ultralytics runs it, unless the file has no other head
    facts = {
        "names": network.names,
        "imgsz": image_size,
        "stride": network.stride.max(),
        "channels": network.yaml.get("channels", 3),
        "task": "segment" if hasattr(head, "proto") else "pose" if hasattr(head, "kpt_shape") else "detect",
        "head": type(head).__name__,
        "end2end": getattr(head, "end2end", False),
    }
    if facts["channels"] not in (1, 3):
        raise IpdError(f"{path} takes {facts['channels']} channels, and pictures have one or three.")
    return Checkpoint(network.fuse(verbose=False), Facts.of(facts))


def detach_box_branch(network: Any) -> dict[str, Any]:
    """Take out the usual anchor-free head's box branch, and return its weights for `BoxBranch`.

    Any other head stays whole, and gives none.
    """
    head = network.model[-1]
    if type(head).__name__ != "Detect" or head.end2end or head.reg_max == 1:
        return {}
    weights = {"strides": head.stride.numpy()}
    for level, (first, second, last) in enumerate(head.cv2):
        if not all(isinstance(block.act, torch.nn.SiLU) for block in (first, second)):
            return {}
        for layer, convolution in enumerate((first.conv, second.conv, last)):
            weights[f"kernel_{level}_{layer}"] = convolution.weight.detach().permute(2, 3, 1, 0).flatten(0, 2).numpy()
            weights[f"bias_{level}_{layer}"] = convolution.bias.detach().numpy()
    network.model[-1] = ScoresAndLevels(head)
    return weights
