"""Train a depth network on bundles."""

import math
import os
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from ros2_ipd.arrays import Floats, Ints, Pixels
from ros2_ipd.datasets.depth_frames import DepthFrames
from ros2_ipd.depth import losses
from ros2_ipd.depth.bundle import DepthBundle
from ros2_ipd.errors import IpdError
from ros2_ipd.fingerprint import fingerprint
from ros2_ipd.training.checkpoint import Recipe
from ros2_ipd.training.depth_data import BundleDataset, Target, collate, image_tensor
from ros2_ipd.training.depth_network import DepthNetwork
from ros2_ipd.training.loop import History, best_device, mixed_precision, optimise

BATCH = 8
LEARNING_RATE = 1e-3
IMAGENET = "timm/resnet18.a1_in1k"
RANGE_FRAMES = 100  # at most so many are looked at for the range of depths
NEAR_MARGIN, FAR_MARGIN = 0.7, 1.4  # factors on the least and the greatest depth


class Objective(NamedTuple):
    target: Target
    loss: Callable[..., torch.Tensor]


OBJECTIVES = {
    "mean": Objective("mean", losses.log_mse),
    "centre": Objective("centre", losses.log_mse),
    "closest_sample": Objective("compact", losses.closest_sample_loss),
    "nearest_surface": Objective("compact", losses.nearest_surface_loss),
    "two_layer": Objective("compact", losses.two_layer_loss),
}


def train_depth(
    data: BundleDataset,
    frames: Sequence[int],
    objective: str,
    depths: tuple[float, float],
    epochs: int,
    out: Path,
    imagenet: bool = False,
) -> tuple[DepthNetwork, History]:
    """Train on some of `data`, whose target is the objective's. Writes `out`/depth.pt."""
    torch.manual_seed(0)
    device, network = best_device(), DepthNetwork(*depths, two_layers=objective == "two_layer")
    if imagenet:
        network.encoder.load_state_dict(_imagenet_weights(), strict=False)
    network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    batches = math.ceil(len(frames) / BATCH)  # in an epoch

    @lru_cache(1)
    def order(epoch: int) -> Ints:
        return np.resize(np.random.default_rng(epoch).permutation(frames), (batches, BATCH))

    def loss_at(step: int, rng: np.random.Generator) -> torch.Tensor:
        epoch, batch = divmod(step, batches)
        items = [data.draw(frame, rng) for frame in order(epoch)[batch]]
        if len({image.shape for image, _ in items}) > 1:
            raise IpdError(f"The images in {data.frames.source} differ in size. Pass a --crop that fits them all.")
        images, target = collate(items)
        with mixed_precision(device):
            outputs = network.outputs(images.to(device, memory_format=torch.channels_last))
        return OBJECTIVES[objective].loss(*outputs, target.to(device))

    summary = f"{objective} on {len(frames)} frames from {depths[0]:.3g} to {depths[1]:.3g} m for {epochs} epochs"
    if imagenet:
        summary += ", from ImageNet"
    recipe = Recipe(
        summary,
        settings={"crop": data.crop, "flip": data.flip, "range of depths": depths},
        fingerprints={"data": data.frames.fingerprint(), "held-out frames": fingerprint(map(str, frames))},
    )
    history = optimise(network, loss_at, batches * epochs, LEARNING_RATE, out / "checkpoint.pt", recipe)
    network.save(out / "depth.pt")
    return network, history


def depth_range(data: DepthFrames, frames: Sequence[int]) -> tuple[float, float]:
    """The depths in a sample of the frames, with room to spare: a sigmoid never reaches its ends."""
    stride = 1 + len(frames) // RANGE_FRAMES
    nearest, farthest = math.inf, 0.0
    for frame in frames[::stride]:
        _, bundle = data[frame]
        depth = bundle.centre()
        hits = depth[np.isfinite(depth)]
        if len(hits):
            nearest, farthest = min(nearest, float(hits.min())), max(farthest, float(hits.max()))
    if nearest == math.inf:
        raise IpdError(f"No pixel in {data.source} has a depth.")
    return NEAR_MARGIN * nearest, FAR_MARGIN * farthest


def _imagenet_weights() -> dict[str, torch.Tensor]:
    """The one download in this package, and only when asked for."""
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    try:
        from huggingface_hub import hf_hub_download
        from safetensors.torch import load_file

        return load_file(hf_hub_download(IMAGENET, "model.safetensors"))
    except ImportError:
        raise IpdError("--imagenet needs: pip install huggingface_hub safetensors") from None
    except Exception as error:  # the hub's client has errors of its own, and those of its HTTP library
        raise IpdError(f"Cannot fetch {IMAGENET} from huggingface.co: {error}") from None


def predictions(
    network: DepthNetwork, data: DepthFrames, frames: Sequence[int]
) -> Iterator[tuple[Floats, DepthBundle]]:
    """Each frame's predicted depth, and its bundle."""
    for frame in frames:
        image, bundle = data[frame]
        yield predict(network, image), bundle


def predict(network: DepthNetwork, image: Pixels) -> Floats:
    """(H, W) metres for a decoded picture."""
    device = next(network.parameters()).device
    with torch.inference_mode():
        batch = image_tensor(image)[None].to(device)
        depth: Floats = network(batch)[0].cpu().numpy()
    return depth
