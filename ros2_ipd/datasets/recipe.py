"""dataset.json: what a data set is made from, so that a second run never adds frames of anything else."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from ros2_ipd.errors import IpdError
from ros2_ipd.files import write_whole

FILE = "dataset.json"
FORMAT = 2
FORMAT_WITHOUT_FINGERPRINTS = 1


class Input(NamedTuple):
    description: str
    """How a refusal names it."""
    fingerprint: str


@dataclass(frozen=True)
class Recipe:
    """Everything that decides what a data set's frames hold."""

    settings: Mapping[str, Any]
    names: Mapping[str, str | None]
    """The inputs as the user named them. A file may move, so these are not compared."""
    inputs: Mapping[str, Input] = field(default_factory=dict)
    """What every frame depends on."""
    file_inputs: Mapping[str, Input] = field(default_factory=dict)
    """What one file depends on, by its path in the set. It may change until that file is written."""
    reads_files: bool = True
    """Without, the settings and the names say all."""
    defaults: Mapping[str, Any] = field(default_factory=dict)
    """What a setting was in a release that did not have it."""


def write_recipe(out: Path, recipe: Recipe) -> None:
    record = {
        "format": FORMAT,
        **recipe.settings,
        **recipe.names,
        "inputs": {kind: source.fingerprint for kind, source in recipe.inputs.items()},
        "file_inputs": {path: source.fingerprint for path, source in recipe.file_inputs.items()},
    }
    write_whole(out / FILE, json.dumps(record, indent=2))


def read_record(folder: Path) -> dict[str, Any] | None:
    """What dataset.json holds, or None if it is missing, damaged or another program's. Refuses a later format."""
    try:
        record = json.loads((folder / FILE).read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return None
    if not isinstance(record, dict) or not isinstance(record.get("format"), int):
        return None
    if record["format"] > FORMAT:
        raise IpdError(
            f"{folder / FILE} has format {record['format']}, and this release reads up to {FORMAT}. Upgrade ros2_ipd."
        )
    has_fingerprints = isinstance(record.get("inputs"), dict) and isinstance(record.get("file_inputs"), dict)
    return record if has_fingerprints or record["format"] == FORMAT_WITHOUT_FINGERPRINTS else None


def changed_setting(record: Mapping[str, Any], recipe: Recipe) -> str | None:
    """The first setting that differs from the record, in words."""
    for name, value in recipe.settings.items():
        if (recorded := record.get(name, recipe.defaults.get(name))) != value:
            return f"its {name} is {recorded}, not {value}"
    return None


def changed_input(out: Path, record: Mapping[str, Any], recipe: Recipe) -> str | None:
    """The first input that no longer holds what went into `out`, in words."""
    for kind, source in recipe.inputs.items():
        if record["inputs"].get(kind) != source.fingerprint:
            return f"{source.description} has changed since it was made"
    for path, recorded in record["file_inputs"].items():
        if not (out / path).exists():
            continue
        if path not in recipe.file_inputs:
            return f"the input of its {path} is gone"
        if recipe.file_inputs[path].fingerprint != recorded:
            return f"{recipe.file_inputs[path].description} has changed since its {path} was made"
    return None
