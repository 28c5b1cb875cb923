"""Losses and accuracy on bundles."""

import numpy as np
import pytest
import torch

from ros2_ipd.depth import DepthBundle
from ros2_ipd.depth.compact import CompactDepth
from ros2_ipd.depth.losses import closest_sample_loss, log_mse, nearest_surface_loss, two_layer_loss
from ros2_ipd.render import Camera, optical_pose
from ros2_ipd.render.scene_file import load_scene

DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA"))]


LOSSES = {
    log_mse: lambda errors: errors[0],
    closest_sample_loss: lambda errors: min(errors, key=abs),
    nearest_surface_loss: min,
}


def loss_and_gradient(loss, predicted, target):
    predicted = predicted.clone().requires_grad_()
    value = loss(predicted, target)
    value.backward()
    return value.item(), predicted.grad.cpu().numpy()


@pytest.fixture(scope="module")
def step_edge():
    """One row of six pixels: 10 m, then 40 m, with 3 of the 4 columns of the third pixel near."""
    return DepthBundle.from_supersampled(np.tile(np.where(np.arange(24) < 11, 10.0, 40.0), (4, 1)), 4)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("loss", LOSSES)
def test_losses_and_gradients_match_a_direct_calculation(loss, device):
    rng = np.random.default_rng(0)
    predicted, samples = rng.uniform(5, 50, (2, 4, 5)), rng.uniform(5, 50, (2, 4, 5, 1 if loss is log_mse else 3))
    samples[rng.random(samples.shape) < 0.4] = np.inf
    samples[0, 0, 0] = np.inf
    errors = np.full(predicted.shape, np.nan)
    for pixel in np.ndindex(predicted.shape):
        if hits := [np.log(y) - np.log(predicted[pixel]) for y in samples[pixel] if y < np.inf]:
            errors[pixel] = LOSSES[loss](hits)
    target = torch.tensor(samples, device=device).squeeze(-1)
    value, gradient = loss_and_gradient(loss, torch.tensor(predicted, device=device), target)
    assert np.isnan(errors).any() and value == pytest.approx(np.nanmean(errors**2))
    assert gradient == pytest.approx(np.nan_to_num(-2 * errors / predicted / np.isfinite(errors).sum()))
    value, gradient = loss_and_gradient(loss, torch.tensor(predicted, device=device), target * np.inf)
    assert value == 0 and not gradient.any()


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("loss", [closest_sample_loss, nearest_surface_loss])
def test_compact_bundles_agree_with_dense_ones(loss, device):
    scene = load_scene("lunar:5")
    bundles = [
        scene.render_bundle(Camera.centred(96, 64, 200.0, optical_pose((3, y, 0.8), np.pi, 0.1))) for y in (0, 1)
    ]
    dense = torch.tensor(np.stack([bundle.dense() for bundle in bundles]), device=device)
    compact = CompactDepth.join([CompactDepth.from_bundle(bundle) for bundle in bundles]).to(device)
    predicted = dense[..., 30].clamp(max=30) * torch.exp(
        0.02 * torch.randn(2, 64, 96, generator=torch.manual_seed(0))
    ).to(device)
    (wanted, slope), (value, gradient) = (loss_and_gradient(loss, predicted, target) for target in (dense, compact))
    assert value == pytest.approx(wanted, abs=1e-6) and len(compact.pixels) < predicted.numel()
    # Times this, a gradient is its pixel's error in log depth.
    assert (
        np.abs((gradient - slope) * predicted.cpu().numpy() * torch.isfinite(dense).any(-1).sum().item() / 2).max()
        <= 1.1e-3
    )


def test_two_layers_are_free_where_they_are_hidden(step_edge):
    near, far, logit = (torch.full((1, 1, 6), value, requires_grad=True) for value in (20.0, 20.0, 0.0))
    two_layer_loss(near, far, logit, CompactDepth.from_bundle(step_edge)).backward()
    assert near.grad.sign().tolist() == [[[1, 1, 1, 0, 0, -1]]] and far.grad.sign().tolist() == [
        [[0, 0, -1, -1, -1, -1]]
    ]
    assert (6 * logit.grad[0, 0]).tolist() == pytest.approx([-0.5, -0.5, -0.25, 0.5, 0.5, 0])


def test_the_two_layers_errors_may_be_squared(step_edge):
    near, far, logit = (torch.full((1, 1, 6), value) for value in (20.0, 20.0, 0.0))
    plain, squared = (two_layer_loss(near, far, logit, CompactDepth.from_bundle(step_edge), each) for each in (0, 1))
    assert (plain - squared).item() == pytest.approx(8 / 6 * (np.log(2) - np.log(2) ** 2), rel=1e-2)
