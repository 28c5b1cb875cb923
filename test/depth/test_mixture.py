"""Layers, and the losses of a mixture head, against SciPy's distributions."""

import numpy as np
import pytest
import torch
from scipy.special import expit
from scipy.stats import laplace

from ros2_ipd.depth import DepthBundle
from ros2_ipd.depth.layers import layers_of
from ros2_ipd.depth.mixture import Mixture, layered_loss, mixture_loss

INF = np.inf
# The five columns of samples in each pixel of one row.
PIXELS = [
    [10, 10, 10, 10, 10],
    [10, 10, 10, 10, 10],
    [10, 11.5, 12, 40, 41],  # the centre is on the near layer
    [40, 40, 40, 20, INF],
    [20, 20, INF, INF, INF],
    [INF, INF, INF, INF, INF],
]
LAYERS = [[10, 10, 12, 40, INF, INF], [INF, INF, 11.5, 20, 20, INF], [INF, INF, 40, 40, INF, INF]]


@pytest.fixture
def parts():
    rng = np.random.default_rng(0)
    return [rng.uniform(low, high, 6) for low, high in ((8, 25), (20, 50), (-2, 2), (0.1, 0.5), (0.1, 0.5))]


def value_and_gradients(loss, parts, target):
    mixture = Mixture(*(torch.tensor(part[None, None], requires_grad=True) for part in parts))
    value = loss(mixture, torch.tensor(target, dtype=torch.float64)[None, ..., None, :])
    value.backward()
    return value.item(), np.array([part.grad[0, 0].numpy() for part in mixture])


def densities(parts, near, far):
    return (
        laplace.pdf(np.log(depth), np.log(mode), spread)
        for depth, mode, spread in zip((near, far), parts[:2], parts[3:], strict=True)
    )


def surprise(parts, depth):
    of_near, of_far = densities(parts, depth, depth)
    return -np.log(np.maximum(expit(parts[2]) * of_near + expit(-parts[2]) * of_far, 1e-300))


def test_layers_are_the_medians_on_each_side_of_the_widest_gap():
    bundle = DepthBundle.from_supersampled(np.tile(np.ravel(PIXELS), (5, 1)), 5)
    assert np.stack(layers_of(bundle))[:, 0] == pytest.approx(np.array(LAYERS), rel=1e-3)
    assert np.stack(layers_of(bundle.mirrored()))[:, 0, ::-1] == pytest.approx(np.array(LAYERS), rel=1e-3)


def test_the_mixture_loss_weighs_the_pixels_beside_jumps(parts):
    each = surprise(parts, LAYERS[0])
    value, gradients = value_and_gradients(mixture_loss, parts, LAYERS[0])
    assert value == pytest.approx((each[:4].mean() + each[1:4].mean()) / 2)
    assert gradients[:, :4].all() and not gradients[:, 4:].any()


def test_the_layered_loss_trains_both_depths_at_an_edge(parts):
    each, (of_near, of_far) = surprise(parts, LAYERS[0]), densities(parts, *LAYERS[1:])
    each[2] = -np.log(expit(parts[2][2]) * np.sqrt(of_near[2] * of_far[2]))
    each[3] = -np.log(expit(-parts[2][3]) * np.sqrt(of_near[3] * of_far[3]))
    each[4] = -np.log(expit(parts[2][4]) * of_near[4])
    value, gradients = value_and_gradients(layered_loss, parts, LAYERS)
    assert value == pytest.approx(0.65 * each[:5].mean() + 0.35 * each[1:5].mean())
    assert gradients[:, :4].all() and (gradients[:, 4] != 0).tolist() == [True, False, True, True, False]
    assert not gradients[:, 5].any()


@pytest.mark.parametrize(("loss", "shape"), [(mixture_loss, 6), (layered_loss, (3, 6))])
def test_a_picture_of_the_sky_teaches_nothing(parts, loss, shape):
    value, gradients = value_and_gradients(loss, parts, np.full(shape, INF))
    assert value == 0 and not gradients.any()
