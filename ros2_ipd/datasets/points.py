"""Depth as points in the camera's optical frame."""

import numpy as np

from ros2_ipd.arrays import Array, Floats, Pixels
from ros2_ipd.camera.pinhole import Camera
from ros2_ipd.depth.bundle import DepthBundle
from ros2_ipd.depth.layers import EDGE_JUMP

# The colours lie as PointCloud2's packed `rgb` has them.
POINT = np.dtype([*((axis, "<f4") for axis in "xyz"), *((name, "u1") for name in ("blue", "green", "red", "alpha"))])
WHITE = 255


def points_of(depth: Floats, camera: Camera) -> Floats:
    """(H, W, 3), on the rays through the pixels' middles."""
    v, u = np.indices(depth.shape) + 0.5
    with np.errstate(invalid="ignore"):  # no hit, on the optical axis
        return _on_rays(camera, u, v, depth)


def cloud_of(bundle: DepthBundle, camera: Camera, image: Pixels | None = None) -> Array:
    """POINTs: each pixel's centre sample, and every sample of a pixel at an edge. Each is on its own ray, so
    all lie on true surfaces, and an outline is as sharp as the bundle has it.
    """
    factor, centre, edges = bundle.factor, bundle.centre(), bundle.edge_mask(EDGE_JUMP)
    plain, samples = ~edges & np.isfinite(centre), bundle.samples(edges)
    hits = np.isfinite(samples)
    edge, sample = np.nonzero(hits)
    rows, columns = np.concatenate([np.nonzero(plain), np.array(np.nonzero(edges))[:, edge]], axis=1)
    down, across = np.divmod(np.concatenate([np.full(plain.sum(), factor // 2 * (factor + 1)), sample]), factor)
    depth = np.concatenate([centre[plain], samples[hits]])
    cloud = np.empty(len(depth), POINT)
    points = _on_rays(camera, columns + (across + 0.5) / factor, rows + (down + 0.5) / factor, depth)
    cloud["x"], cloud["y"], cloud["z"] = points.T
    colours = np.full((1, 1), WHITE) if image is None else np.atleast_3d(image)[rows, columns]
    cloud["blue"], cloud["green"], cloud["red"] = np.broadcast_to(colours, (len(cloud), 3)).T
    cloud["alpha"] = WHITE
    return np.asarray(cloud[np.isfinite(cloud["x"])])  # a lens has no ray for some pixels


def _on_rays(camera: Camera, u: Floats, v: Floats, depth: Floats) -> Floats:
    x, y = camera.rays(u, v)
    return np.stack([x * depth, y * depth, depth], axis=-1)
