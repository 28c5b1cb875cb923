"""Train a YOLOv5n. Ultralytics gives the network and the loss; its own trainer is
float32 on a CPU and half as fast."""

from collections.abc import Sequence
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import torch

from ros2_ipd.detect.checkpoint import open_network
from ros2_ipd.errors import IpdError
from ros2_ipd.telemetry import stay_offline
from ros2_ipd.training.crops import Example, random_batch
from ros2_ipd.training.loop import best_device, mixed_precision, optimise, save_whole

BATCH = 16
CROP = 256
MISS_COST = 2.0  # against a false detection's; a rock that both sides miss tells IPD nothing


def train_detector(
    examples: Sequence[Example],
    names: Sequence[str],
    image_size: int,
    steps: int,
    out: Path,
    start_from: Path | None = None,
) -> Path:
    """Write `out`/detector.pt, which stock ultralytics loads too, and return its path."""
    stay_offline()
    from ultralytics.nn.tasks import DetectionModel
    from ultralytics.utils.loss import v8DetectionLoss

    torch.manual_seed(0)
    device = best_device()
    network = DetectionModel("yolov5n.yaml", nc=len(names), verbose=False)
    if start_from:
        own, given = network.state_dict(), open_network(start_from)[0].state_dict()
        fitting = {name: value for name, value in given.items() if name in own and value.shape == own[name].shape}
        if len(fitting) < 0.9 * len(own):
            raise IpdError(f"{start_from} is no YOLOv5n of the ultralytics package, so training cannot start from it.")
        network.load_state_dict(fitting, strict=False)
    network.to(device, memory_format=torch.channels_last)
    network.args = SimpleNamespace(box=7.5, cls=0.7, dfl=1.5)
    criterion = v8DetectionLoss(network)
    criterion.bce = torch.nn.BCEWithLogitsLoss(reduction="none", pos_weight=torch.tensor(MISS_COST, device=device))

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
    optimise(network, loss_at, steps, 1.5e-3 if start_from else 3e-3, out / "checkpoint.pt", recipe)
    network.names, network.args = dict(enumerate(names)), {}
    network.zero_grad()
    network.to("cpu", torch.float16, memory_format=torch.contiguous_format)
    save_whole(out / "detector.pt", {"model": network, "train_args": {"imgsz": image_size, "task": "detect"}})
    return out / "detector.pt"
