"""The one image decoder, for files, bags and topics. Pictures are grey, or blue, green and red."""

import re
from io import BytesIO
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import cv2
import numpy as np
from PIL import Image, ImageOps
from rosbags.image.image import ImageError, convert_color, image_to_cvimage, to_cvtype

from ros2_ipd.arrays import Array
from ros2_ipd.errors import FrameError, in_a_file
from ros2_ipd.limits import MAX_PIXELS
from ros2_ipd.skips import Skip

SUFFIXES = {".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp", ".pgm", ".ppm"}
LARGE_PNG_BYTES = 2**18  # smaller ones do not repay loading Numba
OTHER_PICTURES = {
    ".heic",
    ".heif",
    ".avif",
    ".jp2",
    ".jxl",
    ".gif",
    ".exr",
    ".hdr",
    ".dng",
    ".mp4",
    ".avi",
    ".mkv",
    ".mov",
}
OTHER_CODECS = re.compile(r"h\.?26[45]|hevc|avc|av1|vp[89]|theora|zstd|compresseddepth|rvl|draco", re.IGNORECASE)
SEMI_PLANAR = {"nv12": cv2.COLOR_YUV2BGR_NV12, "nv21": cv2.COLOR_YUV2BGR_NV21}
REPUBLISH = "Record the raw topic, or make one with image_transport's republish."
PADDING_BYTES = 16  # that webcams leave before a JPEG's markers; more is damage
PNM_HEADER_BYTES = 1024
Image.MAX_IMAGE_PIXELS = None  # `check_size` has a lower limit and a better message


@in_a_file(Skip.BAD_IMAGE)
def read_image(path: Path) -> Array:
    """The 8- or 16-bit picture in a file."""
    return _checked(decompress(path.read_bytes(), str(path)), str(path))


def decode_image(message: Any, source: str) -> Array:
    """The 8- or 16-bit picture in a sensor_msgs/Image or CompressedImage."""
    if hasattr(message, "format"):
        if codec := OTHER_CODECS.search(message.format):
            raise FrameError(Skip.BAD_IMAGE, f"{source} is compressed as {codec[0]}, which is not read. {REPUBLISH}")
        pixels = decompress(bytes(message.data), source)
        encoding = _stored_encoding(message.format)
        if not encoding.startswith("bayer" if pixels.ndim == 2 else "rgb"):
            return _checked(pixels, source)
        encoding = encoding if pixels.ndim == 2 else f"rgb{8 * pixels.itemsize}"
    elif message.encoding.lower() in SEMI_PLANAR:
        return _from_semi_planar(message, source)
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


def _stored_encoding(described: str) -> str:
    """image_transport writes "<original>; <codec> compressed <stored>", and names none for what it left as it was."""
    original, _, how = described.partition(";")
    stored = how.partition("compressed")[2].strip()
    return stored or (original if "tiff" in how or original.startswith("bayer") else "")


def _from_semi_planar(message: Any, source: str) -> Array:
    check_size(message.width, message.height, source)
    data, rows, step = np.frombuffer(message.data, np.uint8), message.height * 3 // 2, message.step or message.width
    step = message.width if len(data) == message.width * rows else step  # some count the colour plane into the step
    if message.width % 2 or message.height % 2 or step < message.width or len(data) != step * rows:
        shape = f"{message.width}x{message.height} {message.encoding} with a step of {message.step}"
        raise FrameError(Skip.BAD_IMAGE, f"{source}: {len(data)} bytes do not make an image of {shape}.")
    return np.asarray(cv2.cvtColor(data.reshape(rows, step)[:, : message.width], SEMI_PLANAR[message.encoding.lower()]))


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
            kind, mode = header.format, header.mode
            if kind == "PNG" and len(data) > LARGE_PNG_BYTES and (plain := _decode_large_png(data)) is not None:
                return plain
            header.verify()
        if kind in ("JPEG", "MPO"):
            _require_whole_jpeg(data)
        pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH)
        if kind == "PPM" and pixels is not None:
            pixels = _to_whole_bits(pixels, data)
        elif kind == "TIFF" and mode == "RGBA" and pixels is not None and pixels.dtype == np.uint8:
            with Image.open(BytesIO(data)) as picture:  # OpenCV would multiply the colours by their alpha
                pixels = cv2.cvtColor(np.asarray(ImageOps.exif_transpose(picture)), cv2.COLOR_RGBA2BGR)
    except cv2.error as error:
        if error.code == cv2.Error.StsNoMem:
            raise MemoryError(f"{source} cannot be decoded.") from None
        pixels = None
    except (OSError, SyntaxError, ValueError, ImportError):  # ultralytics has Pillow try a plug-in that is not there
        pixels = None
    if pixels is None:
        raise FrameError(Skip.BAD_IMAGE, f"{source} is damaged, cut short or not an image.")
    return pixels


def _decode_large_png(data: bytes) -> Array | None:
    from ros2_ipd.sources.png import decode_plain_png

    return decode_plain_png(data)


def _require_whole_jpeg(data: bytes) -> None:
    """OpenCV fills in what is missing, and says so only on the terminal."""
    import simplejpeg

    try:
        simplejpeg.decode_jpeg(data, "GRAY", min_height=1, min_width=1, min_factor=8, strict=True)
    except ValueError as error:
        padding = re.search(r"(\d+) extraneous bytes", str(error))
        is_padded = padding and int(padding[1]) < PADDING_BYTES and b"\xff\xd9" in data[data.rfind(b"\xff\xda") :]
        if re.search("corrupt|premature", str(error), re.IGNORECASE) and not is_padded:
            raise


def _to_whole_bits(pixels: Array, data: bytes) -> Array:
    """A PGM's or PPM's white may be any number. OpenCV allows for it only in 8-bit text."""
    white = _white_of(data[:PNM_HEADER_BYTES])
    full = 2 ** max(white.bit_length(), 8) - 1
    if (
        white in (0, full)
        or (pixels.dtype == np.uint8 and not data.startswith((b"P5", b"P6")))
        or pixels.dtype.kind != "u"
    ):
        return pixels
    return np.asarray(np.rint(np.minimum(pixels, white) * (full / white)), pixels.dtype)


def _white_of(header: bytes) -> int:
    _magic, _width, _height, largest = [*re.sub(rb"#.*", b"", header).split(), b"", b"", b"", b""][:4]
    return int(largest) if largest.isdigit() else 0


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
        white = _white_of(stream.read(PNM_HEADER_BYTES))
    return white.bit_length() if 255 < white < 65535 else None


def encode_image(pixels: Array, suffix: str = ".png") -> bytes:
    """The bytes of an image file."""
    return cv2.imencode(suffix, pixels)[1].tobytes()
