"""Depth losses on logarithms, after Buck et al., "Ignorance is Bliss".

Each averages over the pixels that have a hit, ignores samples of +inf, and is 0 if there is no hit.
Depths are metres, and `predicted` is (N, H, W) and above 0.
"""

import torch
from torch import Tensor
from torch.nn import functional

from ros2_ipd.depth.compact import CompactDepth

Samples = Tensor | CompactDepth
"""Dense (N, H, W, S), or the compact form that need not be expanded."""
LAYER_GAP = 1.1  # two surfaces count as two if one is this much farther
LAYER_REACH = 2  # pixels: how far around a pixel to look for a second surface


def log_mse(predicted: Tensor, depth: Tensor) -> Tensor:
    """The mean of (log y - log x)², for one depth y in each pixel."""
    return _mean(log_errors(predicted, depth) ** 2, hits_in(depth))


def closest_sample_loss(predicted: Tensor, samples: Samples) -> Tensor:
    """The mean of the least (log y - log x)² over each pixel's samples y: any true surface will do."""
    with torch.no_grad():
        if isinstance(samples, Tensor):
            closest = _closest(predicted, samples)
        else:
            closest = torch.where(
                hits_in(samples.nearest), predicted.clamp(samples.nearest, samples.farthest), torch.inf
            )
            closest.view(-1)[samples.pixels] = _closest(predicted.reshape(-1)[samples.pixels], samples.samples)
    return log_mse(predicted, closest)


def nearest_surface_loss(predicted: Tensor, samples: Samples) -> Tensor:
    """The mean of [min over y of (log y - log x)]²: an edge pixel belongs to the foreground."""
    if isinstance(samples, Tensor):
        return log_mse(predicted, torch.where(hits_in(samples), samples, torch.inf).amin(dim=-1))
    return log_mse(predicted, samples.nearest)


def two_layer_loss(near: Tensor, far: Tensor, logit: Tensor, samples: CompactDepth, squared: bool = False) -> Tensor:
    """For a network that gives each pixel two depths, and the log odds of a sample being on the near one.

    Beside an edge, a layer is trained only where it is seen, and so can stay smooth across it. The
    jump is left to the choice between the layers, which cannot land in between. The layers' errors are absolute
    unless they are `squared`.
    """
    nearest, farthest = samples.nearest, torch.where(hits_in(samples.farthest), samples.farthest, samples.nearest)
    hits = hits_in(nearest)
    low, high = -_local_maximum(-nearest), _local_maximum(torch.where(hits, farthest, 0))
    split = hits & (high > LAYER_GAP * low)
    between = (low * high).sqrt()
    coverage = (nearest < between).float()  # the share of a pixel's samples on the near layer
    listed = samples.samples
    nearer = (listed < between.reshape(-1, 1)[samples.pixels]).sum(dim=1)
    coverage.view(-1)[samples.pixels] = nearer / hits_in(listed).sum(dim=1).clamp(min=1)
    sees_near, sees_far = ~split | (coverage > 0), ~split | (coverage < 1)
    penalty = torch.square if squared else torch.abs
    errors = penalty(log_errors(near, nearest)) * sees_near + penalty(log_errors(far, farthest)) * sees_far
    choice = functional.binary_cross_entropy_with_logits(logit, coverage, reduction="none")
    return _mean(errors + choice * split, hits)


def _local_maximum(values: Tensor) -> Tensor:
    return functional.max_pool2d(values[:, None], 2 * LAYER_REACH + 1, stride=1, padding=LAYER_REACH)[:, 0]


def hits_in(depth: Tensor) -> Tensor:
    return (depth > 0) & (depth < torch.inf)


def log_errors(predicted: Tensor, depth: Tensor) -> Tensor:
    """0 where there is no hit. Masking comes before the logarithm, or gradients would turn NaN."""
    if predicted.shape != depth.shape:
        raise ValueError(f"The prediction is {tuple(predicted.shape)} and the depth is {tuple(depth.shape)}.")
    hits = hits_in(depth)
    return torch.log(torch.where(hits, depth, 1) / torch.where(hits, predicted, 1))


def _closest(predicted: Tensor, samples: Tensor) -> Tensor:
    ratios = samples / predicted[..., None]
    distances = torch.where(hits_in(samples), torch.maximum(ratios, 1 / ratios), torch.inf)
    return samples.gather(-1, distances.argmin(dim=-1, keepdim=True))[..., 0]


def _mean(values: Tensor, hits: Tensor) -> Tensor:
    return values.sum() / hits.sum().clamp(min=1)
