"""Short names for content, so that a run or a data set can tell whether its input is still the same."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

DIGITS = 16  # hexadecimal
SAMPLE_BYTES = 4096
CHUNK_BYTES = 2**20


def fingerprint(pieces: Iterable[bytes | str]) -> str:
    """Changes with any piece, and with their order."""
    digest = hashlib.sha256()
    for piece in pieces:
        data = piece.encode(errors="backslashreplace") if isinstance(piece, str) else piece
        digest.update(len(data).to_bytes(8, "little"))
        digest.update(data)
    return digest.hexdigest()[:DIGITS]


def file_fingerprint(path: Path) -> str:
    """Of all that a file holds, and not of its name or its age."""
    with path.open("rb") as stream:
        return fingerprint(iter(lambda: stream.read(CHUNK_BYTES), b""))


def sample_fingerprint(data: bytes) -> str:
    """Of an image's length and its middle, since hashing all of it would take as long as decoding it."""
    middle = _middle(len(data))
    return fingerprint([str(len(data)), data[middle : middle + SAMPLE_BYTES]])


def file_sample_fingerprint(path: Path) -> str:
    """`sample_fingerprint` of a file, which reads no more of it than that needs."""
    length = path.stat().st_size
    with path.open("rb") as stream:
        stream.seek(_middle(length))
        return fingerprint([str(length), stream.read(SAMPLE_BYTES)])


def _middle(length: int) -> int:
    return max(0, (length - SAMPLE_BYTES) // 2)
