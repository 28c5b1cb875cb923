"""A bundle as bytes, for messages and .ipdb files. docs/depth.md describes the format."""

import struct

import numpy as np
import zstandard

from ros2_ipd.arrays import Ints
from ros2_ipd.depth.fold import KEPT
from ros2_ipd.errors import IpdError
from ros2_ipd.limits import check_grid

MAGIC, VERSION = b"IPDB", 1
HEADER = struct.Struct("<4sHHIII")  # magic, version, factor, width, height, kept pixels


def encode(factor: int, planes: Ints, samples: Ints) -> bytes:
    """Neighbouring values are alike, so their differences compress well."""
    height, width, _ = planes.shape
    values = np.concatenate([planes.transpose(2, 0, 1).ravel(), samples.ravel()])
    differences = np.diff(values, prepend=np.uint16(0)).astype("<u2", copy=False)
    body = zstandard.ZstdCompressor(level=1, write_checksum=True).compress(differences.data)
    return HEADER.pack(MAGIC, VERSION, factor, width, height, len(samples)) + body


def decode(data: bytes) -> tuple[int, Ints, Ints]:
    """The factor, planes and kept samples. Sizes are checked before anything is allocated."""
    if len(data) < HEADER.size or data[: len(MAGIC)] != MAGIC:
        raise IpdError("This is not a depth bundle: it does not start with IPDB.")
    _, version, factor, width, height, kept = HEADER.unpack_from(data)
    if version != VERSION:
        raise IpdError(f"This depth bundle has format {version}, and this release reads {VERSION}. Upgrade ros2_ipd.")
    check_grid(width, height, factor)
    body = data[HEADER.size :]
    plane_values = 3 * width * height
    content_bytes = np.dtype(np.uint16).itemsize * (plane_values + kept * factor**2)
    try:
        if kept > width * height or zstandard.frame_content_size(body) != content_bytes:
            raise zstandard.ZstdError("its header and its content differ in size")
        if not zstandard.get_frame_parameters(body).has_checksum:
            raise zstandard.ZstdError("it has no checksum")
        raw = zstandard.ZstdDecompressor().decompress(body, allow_extra_data=False)
    except zstandard.ZstdError as error:
        raise IpdError(f"This depth bundle is damaged: {error}.") from None
    values = np.frombuffer(raw, "<u2").cumsum(dtype=np.uint16)
    planes = np.ascontiguousarray(values[:plane_values].reshape(3, height, width).transpose(1, 2, 0))
    if (planes[..., 1] == KEPT).sum() != kept:
        raise IpdError("This depth bundle is damaged: its count of edge pixels is wrong.")
    return factor, planes, values[plane_values:].reshape(kept, factor**2)
