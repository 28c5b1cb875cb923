"""The figures of a predicted depth, against plain loops."""

from pathlib import Path

import numpy as np
import pytest
import torch

from ros2_ipd import IpdError
from ros2_ipd.depth import DepthBundle
from ros2_ipd.depth.accuracy import against_a_constant, depth_accuracy
from ros2_ipd.render import Camera, optical_pose
from ros2_ipd.render.scene_file import load_scene
from ros2_ipd.training.depth_data import BundleDataset
from ros2_ipd.training.depth_scoring import score_network

CUBES = Path(__file__).parents[1] / "released/0.1.0/data_sets/cubes"
STEP_EDGE = DepthBundle.from_supersampled(np.tile(np.where(np.arange(24) < 11, 10.0, 40.0), (4, 1)), 4)


@pytest.fixture(scope="module")
def guessed():
    """A bundle with rocks and sky, and a prediction that is noisy and a pixel off in half of the picture."""
    bundle = load_scene("lunar:2").render_bundle(Camera.centred(48, 32, 48.0, optical_pose((3, 0, 0.4), np.pi, 0.2)))
    depth = np.minimum(bundle.centre(), 30)
    depth[:, 24:] = np.roll(depth[:, 24:], 1, axis=1)
    assert np.isinf(bundle.centre()).any()
    return depth * np.random.default_rng(0).lognormal(0, 0.04, depth.shape).astype(np.float32), bundle


@pytest.mark.parametrize(
    ("guess", "share"), [(10.4, "on_near"), (17.5, "in_empty_space"), (39, "on_far"), (9.4, "in_empty_space")]
)
def test_accuracy_sorts_edge_pixels(guess, share):
    accuracy = depth_accuracy([(np.array([[11, 10, guess, 40, 40, 40]]), STEP_EDGE)])
    assert (accuracy["edge_pixels"], accuracy[share]) == (1, 1)
    assert accuracy["error_elsewhere"] == pytest.approx(0.02, abs=5e-4)


@pytest.mark.parametrize(("guess", "rescaled"), [(12, 0), (48, 0), (24, 1)])
def test_rescaling_forgives_a_wrong_scale_and_no_pixel_between(guess, rescaled):
    accuracy = depth_accuracy([(np.array([[12, 12, guess, 48, 48, 48]]), STEP_EDGE)])
    assert (accuracy["in_empty_space"], accuracy["in_empty_space_rescaled"]) == (1, rescaled)


def test_boundary_f1(guessed):
    depth, bundle = guessed
    true, thresholds, scores = bundle.centre(), np.linspace(1.05, 1.25, 10), []
    hits = {pixel for pixel in np.ndindex(true.shape) if true[pixel] < np.inf}
    for threshold in thresholds:
        precision = recall = 0
        for down, across in ((0, 1), (1, 0), (0, -1), (-1, 0)):
            pairs = [((y, x), (y + down, x + across)) for y, x in hits if (y + down, x + across) in hits]
            found, wanted = ({a for a, b in pairs if each[a] / each[b] > threshold} for each in (depth, true))
            precision += len(found & wanted) / max(len(found), 1) / 4
            recall += len(found & wanted) / max(len(wanted), 1) / 4
        scores.append(2 * precision * recall / (precision + recall))
    wanted = np.average(scores, weights=thresholds)
    assert 0.2 < wanted < 0.9 and depth_accuracy([guessed])["boundary_f1"] == pytest.approx(wanted, abs=1e-4)
    assert depth_accuracy([(3 * np.minimum(true, 99), bundle)])["boundary_f1"] == pytest.approx(1)


def test_soft_edge_error(guessed):
    depth, bundle = guessed
    true, errors = bundle.centre(), []
    for y, x in np.argwhere(bundle.edge_mask(0.1)):
        around = true[max(y - 1, 0) : y + 2, max(x - 1, 0) : x + 2]
        if hits := [each for each in around.flat if each < np.inf]:
            errors.append(min(abs(depth[y, x] - each) / each for each in hits))
    assert len(errors) > 20 and depth_accuracy([guessed])["soft_edge_error"] == pytest.approx(np.mean(errors), 1e-4)


def test_no_constant_beats_the_one_that_is_reported(guessed):
    _, bundle = guessed
    true = bundle.centre()[np.isfinite(bundle.centre())]
    least = min(np.abs(constant / true - 1).mean() for constant in np.geomspace(0.1, 30, 3000))
    good, bad = depth_accuracy([guessed]), depth_accuracy([(np.full(bundle.shape, np.median(true) * 2), bundle)])
    assert good["constant_error"] == pytest.approx(least, rel=1e-3)
    assert "NO BETTER" in against_a_constant(bad) and "NO BETTER" not in against_a_constant(good)


@pytest.mark.parametrize("value", [np.nan, np.inf, 0, -10])
def test_a_broken_prediction_gets_no_figures(value):
    with pytest.raises(IpdError, match="1 pixels that show a surface"):
        depth_accuracy([(np.array([[10, 10, value, 40, 40, 40]]), STEP_EDGE)])


def test_a_users_network_is_scored_in_one_call_and_left_as_it_was():
    network = torch.nn.Sequential(torch.nn.BatchNorm2d(3), torch.nn.Conv2d(3, 1, 1), torch.nn.Dropout())
    with torch.no_grad():
        network[1].weight[:] = torch.tensor([-20.0, 0, 0])[:, None, None]
        network[1].bias[:] = 27
    items = [BundleDataset(CUBES, "centre")[frame] for frame in (1, 3)]
    wanted = np.mean([((27 - 20 * image[0]) / depth - 1).abs().mean() for image, depth in items])
    assert score_network(network, CUBES, [1, 3])["error"] == pytest.approx(wanted, rel=1e-3)
    assert network.training and not network[0].num_batches_tracked
    assert score_network(lambda image: 27 - 20 * image[0, 0].numpy(), CUBES, [1, 3])["error"] == pytest.approx(wanted)
    with pytest.raises(IpdError, match=r"shape \(16, 16\), and the bundle \(32, 32\)"):
        score_network(lambda image: torch.ones(1, 1, 16, 16), CUBES)
    with pytest.raises(IpdError, match="from 0 to 4"):
        score_network(network, CUBES, [5])
