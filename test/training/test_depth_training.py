import json
import signal

import cv2
import numpy as np
import pytest
import torch
from bagging import Entry, image_entry, write_bag
from frames import START, STEP
from torch.utils.data import DataLoader

from ros2_ipd.depth import DepthBundle
from ros2_ipd.depth.accuracy import depth_accuracy
from ros2_ipd.depth.compact import CompactDepth
from ros2_ipd.depth.losses import closest_sample_loss, log_mse, nearest_surface_loss, two_layer_loss
from ros2_ipd.render import Camera, optical_pose
from ros2_ipd.render.scene_file import load_scene
from ros2_ipd.training import loop
from ros2_ipd.training.depth import split_by_sequence
from ros2_ipd.training.depth_data import BundleDataset, collate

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


@pytest.fixture(scope="module")
def step_edge():
    """One row of six pixels: 10 m, then 40 m, with 3 of the 4 columns of the third pixel near."""
    return DepthBundle.from_supersampled(np.tile(np.where(np.arange(24) < 11, 10.0, 40.0), (4, 1)), 4)


def test_two_layers_are_free_where_they_are_hidden(step_edge):
    near, far, logit = (torch.full((1, 1, 6), value, requires_grad=True) for value in (20.0, 20.0, 0.0))
    two_layer_loss(near, far, logit, CompactDepth.from_bundle(step_edge)).backward()
    assert near.grad.sign().tolist() == [[[1, 1, 1, 0, 0, -1]]] and far.grad.sign().tolist() == [
        [[0, 0, -1, -1, -1, -1]]
    ]
    assert (6 * logit.grad[0, 0]).tolist() == pytest.approx([-0.5, -0.5, -0.25, 0.5, 0.5, 0])


@pytest.mark.parametrize(
    ("guess", "share"), [(10.4, "on_near"), (17.5, "in_empty_space"), (39, "on_far"), (9.4, "in_empty_space")]
)
def test_accuracy_sorts_edge_pixels(step_edge, guess, share):
    accuracy = depth_accuracy([(np.array([[11, 10, guess, 40, 40, 40]]), step_edge)])
    assert (accuracy["edge_pixels"], accuracy[share]) == (1, 1) and accuracy["error_elsewhere"] == pytest.approx(
        0.02, abs=5e-4
    )


def test_crops_and_flips_keep_samples_on_their_pixels(ipd, tmp_path):
    ipd("render", "--scene", "cubes", "--width", 48, "--count", 16, "--out", tmp_path)
    for image, depth in DataLoader(
        BundleDataset(tmp_path, "dense", crop=(20, 30), flip=True), 8, collate_fn=collate, num_workers=1
    ):
        assert image.shape == (8, 3, 20, 30) and depth.shape == (8, 20, 30, 100)
        cover = (depth < 25).float().mean(dim=-1)
        assert (image[:, 0][cover == 0] == 0).all() and (image[:, 0][cover > 0.05] > 0).all()
        grid = (depth < 25).reshape(8, 20, 30, 10, 10)
        assert (
            grid[:, :, :-1, :, 9] != grid[:, :, 1:, :, 0]
        ).float().mean() < 0.01  # samples meet across pixel borders


def test_the_split_keeps_sequences_whole():
    train, test = split_by_sequence([name for name in "abcde" for _ in range(4)])
    assert len(train) == 16 and len({frame // 4 for frame in test}) == 1
    assert split_by_sequence(["a"] * 10 + ["b"] * 2)[1] == [10, 11]
    train, test = split_by_sequence(["a"] * 100)
    assert max(train) < min(test) - 5


def test_an_interrupted_training_ends_where_a_whole_one_does(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)

    def train(name, stop=None):
        torch.manual_seed(0)
        network = torch.nn.Linear(3, 1)

        def loss_at(step, rng):
            if step == stop:
                raise KeyboardInterrupt
            return network(torch.tensor(rng.normal(size=(4, 3)), dtype=torch.float32)).square().mean()

        return loop.optimise(network, loss_at, 20, 0.05, tmp_path / name, "a line")

    with pytest.raises(KeyboardInterrupt):
        train("broken", stop=9)
    assert train("broken", stop=3) == train("whole")


def test_from_the_nodes_messages_to_a_falling_loss_and_onnx(ros, ipd, tmp_path):
    from geometry_msgs.msg import PoseStamped
    from graph import info_message
    from sensor_msgs.msg import CameraInfo, Image

    from ros2_ipd import msg

    process = ros.run_node("bundled_depth", scene="cubes", sun_elevation=-90.0)
    kinds = {"bundle": msg.DepthBundle, "image_raw": Image, "color/image_raw": Image, "camera_info": CameraInfo}
    heard = [ros.listen(f"/depth/{name}", kind) for name, kind in kinds.items()]
    ros.offer({"/real/camera_info": CameraInfo, "/real/pose": PoseStamped})
    ros.pause(0.5)
    entries = []
    for index in range(20):
        pose, stamp = PoseStamped(), START + index * STEP
        pose.pose.position.x = index / 10
        ros.publish("/real/camera_info", info_message(48, 40, 48.0), stamp)
        ros.publish("/real/pose", pose, stamp)
        ros.until(lambda index=index: all(len(messages) > index for messages in heard))
        bundle, depth, colour, info = (messages[index] for messages in heard)
        assert bundle.header == depth.header == colour.header == info.header and info.k[0] == 48
        assert depth.encoding == "32FC1" and bytes(depth.data) == DepthBundle.from_bytes(bundle.data).centre().tobytes()
        entries.append(Entry("/depth/bundle", "ros2_ipd/msg/DepthBundle", stamp, {"data": bundle.data}))
        entries.append(image_entry("/depth/color/image_raw", stamp, picture := np.reshape(colour.data, (40, 48, 3))))
    process.finish(signal.SIGTERM)
    assert ipd("train", "depth", write_bag(tmp_path / "a.mcap", entries), "--epochs", 10, "--out", tmp_path).status == 0
    losses = torch.load(tmp_path / "checkpoint.pt")["losses"]
    assert np.mean(losses[-3:]) < 0.7 * np.mean(losses[:3])

    cv2.imwrite(str(tmp_path / "odd.png"), picture := cv2.resize(picture, (75, 53)))
    assert (
        ipd(
            "predict",
            "depth",
            tmp_path / "depth.pt",
            tmp_path / "odd.png",
            "--out",
            tmp_path,
            "--onnx",
            tmp_path / "depth.onnx",
        ).status
        == 0
    )
    import openvino

    exported = openvino.Core().compile_model(tmp_path / "depth.onnx", "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    depth = exported(picture[None, ..., ::-1].transpose(0, 3, 1, 2) / np.float32(255))[0][0]
    assert depth.shape == (53, 75) and np.isclose(depth, np.load(tmp_path / "odd.npy"), rtol=1e-3).mean() > 0.995


def test_the_node_folds_a_frame_larger_than_shared_memory(ros):
    from graph import image_message, info_message
    from sensor_msgs.msg import CameraInfo, Image

    from ros2_ipd import msg

    ros.run_node(
        "bundled_depth", supersampled_depth="/big/depth", supersampled_image="/big/image", supersampled_info="/big/info"
    )
    bundles, colours, infos = (
        ros.listen(f"/depth/{name}", kind)
        for name, kind in (("bundle", msg.DepthBundle), ("color/image_raw", Image), ("camera_info", CameraInfo))
    )
    ros.offer({"/big/depth": Image, "/big/image": Image, "/big/info": CameraInfo}, qos=1)
    depth = np.tile(np.where(np.arange(6400) < 3003, np.float32(2), np.float32(np.nan)), (4800, 1))
    ros.publish("/big/info", info_message(6400, 4800, 5000.0), START)
    ros.publish("/big/image", image_message(np.isfinite(depth) * np.uint8(200)), START)
    ros.publish("/big/depth", image_message(depth, "32FC1"), START)
    ros.until(lambda: bundles and colours and infos)
    edge = DepthBundle.from_bytes(bundles[0].data).cropped(7, 300, 1, 1).dense()[0, 0]
    assert edge[:10].tolist() == pytest.approx([2] * 3 + [np.inf] * 7, rel=1e-3)
    assert (colours[0].data[300], infos[0].width, infos[0].k[0], infos[0].k[2]) == (60, 640, 500, 319.5)


def test_a_small_study_writes_its_report(ipd, tmp_path, browser):
    assert ipd("depth-study", "--out", tmp_path, "--size", 32, "--epochs", 1, "--every", 24).status == 0
    experiments = json.loads((tmp_path / "study.json").read_text())["experiments"]
    assert [row["in_empty_space"] + row["on_near"] + row["on_far"] for row in experiments] == pytest.approx([1] * 5)
    page = browser.new_page()
    page.goto((tmp_path / "report.html").as_uri())
    assert page.locator("tr").count() == 6 and page.evaluate("document.images[0].naturalWidth") > 500
