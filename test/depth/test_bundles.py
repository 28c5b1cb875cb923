"""Folding, reading and storing bundles."""

import random
import re
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from rays import as_grid, rays, share_agreeing

from ros2_ipd import IpdError
from ros2_ipd.depth import DepthBundle
from ros2_ipd.render import Camera, optical_pose
from ros2_ipd.render.scene_file import load_scene

AHEAD = Camera(40, 30, 50.0, 45.0, 18.3, 15.9, np.eye(4))


@pytest.fixture(scope="module")
def lunar_bundle():
    return load_scene("lunar:5").render_bundle(Camera.centred(96, 64, 60.0, optical_pose((3, 0, 0.8), np.pi, 0.2)), 6)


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
