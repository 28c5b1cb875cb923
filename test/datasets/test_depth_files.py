"""Depth as other simulators save it, through `ipd fold`."""

import cv2
import numpy as np
import OpenEXR
import pytest

from ros2_ipd.depth import DepthBundle
from ros2_ipd.depth.given import is_anti_aliased
from ros2_ipd.render import Camera, optical_pose
from ros2_ipd.render.scene_file import load_scene

GROUND = np.tile(np.linspace(4, 2, 40, dtype=np.float32)[:, None], 60)
SKY = np.arange(40)[:, None] < np.full(60, 20)


def saved(tmp_path, name, depth):
    (file := tmp_path / "big" / name).parent.mkdir(parents=True, exist_ok=True)
    if isinstance(depth, dict):
        OpenEXR.File({"type": OpenEXR.scanlineimage}, depth).write(str(file))
    else:
        np.save(file, depth) if name.endswith("npy") else cv2.imwrite(str(file), depth)


def assert_ground_under_sky(ipd, tmp_path, *words):
    assert ipd("fold", "big", "--out", "set", *words).status == 0
    (file,) = tmp_path.glob("set/bundles/*")
    farthest = DepthBundle.from_bytes(file.read_bytes()).farthest()
    assert not np.isfinite(farthest[:2]).any() and farthest[2:] == pytest.approx(GROUND[20::10, ::10], rel=2e-3)


def under(sky, unit=1):
    return np.where(SKY, sky, GROUND * unit).astype(np.float32)


@pytest.mark.parametrize(
    ("name", "depth"),
    [
        ("a.png", under(65535, 1000).astype(np.uint16)),
        ("a.npy", under(np.inf)[..., None]),
        ("a.npy", under(65504).astype(np.float16)),
        ("a.exr", {"RGB": np.dstack([under(1e10)] * 3)}),
        ("a.exr", {"ViewLayer.Combined.R": GROUND * 0, "ViewLayer.Depth.Z": under(1e10)}),
    ],
)
def test_each_kind_of_file_gives_the_same_depth(ipd, tmp_path, name, depth):
    saved(tmp_path, f"depth/{name}", depth)
    assert_ground_under_sky(ipd, tmp_path)


@pytest.mark.parametrize(
    ("depth", "question", "answer"),
    [
        (under(np.nan, 1000), "Set depth_unit", ("--depth-unit", "mm")),
        (under(1000), "set max_depth to 1000", ("--max-depth", 1000)),
        (under(50), "set max_depth to 50", ("--max-depth", 50)),
        (under(60000, 1000).astype(np.uint16), "set max_depth to 60", ("--max-depth", 60)),
    ],
)
def test_what_looks_wrong_is_asked_about(ipd, tmp_path, depth, question, answer):
    saved(tmp_path, "depth/a.npy", depth)
    assert question in ipd.refusal("fold", "big", "--out", "set")
    assert_ground_under_sky(ipd, tmp_path, *answer)


@pytest.mark.parametrize(
    ("name", "depth", "cause"),
    [
        ("a.npy", under(1, 0.1), "depth buffer"),
        ("a.npy", 1 - 0.1 / GROUND, "depth buffer"),
        ("a.npy", -GROUND, "negative"),
        ("a.png", np.dstack([GROUND, GROUND * 9, GROUND]).astype(np.uint8), "channels differ"),
        ("a.exr", {"U": GROUND, "V": GROUND}, "Which of its channels"),
        ("distance_to_camera_0000.npy", GROUND, "needs --along-rays"),
    ],
)
def test_what_is_not_depth_is_refused(ipd, tmp_path, name, depth, cause):
    saved(tmp_path, f"depth/{name}", depth)
    assert cause in ipd.refusal("fold", "big", "--out", "set")


@pytest.mark.parametrize(("depths", "images"), [("depth/", "images/"), ("", "")])
def test_isaacs_names(ipd, tmp_path, depths, images):
    saved(tmp_path, f"{depths}distance_to_image_plane_0007.npy", under(np.inf))
    saved(tmp_path, f"{depths}distance_to_camera_0007.npy", under(np.inf, 2))
    for number in (7, 8):
        saved(tmp_path, f"{images}rgb_000{number}.png", np.full((40, 60, 4), number, np.uint8))
    assert_ground_under_sky(ipd, tmp_path)
    assert (cv2.imread(str(tmp_path / "set/images/distance_to_image_plane_0007.png")) == 7).all()


FILTERS = {
    "none": lambda fine: fine[::4, ::4],
    "a box": lambda fine: cv2.resize(fine, (160, 120), interpolation=cv2.INTER_AREA),
    "a Gaussian": lambda fine: cv2.GaussianBlur(fine, (0, 0), 4)[::4, ::4],
    "an enlargement": lambda fine: cv2.resize(fine[::20, ::20], (160, 120)),
}


@pytest.mark.parametrize("has_sky", [False, True])
@pytest.mark.parametrize("name", FILTERS)
def test_anti_aliased_depth_is_refused(ipd, tmp_path, name, has_sky):
    y, x = (np.indices((480, 640)) + 0.5) / 4
    fine = np.where(np.hypot(x - 80, y - 60) < 41.3, 3 + x / 500, 0 if has_sky else 9 - y / 100).astype(np.float32)
    saved(tmp_path, "depth/a.npy", FILTERS[name](fine))
    if name != "none":
        assert "anti-aliased" in ipd.refusal("fold", "big", "--out", "set") and not list(tmp_path.glob("set/bundles/*"))
    assert ipd("fold", "big", "--out", "set", *["--keep-anti-aliased"] * (name != "none")).status == 0


def test_a_cropped_exr_and_pictures_that_count_from_one(ipd, tmp_path):
    for number in range(3):
        saved(tmp_path, f"depth/depth_{number}.npy", GROUND)
        saved(tmp_path, f"images/rgb_{number + 1}.png", np.zeros((40, 60), np.uint8))
    assert "numbered alike" in ipd.refusal("fold", "big", "--out", "set")
    header = {"type": OpenEXR.scanlineimage, "displayWindow": (np.int32([0, 0]), np.int32([99, 99]))}
    OpenEXR.File(header, {"Z": GROUND}).write(str(tmp_path / "big/depth/depth_3.exr"))
    assert "data window" in ipd.refusal("fold", "big", "--out", "set")


@pytest.mark.parametrize("roll", [0, 0.8, 1.5])
def test_ground_that_runs_off_to_the_horizon_is_not_taken_for_a_filter(roll):
    camera = Camera.centred(640, 480, 560.0, optical_pose((-3, 0, 0.6), 0.2, 0.1, roll))
    assert not is_anti_aliased(load_scene("lunar:77").render_bundle(camera, 1).centre())
