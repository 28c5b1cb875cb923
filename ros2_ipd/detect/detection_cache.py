"""Detections on disk, so that real frames go through a network once, however many simulators they meet."""

import hashlib
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import diskcache
import numpy as np

from ros2_ipd.arrays import Array, Pixels
from ros2_ipd.telemetry import CACHE

FOLDER = CACHE / "detections"
MOST_BYTES = 2**28  # about 100,000 frames; the oldest go first
PATIENCE = 1  # seconds to wait for another process that is writing
CHECKSUM_BYTES = 8
ROW = np.dtype([("xyxy", "<f8", 4), ("confidence", "<f8"), ("class", "<i8")])
logger = logging.getLogger(__name__)


def key_of(picture: Pixels, spec: Sequence[object]) -> bytes:
    """Of every pixel that the network is given, and of all else that decides its boxes."""
    digest = hashlib.sha256(repr([*spec, picture.shape]).encode())
    digest.update(np.ascontiguousarray(picture).data)
    return digest.digest()


class DetectionCache:
    """Holds arrays of ROWs, and no pixels. Threads and processes may share it. If it fails, scoring goes on without."""

    def __init__(self) -> None:
        self._store: diskcache.Cache | None = None
        with self._or_go_without():
            self._store = diskcache.Cache(FOLDER, PATIENCE, size_limit=MOST_BYTES, disk_min_file_size=MOST_BYTES)

    def get(self, key: bytes) -> Array | None:
        with self._or_go_without():
            if (store := self._store) is not None and (data := store.get(key)) is not None:
                checksum, rows = data[:CHECKSUM_BYTES], data[CHECKSUM_BYTES:]
                if checksum == _checksum(key, rows):
                    return np.frombuffer(rows, ROW).copy()
        return None

    def put(self, key: bytes, rows: Array) -> None:
        with self._or_go_without():
            if (store := self._store) is not None:
                store.set(key, _checksum(key, rows.tobytes()) + rows.tobytes())

    @contextmanager
    def _or_go_without(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # damage to its table of settings shows as any kind of error
            self._store = None
            logger.warning(
                "Detections are not kept for the next run: %s cannot be used (%r). It is safe to delete.", FOLDER, error
            )


def _checksum(key: bytes, rows: bytes) -> bytes:
    """SQLite does not notice a damaged value."""
    return hashlib.sha256(key + rows).digest()[:CHECKSUM_BYTES]
