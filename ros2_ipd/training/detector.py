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
from ros2_ipd.training.held_out import split_examples
from ros2_ipd.training.loop import History, best_device, mixed_precision, optimise

BATCH = 16
CROP = 256  # pixels
LEARNING_RATE, FINE_TUNING_RATE = 3e-3, 1.5e-3
LOSS_GAINS = {"box": 7.5, "cls": 0.7, "dfl": 1.5}  # under ultralytics' names
PROTOTYPES, PROTOTYPE_CHANNELS, PROTOTYPE_STRIDE = 32, 256, 4  # as in ultralytics' own segmentation models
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
    """Write `out`/detector.pt, which stock ultralytics loads too. It segments if the examples have instances."""
    stay_offline()
    from ultralytics.nn.tasks import DetectionModel, SegmentationModel, yaml_model_load
    from ultralytics.utils.loss import v8DetectionLoss, v8SegmentationLoss

    torch.manual_seed(0)
    device = best_device()
    layers, masks = yaml_model_load("yolov5n.yaml"), examples[0].instances is not None
    if masks:
        layers["head"][-1][2:] = "Segment", ["nc", PROTOTYPES, PROTOTYPE_CHANNELS]
    network = (SegmentationModel if masks else DetectionModel)(layers, nc=len(names), verbose=False)
    if start_from:
        _load_start(network, start_from)
    network.to(device, memory_format=torch.channels_last)
    network.args = SimpleNamespace(**LOSS_GAINS, overlap_mask=True)
    criterion = (v8SegmentationLoss if masks else v8DetectionLoss)(network)
    criterion.bce = torch.nn.BCEWithLogitsLoss(reduction="none", pos_weight=torch.tensor(MISS_COST, device=device))

    training = [examples[row] for row in split_examples(examples)[0]]

    def loss_at(_step: int, rng: np.random.Generator) -> torch.Tensor:
        batch = random_batch(training, BATCH, CROP, rng)
        images, targets, instances = (torch.from_numpy(part).to(device) for part in batch)
        with mixed_precision(device):
            raw = network(images.permute(0, 3, 1, 2) / 255)
        exact = {name: value.float() for name, value in raw.items() if name != "feats"}
        exact["feats"] = [level.detach().float() for level in raw["feats"]]
        truth = {"batch_idx": targets[:, 0], "cls": targets[:, 1], "bboxes": targets[:, 2:]}
        parts, _ = criterion(exact, truth | {"masks": _at_the_prototypes(instances, rng) if masks else None})
        total: torch.Tensor = parts.sum() / BATCH
        return total

    recipe = Recipe(
        f"{len(examples)} images of {', '.join(names)} at {image_size} px for {steps} steps",
        fingerprints={
            "images": fingerprint(_image_fingerprint(example) for example in examples),
            "labels": fingerprint(example.boxes.tobytes() for example in examples),
            "outlines": fingerprint(np.asarray(example.instances).tobytes() for example in examples) if masks else None,
            "--start-from weights": file_fingerprint(start_from) if start_from else None,
        },
    )
    learning_rate = FINE_TUNING_RATE if start_from else LEARNING_RATE
    history = optimise(network, loss_at, steps, learning_rate, out / "checkpoint.pt", recipe)
    network.names, network.args = dict(enumerate(names)), {}
    network.zero_grad()
    network.to("cpu", torch.float16, memory_format=torch.contiguous_format)
    save_whole(
        out / "detector.pt",
        {"model": network, "train_args": {"imgsz": image_size, "task": "segment" if masks else "detect"}},
    )
    return history


def _at_the_prototypes(instances: torch.Tensor, rng: np.random.Generator) -> torch.Tensor:
    """One of the four pixels around each cell's centre, since the same one every time would shift the masks."""
    top, left = PROTOTYPE_STRIDE // 2 - rng.integers(2, size=2)
    return instances[:, top::PROTOTYPE_STRIDE, left::PROTOTYPE_STRIDE]


def _load_start(network: torch.nn.Module, path: Path) -> None:
    start, _ = open_network(path)
    own, given = network.state_dict(), start.state_dict()
    fitting = {name: value for name, value in given.items() if name in own and value.shape == own[name].shape}
    if len(fitting) < FITTING_SHARE * min(len(own), len(given)):
        raise IpdError(f"{path} is no YOLOv5n of the ultralytics package, so training cannot start from it.")
    network.load_state_dict(fitting, strict=False)


def _image_fingerprint(example: Example) -> str:
    return fingerprint([str(example.image.shape), example.image.tobytes()])
