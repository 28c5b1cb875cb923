"""Train a depth network on bundles."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ros2_ipd.arrays import Ints
from ros2_ipd.camera.pinhole import Camera
from ros2_ipd.datasets.depth_frames import DepthFrames
from ros2_ipd.depth import losses
from ros2_ipd.depth.mixture import Mixture, layered_loss, mixture_loss
from ros2_ipd.errors import IpdError
from ros2_ipd.fingerprint import fingerprint
from ros2_ipd.training.checkpoint import Recipe
from ros2_ipd.training.depth_data import BundleDataset, Target, collate
from ros2_ipd.training.depth_file import NETWORKS, save_network
from ros2_ipd.training.depth_network import DepthNetwork, Design, Head
from ros2_ipd.training.loop import History, best_device, mixed_precision, optimise
from ros2_ipd.training.monodepth2 import Monodepth2

BATCH = 8
EPOCHS_A_SEED = 1_000_000  # keeps the seeds' orders of frames apart
RANGE_FRAMES = 100  # at most so many are looked at for the range of depths
NEAR_MARGIN, FAR_MARGIN = 0.7, 1.4  # factors on the least and the greatest depth


class Objective(NamedTuple):
    target: Target
    head: Head
    loss: Callable[..., Tensor]
    """Takes the head's outputs, and then the target."""


def _of_a_mixture(loss: Callable[[Mixture, Tensor], Tensor]) -> Callable[..., Tensor]:
    return lambda *parts: loss(Mixture(*parts[:-1]), parts[-1])


OBJECTIVES = {
    "mean": Objective("mean", "single", losses.log_mse),
    "centre": Objective("centre", "single", losses.log_mse),
    "closest_sample": Objective("compact", "single", losses.closest_sample_loss),
    "nearest_surface": Objective("compact", "single", losses.nearest_surface_loss),
    "two_layer": Objective("compact", "two_layers", losses.two_layer_loss),
    "two_layer_squared": Objective("compact", "two_layers", partial(losses.two_layer_loss, squared=True)),
    "even_mixture": Objective("centre", "mixture", _of_a_mixture(partial(mixture_loss, edge_share=0))),
    "mixture": Objective("centre", "mixture", _of_a_mixture(mixture_loss)),
    "layered": Objective("layers", "mixture", _of_a_mixture(layered_loss)),
}


@dataclass(frozen=True)
class Training:
    objective: str
    network: str
    depths: tuple[float, float]
    epochs: int
    seed: int = 0
    imagenet: bool = False

    def summary(self, frames: int) -> str:
        """With Monodepth2 and seed 0 these are the words of release 0.1.0, by which its checkpoints are known."""
        near, far = self.depths
        words = [f"{self.objective} on {frames} frames from {near:.3g} to {far:.3g} m for {self.epochs} epochs"]
        if self.imagenet:
            words.append("from ImageNet")
        if self.network != Monodepth2.name:
            words.append(f"with {self.network}")
        if self.seed:
            words.append(f"with seed {self.seed}")
        return ", ".join(words)


def train_depth(
    data: BundleDataset, frames: Sequence[int], training: Training, out: Path
) -> tuple[DepthNetwork, History]:
    """Train on some of `data`, whose target is the objective's. Writes `out`/depth.pt."""
    objective, device, network = OBJECTIVES[training.objective], best_device(), _untrained(data, training)
    network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    batches = math.ceil(len(frames) / BATCH)  # in an epoch
    steps = batches * training.epochs

    @lru_cache(1)
    def order(epoch: int) -> Ints:
        rng = np.random.default_rng(training.seed * EPOCHS_A_SEED + epoch)
        return np.resize(rng.permutation(frames), (batches, BATCH))

    def loss_at(step: int, rng: np.random.Generator) -> Tensor:
        epoch, batch = divmod(step, batches)
        shares = rng.choice(network.crop_shares, 2).tolist()
        items, tops = zip(*(data.draw(frame, rng, shares) for frame in order(epoch)[batch]), strict=True)
        if len({image.shape for image, _ in items}) > 1:
            raise IpdError(f"The images in {data.frames.source} differ in size. Pass a --crop that fits them all.")
        images, target = collate(items)
        network.train(step < network.normalising_share * steps)
        with mixed_precision(device):
            outputs = network.outputs(
                images.to(device, memory_format=torch.channels_last), torch.tensor(tops, device=device)
            )
        return objective.loss(*outputs, target.to(device))

    recipe = Recipe(
        training.summary(len(frames)),
        settings={"crop": data.crop, "flip": data.flip, "range of depths": training.depths},
        fingerprints={
            "data": data.frames.fingerprint(),
            "held-out frames": fingerprint(map(str, frames)),
            "calibration": fingerprint([repr(data.frames.camera)]),
        },
    )
    history = optimise(network, loss_at, steps, network.learning_rate, out / "checkpoint.pt", recipe)
    save_network(network, out / "depth.pt")
    return network, history


def depth_range(data: DepthFrames, frames: Sequence[int]) -> tuple[float, float]:
    """The depths in a sample of the frames, with room to spare: a sigmoid never reaches its ends."""
    stride = 1 + len(frames) // RANGE_FRAMES
    nearest, farthest = math.inf, 0.0
    for frame in frames[::stride]:
        depth = data.bundle(frame).centre()
        hits = depth[np.isfinite(depth)]
        if len(hits):
            nearest, farthest = min(nearest, float(hits.min())), max(farthest, float(hits.max()))
    if nearest == math.inf:
        raise IpdError(f"No pixel in {data.source} has a depth.")
    return NEAR_MARGIN * nearest, FAR_MARGIN * farthest


def _untrained(data: BundleDataset, training: Training) -> DepthNetwork:
    torch.manual_seed(training.seed)
    kind, camera, crop = NETWORKS[training.network], data.frames.camera or _stand_in_camera(data.frames), None
    if camera and data.crop:
        crop = min(data.crop[1], camera.width), min(data.crop[0], camera.height)
        if crop == (camera.width, camera.height) and min(kind.crop_shares) == 1:
            crop = None
    network = kind(
        Design(*training.depths, OBJECTIVES[training.objective].head, camera, bool(data.frames.camera), crop)
    )
    if training.imagenet:
        if not isinstance(network, Monodepth2):
            raise IpdError(f"--imagenet has weights for --network {Monodepth2.name} alone.")
        network.start_from_imagenet()
    return network


def _stand_in_camera(data: DepthFrames) -> Camera | None:
    """For a set with no calibration: of the right size, if it has just one."""
    (height, width), *others = {data.bundle(frame).shape for frame in range(len(data))}
    return None if others else Camera.centred(width, height, float(width), np.eye(4))
