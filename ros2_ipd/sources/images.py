"""The one image decoder, for files, bags and topics. Pictures are grey, or blue, green and red."""

from io import BytesIO
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import cv2
import numpy as np
from PIL import Image
from rosbags.image.image import ImageError, convert_color, image_to_cvimage, to_cvtype

from ros2_ipd.arrays import Array, Pixels
from ros2_ipd.errors import FrameError, in_a_file
from ros2_ipd.limits import MAX_PIXELS

SUFFIXES = {".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp", ".pgm", ".ppm"}
Image.MAX_IMAGE_PIXELS = None  # `check_size` has a lower limit and a better message


@in_a_file()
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
        raise FrameError("bad_image", f"{source}: cannot turn {encoding} into a picture ({error}).") from None


def raw_pixels(message: Any, source: str) -> Array:
    """The values in a sensor_msgs/Image, in their own type and channel order."""
    check_size(message.width, message.height, source)
    try:
        if message.encoding.startswith("nv"):
            raise ImageError
        bits, _, _, channels = to_cvtype(message.encoding)
    except ImageError:
        raise FrameError("bad_image", f"{source}: the encoding {message.encoding!r} is not supported.") from None
    data, row = np.frombuffer(message.data, np.uint8), message.width * channels * bits // 8
    step = message.step or row
    if step < row or len(data) != step * message.height:
        shape = f"{message.width}x{message.height} {message.encoding} with a step of {message.step}"
        raise FrameError("bad_image", f"{source}: {len(data)} bytes do not make an image of {shape}.")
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
    except (OSError, SyntaxError, ValueError, cv2.error):
        pixels = None
    if pixels is None:
        raise FrameError("bad_image", f"{source} is damaged, cut short or not an image.")
    return pixels


def check_size(width: int, height: int, source: str) -> None:
    """Refuse an image with no pixels or with too many."""
    if not 0 < width * height <= MAX_PIXELS:
        raise FrameError("bad_image", f"{source} is {width}x{height}; an image has from 1 to {MAX_PIXELS:,} pixels.")


def _checked(pixels: Array, source: str) -> Array:
    if pixels.dtype not in (np.uint8, np.uint16):
        raise FrameError("bad_image", f"{source} holds {pixels.dtype} values, as depth does, and not a picture.")
    return pixels


def bits_used(pixels: Array) -> int:
    """The least usual sensor depth that holds every value."""
    peak = 0 if pixels.dtype == np.uint8 else int(pixels.max())
    return next(bits for bits in (8, 10, 12, 14, 16) if peak < 2**bits)


def to_eight_bits(pixels: Array, bits: int, side: str) -> Pixels:
    """Scale by a depth that holds for the whole stream, since exposure is part of what is measured."""
    if pixels.dtype == np.uint8:
        return pixels
    if (used := int(pixels.max()).bit_length()) > bits:
        message = f"A {side} image uses {used} bits, and the stream was taken to use {bits}. Set {side}_bits."
        raise FrameError("over_bit_depth", message)
    return np.asarray(cv2.convertScaleAbs(pixels, alpha=255 / (2**bits - 1)), np.uint8)


def size_of(pixels: Array) -> tuple[int, int]:
    """Width and height."""
    return pixels.shape[1], pixels.shape[0]


def encode_image(pixels: Array, suffix: str = ".png") -> bytes:
    """The bytes of an image file."""
    return cv2.imencode(suffix, pixels)[1].tobytes()
