"""Train a YOLOv5n from scratch. Ultralytics gives the network and the loss; its own trainer is
float32 on a CPU and half as fast."""

from collections.abc import Sequence
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import torch

from ros2_ipd.files import replacing
from ros2_ipd.offline import stay_offline
from ros2_ipd.training.crops import Example, random_batch
from ros2_ipd.training.loop import best_device, mixed_precision, optimise

BATCH = 16
CROP = 256


def train_detector(examples: Sequence[Example], names: Sequence[str], image_size: int, steps: int, out: Path) -> Path:
    """Write `out`/detector.pt, which stock ultralytics loads too, and return its path."""
    stay_offline()
    from ultralytics.nn.tasks import DetectionModel
    from ultralytics.utils.loss import v8DetectionLoss

    torch.manual_seed(0)
    device = best_device()
    network = DetectionModel("yolov5n.yaml", nc=len(names), verbose=False)
    network.to(device, memory_format=torch.channels_last)
    network.args = SimpleNamespace(box=7.5, cls=0.7, dfl=1.5)
    criterion = v8DetectionLoss(network)

    def loss_at(_step: int, rng: np.random.Generator) -> torch.Tensor:
        images, targets = (torch.from_numpy(part).to(device) for part in random_batch(examples, BATCH, CROP, rng))
        with mixed_precision(device):
            raw = network(images.permute(0, 3, 1, 2) / 255)
        exact = {
            "boxes": raw["boxes"].float(),
            "scores": raw["scores"].float(),
            "feats": [level.detach().float() for level in raw["feats"]],
        }
        parts, _ = criterion(exact, {"batch_idx": targets[:, 0], "cls": targets[:, 1], "bboxes": targets[:, 2:]})
        total: torch.Tensor = parts.sum() / BATCH
        return total

    recipe = f"{len(examples)} images of {', '.join(names)} at {image_size} px for {steps} steps"
    optimise(network, loss_at, steps, 3e-3, out / "checkpoint.pt", recipe)
    network.names, network.args = dict(enumerate(names)), {}
    network.zero_grad()
    network.to("cpu", torch.float16, memory_format=torch.contiguous_format)
    with replacing(out / "detector.pt") as draft:
        torch.save({"model": network, "train_args": {"imgsz": image_size, "task": "detect"}}, draft)
    return out / "detector.pt"
