"""The quick PNG decoder, against OpenCV's."""

import struct
import zlib
from io import BytesIO

import cv2
import numpy as np
import pytest
from PIL import Image

from ros2_ipd.errors import FrameError
from ros2_ipd.sources.images import LARGE_PNG_BYTES, decompress
from ros2_ipd.sources.png import decode_plain_png

COLOUR_TYPES = {1: 0, 3: 2, 4: 6}


def chunk(kind, content):
    return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))


def png_of(stream, width, height, bits=8, channels=1):
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, bits, COLOUR_TYPES[channels], 0, 0, 0))
    parts = (chunk(b"IDAT", stream[start : start + 5000]) for start in range(0, len(stream), 5000))
    return b"\x89PNG\r\n\x1a\n" + header + b"".join(parts) + chunk(b"IEND", b"")


def random_rows(height, length, first_filter=0, greatest=256):
    """Any bytes are a picture under any filter. Small ones give Paeth's guess its ties."""
    rng = np.random.default_rng(0)
    filters = np.append(first_filter, rng.integers(5, size=height - 1))
    return np.column_stack([filters, rng.integers(greatest, size=(height, length))]).astype(np.uint8)


def by_opencv(data):
    return cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH)


@pytest.mark.parametrize("bits", [8, 16])
@pytest.mark.parametrize("channels", COLOUR_TYPES)
def test_every_filter_gives_opencvs_pixels(bits, channels):
    for first_filter in range(5):
        for greatest in (3, 256):
            rows = random_rows(60, 71 * channels * bits // 8, first_filter, greatest)
            data = png_of(zlib.compress(rows.tobytes()), 71, 60, bits, channels)
            ours, wanted = decode_plain_png(data), by_opencv(data)
            assert ours.dtype == wanted.dtype and np.array_equal(ours, wanted)


@pytest.mark.parametrize("mode", ["P", "LA", "turned", "transparent"])
def test_other_kinds_are_left_to_opencv(mode):
    picture, exif, file = Image.fromarray(random_rows(600, 700)), Image.Exif(), BytesIO()
    exif[0x0112] = 6  # a quarter turn
    options = {"turned": {"exif": exif}, "transparent": {"transparency": 7}}.get(mode)
    (picture if options else picture.convert(mode)).save(file, "PNG", **(options or {}))
    data = file.getvalue()
    assert len(data) > LARGE_PNG_BYTES and np.array_equal(decompress(data, "a.png"), by_opencv(data))


@pytest.mark.parametrize("fault", ["a row short", "cut off", "a changed byte", "an unknown filter"])
def test_damage_under_good_checksums_is_refused(fault):
    rows = random_rows(600, 700)
    if fault == "an unknown filter":
        rows[300, 0] = 5
    stream = bytearray(zlib.compress(rows[: -1 if fault == "a row short" else None].tobytes()))
    if fault == "a changed byte":
        stream[200_000] ^= 1
    with pytest.raises(FrameError, match="damaged"):
        decompress(png_of(bytes(stream[: -999 if fault == "cut off" else None]), 700, 600), "a.png")


@pytest.mark.parametrize("place", [20, 31, 5042, 300_000, -14])
def test_a_changed_or_missing_byte_is_refused(place):
    data = bytearray(png_of(zlib.compress(random_rows(600, 700).tobytes()), 700, 600))
    for damaged in (data[:place], data[:place] + bytes([data[place] ^ 1]) + data[place + 1 :]):
        with pytest.raises(FrameError):
            decompress(bytes(damaged), "a.png")
