"""Make a checkpoint with the classic YOLOv5 code, its ONNX export, and its own detections on an image.

A process of its own, since that code is imported under the names of the ultralytics/yolov5 repository.
"""

import importlib.util
import sys
import types
from pathlib import Path
from unittest.mock import MagicMock

import cv2
import numpy as np
import torch
import torchvision  # noqa: F401 (it must not see the stand-ins below)
from packaging.version import Version

out, image = Path(sys.argv[1]), cv2.imread(sys.argv[2])
home = Path(importlib.util.find_spec("yolov5").origin).parent
sys.modules["yolov5"] = package = types.ModuleType("yolov5")  # its __init__ would import a hub client
package.__path__ = [str(home)]
for unused in (
    "pandas",
    "seaborn",
    "pkg_resources",
    "yolov5.utils.plots",
    "yolov5.utils.dataloaders",
    "yolov5.utils.downloads",
):
    sys.modules[unused] = MagicMock()
sys.modules["pkg_resources"].parse_version = Version
sys.path.insert(0, str(home))
yolo, general = importlib.import_module("models.yolo"), importlib.import_module("yolov5.utils.general")

torch.manual_seed(0)
model = yolo.DetectionModel(str(home / "models/yolov5n.yaml"), nc=2)
model.names = {0: "rock", 1: "shadow"}
for layer in model.modules():
    if type(layer).__module__ == "yolov5.models.common":
        sys.modules["models.common"] = sys.modules["yolov5.models.common"]
        type(layer).__module__ = "models.common"
    if isinstance(layer, torch.nn.BatchNorm2d):
        layer.momentum = 1
pixels = torch.from_numpy(image[..., ::-1].copy()).permute(2, 0, 1)[None] / 255
with torch.no_grad():
    for convolution in model.model[-1].m:  # untrained, it would find nothing
        convolution.bias.view(3, 7)[:, 4:] = torch.tensor([-1.2, 0.0, 0.0])
        convolution.weight *= 2
    model(pixels)
    saved = {
        "model": model.eval().half(),
        "ema": None,
        "best_fitness": np.array([0.5]),
        "opt": {"imgsz": image.shape[1]},
    }
    torch.save(saved, out / "yolov5n.pt")
    np.save(out / "boxes.npy", general.non_max_suppression(model.float()(pixels), 0.25, 0.45, max_det=5000)[0].numpy())
    model.model[-1].export = True
    torch.onnx.export(model, (pixels,), out / "classic.onnx", dynamo=False)
