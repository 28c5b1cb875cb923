"""Depth, colour and shadows against geometry and against Embree."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import trimesh
from rays import RayCaster, as_grid, polar_view, quad, rays, share_agreeing

from ros2_ipd.camera.calibrated import camera_from
from ros2_ipd.camera.calibration import Calibration
from ros2_ipd.depth import DepthBundle
from ros2_ipd.render import Camera, Mesh, Scene, Sun, Surface, optical_pose
from ros2_ipd.render.cubes import LIGHT, cube_camera, cube_scene

AHEAD = Camera(40, 30, 50.0, 45.0, 18.3, 15.9, np.eye(4))


WALL = quad([(-99, -99, 8), (99, -99, 8), (99, 99, 8), (-99, 99, 8)])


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


def test_a_full_size_bundle_renders_in_under_500_megabytes(polar):
    script = f"""if True:
        import pathlib, re, rays
        scene, camera = rays.polar_view(pathlib.Path({str(polar)!r}), "04", 1936, 1216)
        scene.render_bundle(camera).to_bytes()
        print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
    """
    assert int(subprocess.check_output([sys.executable, "-c", script], cwd=Path(__file__).parents[1])) < 500e3 / 1.024


def test_binning_a_region_and_the_second_camera_of_a_stereo_pair():
    k, p = (500, 0, 319.5, 0, 500, 239.5, 0, 0, 1), (400, 0, 300, -48, 0, 400, 250, 0, 0, 0, 1, 0)
    binned = camera_from(Calibration(width=640, height=480, k=k, binning=(2, 2), roi=(120, 40, 400, 400)), np.eye(4))
    assert (binned.width, binned.height, *binned.intrinsics) == (200, 200, 250, 250, 99.5, 99.5)
    right = camera_from(Calibration(width=640, height=480, k=k, p=p, d=(0.1,)), np.eye(4), rectified=True)
    assert (*right.intrinsics, *right.pose[:3, 3]) == (400, 400, 300, 250, 0.12, 0, 0)
