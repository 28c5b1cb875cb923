"""Reading settings files, and writing so that a crash or a full disk never leaves half a file."""

import os
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from ros2_ipd.errors import IpdError


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    """A full disk's error names no file, so name this one."""
    try:
        yield
    except OSError as error:
        if error.strerror and not error.filename:
            error.filename = str(path)
        raise


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write; it takes the place of `path` only if the block finishes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex[:8]}-{path.name}")
    try:
        with writing_to(path):
            yield draft
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def write_whole(path: Path, content: str | bytes) -> None:
    """Write a file whole or not at all."""
    with replacing(path) as draft:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)


def move_aside(folder: Path, names: Sequence[str]) -> None:
    """Keep an earlier run's files, under earlier/ and the time at which they were written."""
    if earlier := [folder / name for name in names if (folder / name).exists()]:
        when = time.strftime("%Y%m%d-%H%M%S", time.localtime(earlier[0].stat().st_mtime))
        aside = folder / "earlier" / f"{when}-{uuid.uuid4().hex[:6]}"
        aside.mkdir(parents=True)
        for file in earlier:
            file.rename(aside / file.name)


def read_yaml(path: Path) -> dict[str, Any]:
    """The mapping in a YAML file."""
    try:
        content = YAML(typ="safe").load(path.read_bytes())
    except (YAMLError, ValueError, RecursionError) as error:
        raise IpdError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(content, dict | None):
        raise IpdError(f"{path} must hold lines of `name: value`.")
    return content or {}
