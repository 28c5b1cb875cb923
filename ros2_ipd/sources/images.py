"""The one image decoder, for files, bags and topics. Pictures are grey, or blue, green and red."""

import re
from io import BytesIO
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import cv2
import numpy as np
from PIL import Image
from rosbags.image.image import ImageError, convert_color, image_to_cvimage, to_cvtype

from ros2_ipd.arrays import Array
from ros2_ipd.errors import FrameError, in_a_file
from ros2_ipd.limits import MAX_PIXELS
from ros2_ipd.skips import Skip

SUFFIXES = {".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp", ".pgm", ".ppm"}
PNM_HEADER_BYTES = 1024
Image.MAX_IMAGE_PIXELS = None  # `check_size` has a lower limit and a better message


@in_a_file(Skip.BAD_IMAGE)
def read_image(path: Path) -> Array:
    """The 8- or 16-bit picture in a file."""
    return _checked(decompress(path.read_bytes(), str(path)), str(path))


def decode_image(message: Any, source: str) -> Array:
    """The 8- or 16-bit picture in a sensor_msgs/Image or CompressedImage."""
    if hasattr(message, "format"):
        pixels = decompress(bytes(message.data), source)
        # image_transport writes "<original encoding>; <codec> compressed <stored encoding>".
        original, _, how = message.format.partition(";")
        encoding = original if pixels.ndim == 2 else how.partition("compressed")[2].strip()
        if not encoding.startswith("bayer" if pixels.ndim == 2 else ("rgb8", "rgb16")):
            return _checked(pixels, source)
    else:
        pixels, encoding = raw_pixels(message, source), message.encoding
    _checked(pixels, source)
    if pixels.ndim == 2 and not encoding.startswith("bayer"):
        return pixels
    bits = 8 * pixels.itemsize
    try:
        return np.asarray(convert_color(pixels, f"bgra{bits}" if encoding.endswith("C4") else encoding, f"bgr{bits}"))
    except (ImageError, cv2.error) as error:
        raise FrameError(Skip.BAD_IMAGE, f"{source}: cannot turn {encoding} into a picture ({error}).") from None


def raw_pixels(message: Any, source: str) -> Array:
    """The values in a sensor_msgs/Image, in their own type and channel order."""
    check_size(message.width, message.height, source)
    try:
        if message.encoding.startswith("nv"):
            raise ImageError
        bits, _, _, channels = to_cvtype(message.encoding)
    except ImageError:
        raise FrameError(Skip.BAD_IMAGE, f"{source}: the encoding {message.encoding!r} is not supported.") from None
    data, row = np.frombuffer(message.data, np.uint8), message.width * channels * bits // 8
    step = message.step or row
    if step < row or len(data) != step * message.height:
        shape = f"{message.width}x{message.height} {message.encoding} with a step of {message.step}"
        raise FrameError(Skip.BAD_IMAGE, f"{source}: {len(data)} bytes do not make an image of {shape}.")
    # The library ignores `step`, and would shear an image whose rows are padded.
    tight = np.ascontiguousarray(data.reshape(message.height, step)[:, :row])
    fields = {name: getattr(message, name) for name in ("width", "height", "encoding", "is_bigendian")}
    bare: Any = SimpleNamespace(**fields, data=tight)
    return np.asarray(image_to_cvimage(bare))


def decompress(data: bytes, source: str) -> Array:
    """The values in a PNG, JPEG or other image file."""
    try:
        with Image.open(BytesIO(data)) as header:
            check_size(*header.size, source)
            header.verify()
        pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH)
    except cv2.error as error:
        if error.code == cv2.Error.StsNoMem:
            raise MemoryError(f"{source} cannot be decoded.") from None
        pixels = None
    except (OSError, SyntaxError, ValueError, ImportError):  # ultralytics has Pillow try a plug-in that is not there
        pixels = None
    if pixels is None:
        raise FrameError(Skip.BAD_IMAGE, f"{source} is damaged, cut short or not an image.")
    return pixels


def check_size(width: int, height: int, source: str) -> None:
    """Refuse an image with no pixels or with too many."""
    if not 0 < width * height <= MAX_PIXELS:
        raise FrameError(Skip.BAD_IMAGE, f"{source} is {width}x{height}; an image has from 1 to {MAX_PIXELS:,} pixels.")


def _checked(pixels: Array, source: str) -> Array:
    if pixels.dtype not in (np.uint8, np.uint16):
        raise FrameError(Skip.BAD_IMAGE, f"{source} holds {pixels.dtype} values, as depth does, and not a picture.")
    return pixels


def declared_bits(path: Path) -> int | None:
    """The bit depth that a file states for its 16-bit values. Of the formats read, PGM and PPM do."""
    if path.suffix.lower() not in (".pgm", ".ppm"):
        return None
    with path.open("rb") as stream:
        words = re.sub(rb"#.*", b"", stream.read(PNM_HEADER_BYTES)).split()
    _magic, _width, _height, largest = [*words, b"", b"", b"", b""][:4]
    return int(largest).bit_length() if largest.isdigit() and 255 < int(largest) < 65535 else None


def encode_image(pixels: Array, suffix: str = ".png") -> bytes:
    """The bytes of an image file."""
    return cv2.imencode(suffix, pixels)[1].tobytes()
