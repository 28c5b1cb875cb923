"""A set's bundles as files that other tools read."""

import io
import logging
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.lib.recfunctions import repack_fields
from plyfile import PlyData, PlyElement
from tqdm import tqdm

from ros2_ipd.datasets.depth_frames import DepthFrames, read_depth_frames
from ros2_ipd.datasets.points import cloud_of
from ros2_ipd.depth.bundle import MILLIMETRES_PER_METRE
from ros2_ipd.errors import IpdError
from ros2_ipd.files import write_whole
from ros2_ipd.sources.images import encode_image

MOST_MILLIMETRES = 65534  # many readers take the next value for no hit
PLY_FIELDS = ["x", "y", "z", "red", "green", "blue"]
PLY_COMMENT = "metres, in the camera's optical frame: x right, y down, z forward"

logger = logging.getLogger(__name__)


def export_set(source: Path, kind: str, out: Path) -> int:
    """Write a file for each frame, and return their number. A file that holds something else is never replaced."""
    data = read_depth_frames(source, every_bundle=True)
    if kind == "ply" and not data.camera:
        raise IpdError(f"Points need a calibration, and {source} has neither camera.yaml nor depth/camera_info.")
    for frame, name in enumerate(tqdm(data.names, "Exporting", unit="frame", disable=None)):
        file, content = out / f"{name}.{kind}", ENCODERS[kind](data, frame)
        if not file.exists():
            write_whole(file, content)
        elif file.read_bytes() != content:
            raise IpdError(f"{file} exists, and holds something else. Choose another --out.")
    return len(data)


def _npy(data: DepthFrames, frame: int) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, data.bundle(frame).dense())
    return buffer.getvalue()


def _png(data: DepthFrames, frame: int) -> bytes:
    """0 is no hit, as in REP 118. So is a depth that 16 bits cannot hold, since a clipped one would be a false wall."""
    millimetres = np.rint(data.bundle(frame).centre().astype(np.float64) * MILLIMETRES_PER_METRE)
    fits = millimetres <= MOST_MILLIMETRES
    if beyond := int((~fits & np.isfinite(millimetres)).sum()):
        logger.warning(
            f"Frame {frame + 1}: {beyond} pixels are beyond {MOST_MILLIMETRES / MILLIMETRES_PER_METRE} m, "
            "which 16-bit millimetres cannot hold, and are written as 0. --format npy keeps them."
        )
    return encode_image(np.where(fits, millimetres, 0).astype(np.uint16))


def _ply(data: DepthFrames, frame: int) -> bytes:
    assert data.camera
    image, bundle = data.with_any_image(frame)
    points, buffer = repack_fields(cloud_of(bundle, data.camera, image)[PLY_FIELDS]), io.BytesIO()
    PlyData([PlyElement.describe(points, "vertex")], byte_order="<", comments=[PLY_COMMENT]).write(buffer)
    return buffer.getvalue()


ENCODERS: dict[str, Callable[[DepthFrames, int], bytes]] = {"npy": _npy, "png": _png, "ply": _ply}
