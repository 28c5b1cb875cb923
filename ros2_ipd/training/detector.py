"""Train a YOLOv5n. Ultralytics gives the network and the loss; its own trainer is
float32 on a CPU and half as fast."""

from collections.abc import Sequence
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import torch

from ros2_ipd.detect.checkpoint import open_network
from ros2_ipd.errors import IpdError
from ros2_ipd.fingerprint import file_fingerprint, fingerprint
from ros2_ipd.telemetry import stay_offline
from ros2_ipd.training.checkpoint import Recipe, save_whole
from ros2_ipd.training.crops import Example, random_batch
from ros2_ipd.training.loop import History, best_device, mixed_precision, optimise

BATCH = 16
CROP = 256  # pixels
LEARNING_RATE, FINE_TUNING_RATE = 3e-3, 1.5e-3
LOSS_GAINS = {"box": 7.5, "cls": 0.7, "dfl": 1.5}  # under ultralytics' names
FITTING_SHARE = 0.9  # of a start's tensors; its head may be for another number of classes
MISS_COST = 2.0  # against a false detection's; a rock that both sides miss tells IPD nothing


def train_detector(
    examples: Sequence[Example],
    names: Sequence[str],
    image_size: int,
    steps: int,
    out: Path,
    start_from: Path | None = None,
) -> History:
    """Write `out`/detector.pt, which stock ultralytics loads too."""
    stay_offline()
    from ultralytics.nn.tasks import DetectionModel
    from ultralytics.utils.loss import v8DetectionLoss

    torch.manual_seed(0)
    device = best_device()
    network = DetectionModel("yolov5n.yaml", nc=len(names), verbose=False)
    if start_from:
        _load_start(network, start_from)
    network.to(device, memory_format=torch.channels_last)
    network.args = SimpleNamespace(**LOSS_GAINS)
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

    recipe = Recipe(
        f"{len(examples)} images of {', '.join(names)} at {image_size} px for {steps} steps",
        fingerprints={
            "images": fingerprint(_image_fingerprint(example) for example in examples),
            "labels": fingerprint(example.boxes.tobytes() for example in examples),
            "--start-from weights": file_fingerprint(start_from) if start_from else None,
        },
    )
    learning_rate = FINE_TUNING_RATE if start_from else LEARNING_RATE
    history = optimise(network, loss_at, steps, learning_rate, out / "checkpoint.pt", recipe)
    network.names, network.args = dict(enumerate(names)), {}
    network.zero_grad()
    network.to("cpu", torch.float16, memory_format=torch.contiguous_format)
    save_whole(out / "detector.pt", {"model": network, "train_args": {"imgsz": image_size, "task": "detect"}})
    return history


def _load_start(network: torch.nn.Module, path: Path) -> None:
    start, _ = open_network(path)
    own, given = network.state_dict(), start.state_dict()
    fitting = {name: value for name, value in given.items() if name in own and value.shape == own[name].shape}
    if len(fitting) < FITTING_SHARE * len(own):
        raise IpdError(f"{path} is no YOLOv5n of the ultralytics package, so training cannot start from it.")
    network.load_state_dict(fitting, strict=False)


def _image_fingerprint(example: Example) -> str:
    return fingerprint([str(example.image.shape), example.image.tobytes()])
