import random
import re
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import trimesh
from rays import RayCaster, polar_view, quad, share_agreeing

from ros2_ipd import IpdError
from ros2_ipd.camera.calibrated import camera_from
from ros2_ipd.camera.calibration import Calibration
from ros2_ipd.depth import DepthBundle
from ros2_ipd.render import Camera, Mesh, Scene, Sun, Surface, optical_pose
from ros2_ipd.render.cubes import LIGHT, cube_camera, cube_scene
from ros2_ipd.render.scene_file import load_scene

AHEAD = Camera(40, 30, 50.0, 45.0, 18.3, 15.9, np.eye(4))
WALL = quad([(-99, -99, 8), (99, -99, 8), (99, 99, 8), (-99, 99, 8)])


def rays(camera, factor):
    """x / z and y / z of each sample, as (H, W, S)."""
    v, u, row, column = np.indices((camera.height, camera.width, factor, factor))
    x, y = (
        (u + (column + 0.5) / factor - 0.5 - camera.cx) / camera.fx,
        (v + (row + 0.5) / factor - 0.5 - camera.cy) / camera.fy,
    )
    return x.reshape(camera.height, camera.width, -1), y.reshape(camera.height, camera.width, -1)


def as_grid(dense):
    height, width, count = dense.shape
    factor = round(count**0.5)
    return dense.reshape(height, width, factor, factor).transpose(0, 2, 1, 3).reshape(height * factor, width * factor)


@pytest.fixture(scope="module")
def lunar_bundle():
    return load_scene("lunar:5").render_bundle(Camera.centred(96, 64, 60.0, optical_pose((3, 0, 0.8), np.pi, 0.2)), 6)


@pytest.mark.parametrize("terrain", ["01", "04", "11"])
def test_samples_agree_with_embree(polar, terrain):
    pytest.importorskip("embreex", reason="needs Embree")
    scene, camera = polar_view(polar, terrain, 320, 240)
    bundle = DepthBundle.from_bytes(scene.render_bundle(camera).to_bytes())
    assert share_agreeing(bundle.dense(), RayCaster(scene, camera, 10).depth()) >= 0.9999
    assert bundle.dense().nbytes >= 25 * len(bundle.to_bytes())


def test_wires_a_fifth_of_a_pixel_wide_are_kept_and_nothing_lies_between():
    pytest.importorskip("embreex", reason="needs Embree")
    rng, width = np.random.default_rng(0), 0.2 * 2 / AHEAD.fx
    wires = [
        quad([(a, -1, 2), (a + width, -1, 2), (b + width, 1, 2), (b, 1, 2)]) for a, b in rng.uniform(-0.7, 0.7, (9, 2))
    ]
    scene = Scene([WALL, *wires])
    bundle = scene.render_bundle(AHEAD)
    assert share_agreeing(dense := bundle.dense(), RayCaster(scene, AHEAD, 10).depth()) >= 0.9999
    assert (np.isclose(dense, 2, rtol=1e-3) | np.isclose(dense, 8, rtol=1e-3)).all()
    assert (bundle.nearest() < 3).any(axis=1).all()


@pytest.mark.parametrize("factor", [1, 2, 7, 10, 16])
def test_a_floor_that_passes_behind_the_camera(factor):
    floor = quad([(-900, 1.5, -50), (900, 1.5, -50), (900, 1.5, 70), (-900, 1.5, 70)])
    dense, (_, y) = Scene([floor]).render_bundle(AHEAD, factor).dense(), rays(AHEAD, factor)
    assert dense.shape == (30, 40, factor**2) and dense.dtype == np.float32
    assert share_agreeing(dense, np.where(y > 1.5 / 70, 1.5 / np.maximum(y, 1e-9), np.inf)) == 1


def test_the_inside_of_a_box_and_of_a_fine_sphere_have_no_cracks():
    room, (x, y) = trimesh.creation.box((2, 1, 6)), rays(AHEAD, 10)
    wanted = np.minimum(np.minimum(1 / np.abs(x), 0.5 / np.abs(y)), 3)
    assert share_agreeing(Scene([Mesh(room.vertices, room.faces)]).render_bundle(AHEAD).dense(), wanted) == 1
    ball = trimesh.creation.icosphere(5)
    wide = Camera(64, 64, 8.0, 8.0, 32, 32, optical_pose((0.5, 0.3, 0.7), 1.0, 0.3, 0.2))
    assert np.isfinite(Scene([Mesh(ball.vertices, ball.faces)]).render_bundle(wide, 16).farthest()).all()


def test_maps_are_those_of_the_dense_samples(lunar_bundle):
    dense = lunar_bundle.dense()
    hits = np.isfinite(dense)
    mean = np.where(hits.any(axis=2), dense.sum(axis=2, where=hits) / hits.sum(axis=2).clip(1), np.inf)
    assert 0 < hits.mean() < 1
    for name, wanted in {
        "nearest": dense.min(axis=2),
        "farthest": dense.max(axis=2),
        "centre": dense[..., 21],
        "mean": mean,
    }.items():
        np.testing.assert_allclose(getattr(lunar_bundle, name)(), wanted, rtol=1e-4)
    assert lunar_bundle.edge_mask()[hits.any(axis=2) & ~hits.all(axis=2)].all()
    assert np.array_equal(lunar_bundle.cropped(5, 9, 30, 41).dense(), dense[5:35, 9:50])
    np.testing.assert_allclose(as_grid(lunar_bundle.mirrored().dense()), as_grid(dense)[:, ::-1], rtol=1e-6)


def test_colour_boxes_and_depth_line_up():
    scene, camera = cube_scene(60, 0.2), cube_camera(64)
    view, bundle = scene.render(camera, LIGHT, 10), scene.render_bundle(camera)
    on_cubes = bundle.dense() < 30
    assert np.array_equal(view.aliased_colour[..., 0] > 0, bundle.centre() < 30)
    assert np.array_equal(view.colour[..., 0] > 0, on_cubes.any(axis=2))
    rows, columns = np.nonzero(as_grid(on_cubes)[:320, :320])
    assert view.boxes.xyxy[0] * 10 == pytest.approx([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1])
    plate = Mesh(np.array([(-9, -9, 2), (0.01, -9, 2), (0.01, 9, 2), (-9, 9, 2.0)]), WALL.faces, Surface((1, 1, 1)))
    edge = Scene([plate]).render(AHEAD, Sun(sun_elevation=-90, ambient=0), 16).colour[15, :, 0]
    assert edge.sum() == pytest.approx(18.3 + 0.5 + 0.25, abs=0.07)


def test_shadows_fall_where_geometry_says():
    pole, ground = trimesh.creation.box((0.2, 0.2, 2)), quad([(-3, -3, 0), (3, -3, 0), (3, 3, 0), (-3, 3, 0)])
    above = Camera.centred(60, 60, 1000.0, optical_pose((0, 0, 100), np.pi / 2, np.pi / 2))
    row = (
        Scene([ground, Mesh(pole.vertices, pole.faces)])
        .render(above, Sun(sun_azimuth=180, sun_elevation=30, ambient=0))
        .colour[30, :, 0]
    )
    assert np.flatnonzero(row < 0.1).tolist() == list(range(31, 48))  # 0.1 m to 0.1 + 1 / tan 30 degrees


@pytest.mark.parametrize("seed", range(4))
def test_folding_moves_no_sample_by_a_thousandth(seed):
    rng = np.random.default_rng(seed)
    grid = (
        10 ** rng.uniform(-2, 4, (20, 30)).repeat(4, 0).repeat(4, 1)
        * (1 + rng.normal(0, 10.0 ** (-1 - seed), (80, 120)))
    ).astype("f4")
    assert (
        share_agreeing(as_grid(DepthBundle.from_bytes(DepthBundle.from_supersampled(grid, 4).to_bytes()).dense()), grid)
        == 1
    )


def test_no_return_is_infinity_and_is_never_averaged():
    millimetres = np.array([[2000, 0, 0, 0], [2000, 2000, 0, 0]], np.uint16)
    metres = np.array([[2, np.nan, np.inf, 0], [2, 2, -np.inf, -1]])
    for depth in (millimetres, millimetres.astype(">u2"), metres, metres.astype(np.float32)):
        bundle = DepthBundle.from_supersampled(depth, 2)
        np.testing.assert_allclose(bundle.dense(), [[[2, np.inf, 2, 2], [np.inf] * 4]], rtol=3e-4)
        np.testing.assert_allclose(bundle.mean(), [[2, np.inf]], rtol=3e-4)


def test_a_wall_has_one_depth_though_its_rays_differ():
    x, y = rays(AHEAD, 3)
    bundle = DepthBundle.from_supersampled(
        as_grid(8 * np.sqrt(1 + x**2 + y**2)), 3, along_rays=AHEAD.scaled(3).intrinsics
    )
    assert share_agreeing(bundle.dense(), 8) == 1


def test_the_documented_reader_works_without_this_package(lunar_bundle):
    code = re.search(
        r"```python\n(import struct.*?)```", (Path(__file__).parents[2] / "docs/depth.md").read_text(), re.DOTALL
    )[1]
    exec(code, names := {})
    assert "ros2_ipd" not in code
    np.testing.assert_allclose(names["read_bundle"](lunar_bundle.to_bytes()), lunar_bundle.dense(), rtol=1e-5)


def test_mangled_bundles_are_refused_or_unchanged(lunar_bundle):
    data, rng, refused = lunar_bundle.to_bytes(), random.Random(0), 0
    for trial in range(600):
        place = rng.randrange(40 if trial % 2 else len(data))
        mangled = rng.choice(
            [data[:place], data[:place] + rng.randbytes(rng.randint(1, 4)) + data[place + 1 :], data + b"x"]
        )
        try:
            assert np.array_equal(DepthBundle.from_bytes(mangled).dense(), lunar_bundle.dense())
        except IpdError:
            refused += 1
    assert refused > 580


def test_input_past_the_limits_is_refused_under_a_cap_on_memory(lunar_bundle, tmp_path):
    (tmp_path / "huge.ipdb").write_bytes(
        struct.pack("<4sHHIII", b"IPDB", 1, 16, 60000, 60000, 9) + lunar_bundle.to_bytes()[20:]
    )
    script = """if True:
        import resource, numpy as np, pytest
        from ros2_ipd import IpdError, pair_boxes
        from ros2_ipd.depth import DepthBundle
        from ros2_ipd.render import Camera, Mesh, Scene
        resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
        one = Mesh(np.eye(3), np.array([[0, 1, 2]]))
        for attempt in (
            lambda: DepthBundle.from_bytes(open("huge.ipdb", "rb").read()),
            lambda: Scene([one]).render_bundle(Camera.centred(8000, 8000, 9.0, np.eye(4))),
            lambda: Scene([one]).render(Camera.centred(90000, 90000, 9.0, np.eye(4))),
            lambda: Scene([Mesh(one.vertices, np.broadcast_to(one.faces, (10**9, 3)))]),
            lambda: pair_boxes(np.ones((10**5, 4)), np.ones((10**5, 4)), (9, 9)),
        ):
            with pytest.raises(IpdError, match="limit"):
                attempt()
    """
    subprocess.run([sys.executable, "-c", script], check=True, cwd=tmp_path)


def test_a_full_size_bundle_renders_in_under_500_megabytes(polar):
    script = f"""if True:
        import pathlib, re, rays
        scene, camera = rays.polar_view(pathlib.Path({str(polar)!r}), "04", 1936, 1216)
        scene.render_bundle(camera).to_bytes()
        print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
    """
    assert int(subprocess.check_output([sys.executable, "-c", script], cwd=Path(__file__).parents[1])) < 500e3 / 1.024


@pytest.mark.parametrize("suffix", ["obj", "PLY", "stl", "glb"])
def test_a_scene_file_places_each_kind_of_mesh(tmp_path, suffix):
    trimesh.creation.box((1, 2, 4)).export(tmp_path / f"café 1.{suffix}", file_type=suffix.lower())
    text = f"meshes:\n  - file: caf*.{suffix}\n    label: 7\n    scale: 0.5\n\n"
    text += "    rpy_degrees: [90, 0, 0]\n    position: [0, 0, 5.5]\n"
    (tmp_path / "scene.YAML").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    scene = load_scene(str(tmp_path / "scene.YAML"))
    boxes = scene.render(AHEAD, factor=10).boxes
    assert scene.render_bundle(AHEAD).nearest().min() == pytest.approx(5, rel=1e-3) and boxes.classes.tolist() == ["7"]
    assert boxes.xyxy[0] == pytest.approx([18.8 - 2.5, 16.4 - 9, 18.8 + 2.5, 16.4 + 9], abs=0.1)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("meshes:\n  - file: a.obj\n    postion: [0, 0, 0]", "Did you mean 'position'?"),
        ("meshes:\n\t- file: a.obj", "not valid YAML"),
        ("meshes:\n  - file: gone.obj", "gone.obj does not exist"),
        ("meshes:\n  - file: a.obj", "holds no triangles"),
        ("ground: {}", "meshes is missing"),
    ],
)
def test_bad_scenes(ipd, tmp_path, text, cause):
    (tmp_path / "scene.yaml").write_text(text)
    (tmp_path / "a.obj").write_text("v 0 0 0\n")
    assert cause in ipd.refusal("render", "--scene", tmp_path / "scene.yaml", "--out", tmp_path / "out")


def test_an_obj_file_as_people_save_it(tmp_path):
    (tmp_path / "a.obj").write_bytes(b"\xef\xbb\xbfv 0 0 1\r\n# caf\xe9\r\n  v 1 0 1\rv\t0\t1\t1\n\nv 5 5 5\nf 1 2 3")
    (mesh,) = Scene.from_files([tmp_path / "a.obj"]).meshes
    assert mesh.vertices[mesh.faces].tolist() == [[[0, 0, 1], [1, 0, 1], [0, 1, 1]]]


def test_binning_a_region_and_the_second_camera_of_a_stereo_pair():
    k, p = (500, 0, 319.5, 0, 500, 239.5, 0, 0, 1), (400, 0, 300, -48, 0, 400, 250, 0, 0, 0, 1, 0)
    binned = camera_from(Calibration(width=640, height=480, k=k, binning=(2, 2), roi=(120, 40, 400, 400)), np.eye(4))
    assert (binned.width, binned.height, *binned.intrinsics) == (200, 200, 250, 250, 99.5, 99.5)
    right = camera_from(Calibration(width=640, height=480, k=k, p=p, d=(0.1,)), np.eye(4), rectified=True)
    assert (*right.intrinsics, *right.pose[:3, 3]) == (400, 400, 300, 250, 0.12, 0, 0)


def test_render_resumes_and_refuses_to_mix_data_sets(ipd, tmp_path):
    words = ("render", "--scene", "cubes", "--width", 48, "--out", tmp_path)
    assert ipd(*words, "--count", 2).status == 0
    first = (file := tmp_path / "bundles/027m_00.ipdb").stat().st_mtime_ns
    assert ipd(*words, "--count", 4).status == 0 and file.stat().st_mtime_ns == first
    assert [len(list((tmp_path / name).iterdir())) for name in ("images", "aliased", "labels", "bundles")] == [4] * 4
    assert DepthBundle.from_bytes(file.read_bytes()).farthest().max() == pytest.approx(27, rel=1e-3)
    assert "factor is 10, not 4" in ipd.refusal(*words, "--factor", 4)


def test_render_at_given_poses_and_fold_files_agree(ipd, tmp_path):
    import cv2

    (tmp_path / "poses.csv").write_bytes(b"\xef\xbb\xbfx, y, z, qx, qy, qz, qw\r\n1, 0, -2, 0, 0, 0, 1\r\n")
    common = ("render", "--scene", "cubes", "--poses", tmp_path / "poses.csv", "--out")
    assert ipd(*common, tmp_path / "large", "--width", 160, "--height", 120, "--factor", 1).status == 0
    assert ipd(*common, tmp_path / "small", "--width", 40, "--height", 30, "--factor", 4).status == 0
    (large,), (small,) = (list(tmp_path.glob(f"{name}/bundles/*")) for name in ("large", "small"))
    (tmp_path / "large/depth").mkdir()
    cv2.imwrite(str(tmp_path / f"large/depth/{large.stem}.tif"), DepthBundle.from_bytes(large.read_bytes()).centre())
    assert ipd("fold", tmp_path / "large", "--factor", 4, "--out", tmp_path / "folded").status == 0
    folded, wanted = (
        DepthBundle.from_bytes(file.read_bytes()).dense() for file in (tmp_path / "folded/bundles" / large.name, small)
    )
    assert share_agreeing(folded, wanted) > 0.999 and wanted.max() == pytest.approx(62, rel=1e-3)
    assert (tmp_path / "folded/camera.yaml").read_text() == (tmp_path / "small/camera.yaml").read_text()
    assert cv2.imread(str(tmp_path / f"folded/images/{large.stem}.png")).shape == (30, 40, 3)
