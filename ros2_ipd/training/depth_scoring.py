"""Score any depth network against a set's bundles."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import torch
from torch import Tensor, nn

from ros2_ipd.arrays import Floats, Pixels
from ros2_ipd.datasets.depth_frames import DepthFrames, read_depth_frames
from ros2_ipd.depth.accuracy import Accuracy, depth_accuracy
from ros2_ipd.depth.bundle import DepthBundle
from ros2_ipd.errors import IpdError
from ros2_ipd.training.depth_data import image_tensor
from ros2_ipd.training.depth_network import DepthNetwork
from ros2_ipd.training.depth_prediction import predict

Network = Callable[[Tensor], Tensor | Floats]
"""From (1, 3, H, W), red first and from 0 to 1, to metres: (H, W), with any number of axes of 1 before them."""


def score_network(network: Network, source: str | Path, frames: Sequence[int] | None = None) -> Accuracy:
    """On a set or a bag, or on those of its `frames` that the network has not seen."""
    data = read_depth_frames(Path(source))
    chosen = range(len(data)) if frames is None else frames
    if not len(chosen) or not all(0 <= frame < len(data) for frame in chosen):
        raise IpdError(f"Give one or more frames from 0 to {len(data) - 1}, which is what {source} has.")
    return depth_accuracy(predictions(network, data, chosen))


def predictions(network: Network, data: DepthFrames, frames: Sequence[int]) -> Iterator[tuple[Floats, DepthBundle]]:
    """Each frame's predicted depth, and its bundle. This package's networks allow for the set's camera."""
    for frame in frames:
        image, bundle = data[frame]
        with torch.no_grad(), _evaluating(network):
            if isinstance(network, DepthNetwork):
                depth = predict(network, image, data.camera if network.design.calibrated else None)
            else:
                depth = _call(network, image)
        yield depth, bundle


def _call(network: Network, image: Pixels) -> Floats:
    batch = image_tensor(image)[None]
    weight = next(network.parameters(), None) if isinstance(network, nn.Module) else None
    depth = torch.as_tensor(network(batch if weight is None else batch.to(weight.device, weight.dtype)))
    while depth.ndim > 2 and len(depth) == 1:
        depth = depth[0]
    return depth.float().cpu().numpy()


@contextmanager
def _evaluating(network: Network) -> Iterator[None]:
    """In training mode, batch normalisation would learn from the test frames."""
    modes = {part: part.training for part in network.modules()} if isinstance(network, nn.Module) else {}
    try:
        for part in modes:
            part.training = False
        yield
    finally:
        for part, mode in modes.items():
            part.training = mode
