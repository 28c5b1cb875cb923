"""Losses for a network that gives each pixel two depths, each with its uncertainty, and picks one.

A convolution cannot jump from one surface to another without passing through the depths between. A choice can.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from ros2_ipd.depth.layers import EDGE_JUMP
from ros2_ipd.depth.losses import hits_in, log_errors

EDGE_SHARE = 0.5  # of the loss; edge pixels are a few in a hundred
LAYERED_EDGE_SHARE = 0.35  # less, since each then pulls on both depths


class Mixture(NamedTuple):
    """Two Laplace distributions over log depth, after Tosi et al., "SMD-Nets". Each part is (N, H, W)."""

    near: Tensor
    far: Tensor
    """Metres. Only `layered_loss` puts them in this order, and only at edges."""
    logit: Tensor
    """The log odds of `near`, which is the prediction where this is above 0."""
    near_spread: Tensor
    far_spread: Tensor
    """Above 0: the mean error of each one's logarithm."""


def mixture_loss(mixture: Mixture, depth: Tensor, edge_share: float = EDGE_SHARE) -> Tensor:
    """The negative log likelihood of one depth a pixel. Pixels beside a jump get `edge_share` of the weight."""
    return _weighted(_surprise(mixture, depth), hits_in(depth), _beside_jumps(depth), edge_share)


def layered_loss(mixture: Mixture, layers: Tensor, edge_share: float = LAYERED_EDGE_SHARE) -> Tensor:
    """`mixture_loss`, but an edge pixel trains both depths, and tells the choice which surface is at its centre.

    `layers` is (N, 3, H, W), as `Layers` lists them. With one depth, a component learns nothing in the edge
    pixels where the other is right, though it will be picked in some of them.
    """
    centre, near, far = layers.unbind(dim=1)
    edges = hits_in(near)
    surprise = _surprise(mixture, centre).masked_scatter(
        edges, _surprise_at_edges(Mixture(*(part[edges] for part in mixture)), centre[edges], near[edges], far[edges])
    )
    return _weighted(surprise, edges | hits_in(centre), edges | _beside_jumps(centre), edge_share)


def _surprise(mixture: Mixture, depth: Tensor) -> Tensor:
    return -torch.logaddexp(
        functional.logsigmoid(mixture.logit) + _log_density(mixture.near, mixture.near_spread, depth),
        functional.logsigmoid(-mixture.logit) + _log_density(mixture.far, mixture.far_spread, depth),
    )


def _surprise_at_edges(mixture: Mixture, centre: Tensor, near: Tensor, far: Tensor) -> Tensor:
    """Against the sky there is no far layer, and the near one is to be picked."""
    of_near = _log_density(mixture.near, mixture.near_spread, near)
    of_far = torch.where(hits_in(far), _log_density(mixture.far, mixture.far_spread, far), of_near)
    is_near = (centre**2 <= near * far).to(mixture.logit.dtype)
    choice = functional.binary_cross_entropy_with_logits(mixture.logit, is_near, reduction="none")
    return choice - (of_near + of_far) / 2


def _log_density(mode: Tensor, spread: Tensor, depth: Tensor) -> Tensor:
    return -log_errors(mode, depth).abs() / spread - torch.log(2 * spread)


def _beside_jumps(depth: Tensor) -> Tensor:
    logarithm, marked = depth.log(), torch.zeros_like(depth, dtype=torch.bool)
    for axis in (1, 2):
        jumps = logarithm.diff(dim=axis).abs() > math.log1p(EDGE_JUMP)
        for start in (0, 1):
            marked.narrow(axis, start, jumps.shape[axis]).logical_or_(jumps)
    return marked


def _weighted(values: Tensor, known: Tensor, edges: Tensor, edge_share: float) -> Tensor:
    edges = edges & known
    weights = (1 - edge_share) * known / known.sum().clamp(min=1) + edge_share * edges / edges.sum().clamp(min=1)
    return (values * weights).sum()
