"""Bundles as other tools read them."""

import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
import trimesh
from bagging import Entry, image_entry, write_bag
from frames import START, STEP
from PIL import Image

from ros2_ipd.datasets.depth_frames import read_depth_frames
from ros2_ipd.depth import DepthBundle
from ros2_ipd.render import cubes

CUBES = Path(__file__).parents[1] / "released/0.1.0/data_sets/cubes"


def bundle_of(folder, stem):
    return DepthBundle.from_bytes(Path(folder, f"bundles/{stem}.ipdb").read_bytes())


def test_arrays_and_pngs_hold_the_samples_and_the_centres(ipd):
    for kind in ("npy", "png"):
        assert "Wrote 5" in ipd("export", CUBES, "--format", kind, "--out", "out").out
    bundle, dense, png = bundle_of(CUBES, "027m_03"), np.load("out/027m_03.npy"), Image.open("out/027m_03.png")
    assert dense.dtype == np.float32 and np.array_equal(dense, bundle.dense())
    assert png.mode == "I;16" and np.abs(np.array(png) - 1000 * dense[..., 3]).max() <= 0.51


def test_every_point_lies_on_the_scene_and_has_its_colour(ipd):
    ipd("render", "--scene", "cubes", "--width", 32, "--count", 1, "--out", "set")
    assert ipd("export", "set", "--format", "ply", "--out", "out").status == 0
    cloud, edges = trimesh.load("out/027m_00.ply"), bundle_of("set", "027m_00").edge_mask(0.1).sum()
    points, red = cloud.vertices, cloud.colors[:, 0]
    assert len(points) == 32 * 32 + 99 * edges and edges > 50
    on_board, on_cube = np.abs(points[:, 2] - 27) < 0.03, np.zeros(len(points), bool)
    for mesh in cubes.cube_scene(27, 0).meshes[2:]:
        cube = trimesh.Trimesh(mesh.vertices, mesh.faces)
        outside = ((points - cube.centroid) @ cube.face_normals.T).max(axis=1) - cubes.CUBE / 2
        on_cube |= np.abs(outside) < 0.02  # a twentieth of a pixel
    assert (on_board ^ on_cube).all() and np.median(red[on_cube]) > 40 and (red[on_board] == 0).sum() > 700


def test_a_bag_of_bundles_alone_exports_with_no_false_wall(ipd, caplog):
    bundle = DepthBundle.from_supersampled(np.array([[2.0, np.inf, 65.0, 70.0]]), 1)
    data = np.frombuffer(bundle.to_bytes(), np.uint8)
    entries = [Entry("/depth/bundle", "ros2_ipd/msg/DepthBundle", START + n * STEP, {"data": data}) for n in range(2)]
    bag = write_bag(Path("a.mcap"), entries)
    frames = read_depth_frames(bag, every_bundle=True)
    unpickled = pickle.loads(pickle.dumps(frames))  # as a DataLoader's worker gets them
    assert unpickled.bundle(0).to_bytes() == frames.bundle(0).to_bytes()
    assert ipd("export", bag, "--format", "png", "--out", "out").status == 0
    png = np.array(Image.open(f"out/000001_{START + STEP:019}.png"))
    assert png[0].tolist() == pytest.approx([2000, 0, 65000, 0], rel=1e-3) and "1 pixels are beyond" in caplog.text
    assert "need a calibration" in ipd.refusal("export", bag, "--format", "ply", "--out", "out")


def test_an_export_runs_again_and_replaces_nothing(ipd):
    shutil.copytree(CUBES, "set")
    assert [ipd("export", "set", "--format", "png", "--out", "out").status for _ in range(2)] == [0, 0]
    assert "holds something else" in ipd.refusal("export", "set", "--format", "png", "--out", "set/images")
    assert Path("set/images/027m_00.png").read_bytes() == (CUBES / "images/027m_00.png").read_bytes()


def test_frames_with_no_picture_or_a_repeated_stamp_are_exported_too(ipd):
    entries = [image_entry("/depth/color/image_raw", START, np.zeros((1, 1), np.uint8))]
    for depth, step in enumerate((0, 1, 1, 2), 1):
        data = np.frombuffer(DepthBundle.from_supersampled([[float(depth)]], 1).to_bytes(), np.uint8)
        entries.append(Entry("/depth/bundle", "ros2_ipd/msg/DepthBundle", START + step * STEP, {"data": data}))
    assert ipd("export", write_bag(Path("a.mcap"), entries), "--format", "npy", "--out", "out").status == 0
    assert [np.load(file).item() for file in sorted(Path("out").iterdir())] == pytest.approx([1, 2, 3, 4], rel=1e-3)

    (shutil.copytree(CUBES, Path("set")) / "images/027m_01.png").unlink()
    assert "Wrote 5" in ipd("export", "set", "--format", "ply", "--out", "out").out
    assert (trimesh.load("out/027m_01.ply").colors == 255).all()
