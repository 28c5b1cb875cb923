"""Large plain PNGs, in under half the time that libpng takes. Decoding them costs as much as the detector does."""

import struct

import cv2
import numpy as np
from isal import isal_zlib

from ros2_ipd.arrays import Array
from ros2_ipd.compiled import compiled

SIGNATURE_BYTES, KIND_BYTES = 8, 4
CHUNK = struct.Struct(">I4s")  # its length and kind
CHECKSUM = struct.Struct(">I")  # of its kind and content
HEADER = struct.Struct(">IIBBBBB")
CHANNELS = {0: 1, 2: 3, 6: 4}  # by colour type: grey, RGB and RGBA
TO_BGR = {3: cv2.COLOR_RGB2BGR, 4: cv2.COLOR_RGBA2BGR}
CHANGES_PIXELS = {b"tRNS", b"eXIf", b"acTL"}  # transparency, a turn, or animation
CRITICAL = {b"IHDR", b"PLTE", b"IDAT", b"IEND"}  # a reader must not pass over a chunk whose kind has a capital
NONE, SUB, UP, AVERAGE, PAETH = range(5)  # a row's filter


def decode_plain_png(data: bytes) -> Array | None:
    """What OpenCV gives, for a file whose size has been checked. None for a damaged one, and for any other kind."""
    if (chunks := _read_chunks(memoryview(data))) is None:
        return None
    width, height, bits, colour, *methods = HEADER.unpack_from(chunks[b"IHDR"][0])
    if bits not in (8, 16) or colour not in CHANNELS or any(methods) or chunks.keys() & CHANGES_PIXELS:
        return None
    if any(kind[:1].isupper() for kind in chunks.keys() - CRITICAL):
        return None
    channels, pixel_bytes = CHANNELS[colour], CHANNELS[colour] * bits // 8
    size, inflater = height * (1 + width * pixel_bytes), isal_zlib.decompressobj()
    try:
        filtered = inflater.decompress(b"".join(chunks.get(b"IDAT", [])), size + 1)
    except isal_zlib.error:  # type: ignore[misc]  # its stub calls the class an instance
        return None
    if len(filtered) != size or not inflater.eof:
        return None
    rows = np.frombuffer(filtered, np.uint8).reshape(height, -1)
    if rows[:, 0].max() > PAETH:
        return None
    values = _unfilter(rows, pixel_bytes).view(f">u{bits // 8}").astype(f"u{bits // 8}", copy=False)
    return values if channels == 1 else cv2.cvtColor(values.reshape(height, width, channels), TO_BGR[channels])


def _read_chunks(data: memoryview) -> dict[bytes, list[memoryview]] | None:
    """Their contents, by kind."""
    chunks: dict[bytes, list[memoryview]] = {}
    place = SIGNATURE_BYTES
    while b"IEND" not in chunks:
        try:
            length, kind = CHUNK.unpack_from(data, place)
            start, end = place + CHUNK.size, place + CHUNK.size + length
            (checksum,) = CHECKSUM.unpack_from(data, end)
        except struct.error:
            return None
        if checksum != isal_zlib.crc32(data[start - KIND_BYTES : end]):
            return None
        chunks.setdefault(kind, []).append(data[start:end])
        place = end + CHECKSUM.size
    return chunks


@compiled
def _unfilter(rows: Array, pixel_bytes: int) -> Array:
    """Each byte is stored as its difference from a guess, which is made from the bytes to its left and above it."""
    height, length = rows.shape[0], rows.shape[1] - 1
    image = np.empty((height + 1, length), np.uint8)
    image[0] = 0  # above the first row
    step = np.uint64(pixel_bytes)  # unsigned, so that indexing need not test for a count from the end
    for row in range(height):
        method, stored, above, own = rows[row, 0], rows[row, 1:], image[row], image[row + 1]
        if method in (NONE, UP):
            for place in range(length):
                own[place] = stored[place] + (above[place] if method == UP else 0)
            continue
        for first in range(step):
            left = corner = 0
            for pixel in range(np.uint64(length) // step):
                byte = first + pixel * step
                up = int(above[byte])
                if method == SUB:
                    guess = left
                elif method == AVERAGE:
                    guess = (left + up) >> 1
                else:  # whichever of the three is nearest to left + up - corner
                    low, high, turn = min(left, up), max(left, up), 3 * corner - left - up
                    guess = low if high <= turn else corner
                    guess = high if turn <= low else guess
                left, corner = (stored[byte] + guess) & 255, up
                own[byte] = left
    return image[1:]
