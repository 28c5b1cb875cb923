"""Train a depth network on bundles."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ros2_ipd.arrays import Floats, Pixels
from ros2_ipd.datasets.depth_frames import DepthFrames
from ros2_ipd.depth import losses
from ros2_ipd.depth.bundle import DepthBundle
from ros2_ipd.errors import IpdError
from ros2_ipd.training.depth_data import BundleDataset, Target, collate, image_tensor
from ros2_ipd.training.depth_network import DepthNetwork
from ros2_ipd.training.loop import best_device, mixed_precision, optimise

BATCH, LEARNING_RATE, HELD_OUT = 8, 1e-3, 0.2
IMAGENET = "timm/resnet18.a1_in1k"
OBJECTIVES: dict[str, tuple[Target, Callable[..., torch.Tensor]]] = {
    "mean": ("mean", losses.log_mse),
    "centre": ("centre", losses.log_mse),
    "closest_sample": ("compact", losses.closest_sample_loss),
    "nearest_surface": ("compact", losses.nearest_surface_loss),
    "two_layer": ("compact", losses.two_layer_loss),
}


def train_depth(
    data: BundleDataset,
    frames: Sequence[int],
    objective: str,
    depths: tuple[float, float],
    epochs: int,
    out: Path,
    imagenet: bool = False,
) -> tuple[DepthNetwork, list[float]]:
    """Train on some of `data`, whose target is the objective's. Writes `out`/depth.pt; returns the losses too."""
    torch.manual_seed(0)
    device, network = best_device(), DepthNetwork(*depths, two_layers=objective == "two_layer")
    if imagenet:
        network.encoder.load_state_dict(_imagenet_weights(), strict=False)
    network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    steps = -(-len(frames) // BATCH)

    @lru_cache(1)
    def order(epoch: int) -> Any:
        return np.resize(np.random.default_rng(epoch).permutation(frames), (steps, BATCH))

    def loss_at(step: int, rng: np.random.Generator) -> torch.Tensor:
        items = [data.draw(frame, rng) for frame in order(step // steps)[step % steps]]
        if len({image.shape for image, _ in items}) > 1:
            raise IpdError(f"The images in {data.frames.source} differ in size. Pass a --crop that fits them all.")
        images, target = collate(items)
        with mixed_precision(device):
            outputs = network.outputs(images.to(device, memory_format=torch.channels_last))
        return OBJECTIVES[objective][1](*outputs, target.to(device))

    recipe = f"{objective} on {len(frames)} frames from {depths[0]:.3g} to {depths[1]:.3g} m for {epochs} epochs"
    history = optimise(
        network, loss_at, steps * epochs, LEARNING_RATE, out / "checkpoint.pt", recipe + ", from ImageNet" * imagenet
    )
    network.save(out / "depth.pt")
    return network, history


def split_by_sequence(sequences: Sequence[str]) -> tuple[list[int], list[int]]:
    """Frames to train on and frames to test on. A lone sequence gives up its end, after a gap."""
    names = list(dict.fromkeys(sequences))
    if len(sequences) < 4:
        raise IpdError(f"{len(sequences)} frames are too few to train on and to test on.")
    if len(names) == 1:
        start = int(len(sequences) * (1 - HELD_OUT))
        return list(range(start - start // 10)), list(range(start, len(sequences)))
    sizes, held = Counter(sequences), set[str]()
    for name in np.random.default_rng(0).permutation(names).tolist():
        if sum(sizes[other] for other in (*held, name)) <= max(HELD_OUT * len(sequences), min(sizes.values())):
            held.add(name)
    frames = range(len(sequences))
    return [k for k in frames if sequences[k] not in held], [k for k in frames if sequences[k] in held]


def depth_range(data: DepthFrames, frames: Sequence[int]) -> tuple[float, float]:
    """The depths in a sample of the frames, with room to spare: a sigmoid never reaches its ends."""
    hits = [
        depth[np.isfinite(depth)] for frame in frames[:: 1 + len(frames) // 100] for depth in [data[frame][1].centre()]
    ]
    if not (hits := [depth for depth in hits if len(depth)]):
        raise IpdError(f"No pixel in {data.source} has a depth.")
    return 0.7 * float(min(map(np.min, hits))), 1.4 * float(max(map(np.max, hits)))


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
    with torch.inference_mode():
        depth: Floats = network(image_tensor(image)[None].to(next(network.parameters()).device))[0].cpu().numpy()
    return depth
