"""Depth for the pictures of other cameras, and depth networks as files."""

import re
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import onnx
import openvino
import pytest
import torch

from ros2_ipd import IpdError
from ros2_ipd.camera.lens import Lens
from ros2_ipd.cli import main
from ros2_ipd.datasets.depth_frames import read_depth_frames
from ros2_ipd.render import Camera
from ros2_ipd.training.depth_data import image_tensor
from ros2_ipd.training.depth_file import load_network
from ros2_ipd.training.depth_network import DepthNetwork, Design
from ros2_ipd.training.depth_prediction import predict
from ros2_ipd.training.depth_scoring import score_network
from ros2_ipd.training.monodepth2 import Monodepth2
from ros2_ipd.training.split import split_by_sequence

TRAINED = Camera(96, 64, 80.0, 80.0, 47.5, 29.0)
COMPARED = 40  # frames; a render of another size has other grain, and ten frames would show its luck
BARREL = (-0.2, 0.03, 0.001, 0.0, 0.0)
CAMERAS = {
    "the same": TRAINED,
    "twice the size": TRAINED.scaled(2),
    "of an odd size": Camera(331, 200, 276.0, 276.0, 165.0, 92.0),
    "half the size": TRAINED.scaled(0.5),
    "narrower": Camera(96, 64, 130.0, 130.0, 47.5, 31.5),
    "wider": Camera(200, 100, 110.0, 110.0, 99.5, 49.5),
    "off centre, with tall pixels": Camera(150, 100, 160.0, 120.0, 60.0, 58.0),
    "distorted": Camera(192, 128, 150.0, 150.0, 95.5, 63.5, lens=Lens.of("plumb_bob", BARREL)),
}


class Reader(DepthNetwork):
    """Its log odds of depth are the row's slope, plus the red that is painted on the pixel."""

    def __init__(self, calibrated=True, crop=(96, 64)):
        super().__init__(Design(1.0, 10.0, "single", TRAINED, calibrated, crop))
        self.gain = torch.nn.Parameter(torch.ones(()))

    def raw(self, image, slopes):
        return self.gain * (slopes[:, None, :, None] + image[:, :1])


def painted(camera):
    """A picture whose red grows with each ray's x / z, and what Reader should make of it. The rays are OpenCV's."""
    pixels = np.indices((camera.height, camera.width))[::-1].reshape(2, -1).T.astype(float)
    matrix = np.array([[camera.fx, 0, camera.cx], [0, camera.fy, camera.cy], [0, 0, 1]])
    rays = cv2.undistortPoints(pixels[:, None], matrix, np.array(BARREL) if camera.lens else None)
    x, y = rays.reshape(camera.height, camera.width, 2).transpose(2, 0, 1)
    red = 0.5 + x / 2
    return np.dstack([0 * red, 0 * red, np.rint(255 * red)]).astype(np.uint8), 10 ** (1 / (1 + np.exp(-y - red)))


@pytest.mark.parametrize("name", CAMERAS)
def test_each_pixel_gets_the_depth_of_its_own_ray(name):
    image, wanted = painted(CAMERAS[name])
    errors = predict(Reader(), image, CAMERAS[name]) / wanted - 1
    assert np.abs(errors).max() < 0.008  # half of the network's pixel along each axis, and a grey level
    if name in ("the same", "twice the size"):  # their pixels are the network's
        assert abs(errors.mean()) < 0.0003


def test_with_no_camera_the_field_of_view_across_is_the_same():
    image, wanted = painted(TRAINED.scaled(3))
    assert predict(Reader(), image[24:-24]) == pytest.approx(wanted[24:-24], rel=0.005)


def test_an_edge_stays_in_place_and_gains_no_depths_between():
    class Step(Reader):
        def raw(self, image, slopes):
            return torch.where(image[:, :1] > 0.5, 2.0, -2.0)

    image = np.zeros((192, 288), np.uint8)
    image[:, 100:] = 255  # a third of the way through one of the network's pixels
    depth = predict(Step(), image)
    assert len(np.unique(depth)) == 2 and ((depth > 5) == (image > 0)).all()


def test_views_far_from_the_training_one_get_no_depth():
    wide = replace(TRAINED, fx=20.0, fy=80.0)
    depth = predict(Reader(), np.zeros((64, 96), np.uint8), wide)
    assert np.isnan(depth[0]).tolist() == [True] * 24 + [False] * 48 + [True] * 24
    with pytest.raises(IpdError, match="too little"):
        predict(Reader(), np.zeros((64, 96), np.uint8), replace(TRAINED, fx=400.0, fy=400.0))
    with pytest.raises(IpdError, match="does not know its training camera"):
        predict(Reader(calibrated=False), np.zeros((64, 96), np.uint8), TRAINED)


def test_a_fisheyes_own_pictures_get_a_depth_out_to_their_corners():
    network, fisheye = Reader(), replace(TRAINED, fx=30.0, fy=30.0, lens=Lens.of("equidistant", [0] * 4))
    network.design = replace(network.design, camera=fisheye)
    assert np.isfinite(predict(network, np.zeros((64, 96), np.uint8), fisheye)).all()


def test_a_network_that_has_seen_whole_frames_alone_gets_no_others():
    network, shapes = Reader(crop=None), set()
    network.register_forward_pre_hook(lambda _, given: shapes.add(given[0].shape[2:]))
    for name in ("narrower", "wider"):
        image, wanted = painted(CAMERAS[name])
        errors = predict(network, image, CAMERAS[name]) / wanted - 1
        assert np.nanmax(np.abs(errors)) < 0.015 and np.isnan(errors).any() == (name == "wider")
    assert shapes == {(64, 96)}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A network that has learnt lunar ground, from too many views to know them by heart.

    Its first frames are there at twice the size too.
    """
    folder = tmp_path_factory.mktemp("trained")
    for name, scale, count in (("small", 1, 200), ("large", 2, COMPARED)):
        size = ["--width", str(64 * scale), "--height", str(48 * scale), "--count", str(count)]
        assert main(["render", "--scene", "lunar:3", "--factor", "4", *size, "--out", str(folder / name)]) == 0
    assert main(["train", "depth", str(folder / "small"), "--epochs", "20", "--out", str(folder)]) == 0
    return folder


def error_on(ipd, trained, name, *flags):
    data = read_depth_frames(trained / name)
    images = [trained / name / f"images/{stem}.png" for stem in data.names[:COMPARED]]
    outcome = ipd("predict", "depth", trained / "depth.pt", *images, "--out", name, *flags)
    assert ("53° across" in outcome.out) == (not flags)
    ratios = np.array([np.load(f"{name}/{image.stem}.npy") / data.bundle(i).centre() for i, image in enumerate(images)])
    return np.abs(ratios[ratios > 0] - 1).mean()


def test_twice_the_size_has_the_error_of_the_training_size(ipd, trained):
    small = error_on(ipd, trained, "small")
    assert error_on(ipd, trained, "large") < 1.1 * small
    assert error_on(ipd, trained, "large", "--camera", trained / "small/camera.yaml") < 1.1 * small
    wanted, image = np.load("small/00000_0.npy"), image_tensor(cv2.imread(str(trained / "large/images/00000_0.png")))
    unresized = load_network(trained / "depth.pt")(image[None])[0].detach().numpy()
    ours, plain = (np.abs(depth[::2, ::2] / wanted - 1).mean() for depth in (np.load("large/00000_0.npy"), unresized))
    assert ours < plain / 2


def test_the_log_has_the_progress_and_the_comparison_with_a_constant(trained):
    log = (trained / "training.log").read_text()
    _, held_out = split_by_sequence(read_depth_frames(trained / "small").sequences)
    accuracy = score_network(load_network(trained / "depth.pt"), trained / "small", held_out)
    ((error, constant),) = re.findall(r"error is (\S+)%, against (\S+)% for the best constant depth", log)
    assert "Step 400 of 400" in log and float(error) == pytest.approx(100 * accuracy["error"], abs=0.02)
    assert float(constant) == pytest.approx(100 * accuracy["constant_error"], abs=0.02)


def test_the_onnx_model_says_what_it_expects_and_takes_any_size(ipd, trained):
    picture = trained / "small/images/00000_0.png"
    assert "53.1 degrees" in ipd("predict", "depth", trained / "depth.pt", picture, "--onnx", "depth.onnx").out
    properties = {entry.key: entry.value for entry in onnx.load("depth.onnx").metadata_props}
    assert (properties["fx"], properties["width"], properties["height"]) == ("64.0", "64", "48")
    model = openvino.Core().compile_model("depth.onnx", "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    image, wanted = cv2.imread(str(picture)), np.load("depth/00000_0.npy")
    for scale in (1, 3):
        batch = np.stack([image[..., ::-1].repeat(scale, 0).repeat(scale, 1).transpose(2, 0, 1)] * 2)
        depth = model(batch / np.float32(255))[0][1]
        assert np.isclose(depth, wanted.repeat(scale, 0).repeat(scale, 1), rtol=1e-3).mean() > 0.995
    cv2.imwrite("low.png", image[4:-4])
    ipd("predict", "depth", trained / "depth.pt", "low.png")
    depth = model(image[None, 4:-4, :, ::-1].transpose(0, 3, 1, 2) / np.float32(255))[0][0]
    assert np.isclose(depth, np.load("depth/low.npy"), rtol=1e-3).mean() > 0.995


def test_scoring_allows_for_the_sets_camera(trained):
    small, large = (
        score_network(load_network(trained / "depth.pt"), trained / name, range(COMPARED))
        for name in ("small", "large")
    )
    assert large["error"] < 1.1 * small["error"]


def test_predictions_replace_predictions_and_nothing_else(ipd, trained):
    words = ("predict", "depth", trained / "depth.pt", trained / "small/images/00000_0.png")
    assert [ipd(*words).status, ipd(*words).status] == [0, 0]
    ipd("export", trained / "large", "--format", "npy", "--out", "truth")
    assert "did not write" in ipd.refusal(*words, "--out", "truth") and np.load("truth/00000_0.npy").ndim == 3
    assert "would write over" in ipd.refusal(*words, "--onnx", trained / "depth.pt")


def test_a_calibration_of_another_shape_is_refused(ipd, trained):
    cv2.imwrite("square.png", np.zeros((48, 48), np.uint8))
    words = ("predict", "depth", trained / "depth.pt", "square.png", "--camera", trained / "small/camera.yaml")
    assert "48x48, and its calibration is for 64x48" in ipd.refusal(*words) and not Path("depth/square.npy").exists()


def test_a_network_of_the_release_predicts_as_it_is(ipd, trained):
    network = Monodepth2(Design(2.0, 9.0, "two_layers")).eval()
    assert {name.split(".")[0] for name in network.state_dict()} == {"encoder", "reduce", "blend", "head"}
    torch.save({"format": 1, "shape": [2.0, 9.0, True], "weights": network.state_dict()}, "old.pt")
    picture = trained / "large/images/00000_0.png"
    assert "does not know its training camera" in ipd("predict", "depth", "old.pt", picture).out
    wanted = network(torch.tensor(cv2.imread(str(picture))[None, ..., ::-1] / 255).float().permute(0, 3, 1, 2))
    assert np.load("depth/00000_0.npy") == pytest.approx(wanted[0].detach().numpy(), rel=1e-4)
    words = ("predict", "depth", "old.pt", picture, "--camera", trained / "large/camera.yaml")
    assert "cannot allow for another" in ipd.refusal(*words)


def test_a_later_network_is_refused_by_its_format():
    torch.save({"format": 3}, "depth.pt")
    with pytest.raises(IpdError, match="has format 3"):
        load_network("depth.pt")
