"""Write a data set of pictures, labels and bundles, or carry on with one."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from tqdm import tqdm

from ros2_ipd.datasets.frame_files import FrameFiles, bundle_files, differing_file, write_frame
from ros2_ipd.datasets.recipe import (
    FILE,
    FORMAT_WITHOUT_FINGERPRINTS,
    Recipe,
    changed_input,
    changed_setting,
    read_record,
    write_recipe,
)
from ros2_ipd.errors import IpdError


class PlannedFrame(NamedTuple):
    name: str
    make: Callable[[], FrameFiles]
    paths: Sequence[str]
    """It is made if the set lacks any of these."""


def claim_folder(out: Path, recipe: Recipe, frames: Sequence[PlannedFrame]) -> None:
    """Record how the set is made, and refuse to add to one that was made otherwise.

    `frames` must cover those that `out` already holds.
    """
    record = read_record(out)
    contents = {file.name for file in out.iterdir()} if out.exists() else set()
    if record is None:
        if FILE in contents:
            raise IpdError(f"{out / FILE} is damaged, or is another program's. Choose an empty --out.")
        if contents:
            raise IpdError(f"{out} holds other files. Choose an empty --out.")
    elif contents != {FILE}:  # with nothing written yet, there is nothing to mix
        difference = _difference(out, record, recipe, frames)
        if difference:
            raise IpdError(f"{out} holds another data set: {difference}. Choose another --out.")
    write_recipe(out, recipe)


def write_missing_frames(out: Path, frames: Sequence[PlannedFrame], activity: str) -> None:
    """`activity` labels the progress bar."""
    for frame in tqdm(frames, activity, unit="frame", disable=None):
        if not all((out / path).exists() for path in frame.paths):
            write_frame(out, frame.name, frame.make())


def _difference(out: Path, record: Mapping[str, Any], recipe: Recipe, frames: Sequence[PlannedFrame]) -> str | None:
    if setting := changed_setting(record, recipe):
        return setting
    if record["format"] != FORMAT_WITHOUT_FINGERPRINTS:
        return changed_input(out, record, recipe)
    if not recipe.reads_files and all(record.get(kind) == name for kind, name in recipe.names.items()):
        return None
    return _differing_frame(out, frames)


def _differing_frame(out: Path, frames: Sequence[PlannedFrame]) -> str | None:
    """Make every written frame again and compare, since a change of input may show in only one."""
    planned = {frame.name: frame for frame in frames}
    for bundle in tqdm(bundle_files(out), "Checking", unit="frame", disable=None, leave=False):
        name = bundle.stem
        if name not in planned:
            return f"the present input has no frame {name}"
        if path := differing_file(out, name, planned[name].make()):
            return f"its {path} is not what the present input gives"
    return None
