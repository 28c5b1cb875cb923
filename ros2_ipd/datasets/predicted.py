"""Predicted depths have the names of true ones, in `ipd fold`'s input and `ipd export`'s output. Keep them apart."""

import os
from collections.abc import Sequence
from pathlib import Path

from ros2_ipd.errors import IpdError
from ros2_ipd.files import write_whole

LIST = ".predicted"  # the names of a folder's predictions, with a null byte between each two


def claim_predictions(folder: Path, stems: Sequence[str]) -> list[Path]:
    """The files to write. They may replace earlier predictions, and nothing else."""
    files, record = [folder / f"{stem}.npy" for stem in stems], folder / LIST
    names = set(record.read_bytes().split(b"\0")) if record.exists() else set()
    for file in files:
        if file.exists() and os.fsencode(file.name) not in names:
            raise IpdError(f"{file} may be a true depth: `ipd predict depth` did not write it. Choose another --out.")
    if files:
        write_whole(record, b"\0".join(sorted(names | {os.fsencode(file.name) for file in files})))
    return files
