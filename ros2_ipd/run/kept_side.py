"""Rendered frames as a folder that `ipd score` reads, with a record of the views that their twin was fitted to."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from ros2_ipd.errors import IpdError
from ros2_ipd.files import write_whole
from ros2_ipd.run.spec import Record
from ros2_ipd.sources.images import encode_image
from ros2_ipd.sources.labels.writing import label_files
from ros2_ipd.view import View

FITTED = "fitted_to.ipd"
"""It holds JSON, under a name that is not taken for COCO labels."""


class _Fitted(Record):
    format: Literal[1]
    fitted_to: list[tuple[str, str]]


def fitted_views(source: Path) -> list[tuple[str, str]]:
    """Of a simulated side that was kept, named by its folder, its images/, or a folder of both sides."""
    folders = source, source / "sim", source.resolve().parent
    file = next((folder / FITTED for folder in folders if (folder / FITTED).is_file()), None)
    try:
        return _Fitted.model_validate_json(file.read_bytes()).fitted_to if file else []
    except ValidationError:
        raise IpdError(f"{file} is damaged, or from a later release. Render these frames again.") from None


class KeptSide:
    """Only the run in `out` that began it may add to it."""

    def __init__(self, folder: Path, out: Path | None, resume: bool, fitted_to: Sequence[tuple[str, str]]) -> None:
        self._mark, self._owner = folder / ".rendered_for", os.fsencode(out.resolve() if out else "")
        is_own = resume and out and self._mark.is_file() and self._mark.read_bytes() == self._owner
        if folder.exists() and any(folder.iterdir()) and not is_own:
            raise IpdError(f"{folder} is not empty. Choose another --keep-sim.")
        self._folder, self._listed = folder, folder / "classes.txt"
        self._fitted = _Fitted(format=1, fitted_to=list(fitted_to))
        self._classes = self._listed.read_text("utf-8").splitlines() if self._listed.exists() else []

    def write(self, name: str, view: View) -> None:
        if not self._mark.exists():
            if self._fitted.fitted_to:
                write_whole(self._folder / FITTED, self._fitted.model_dump_json())
            write_whole(self._mark, self._owner)
        if new := sorted(set(view.truth.classes.tolist()) - set(self._classes)):
            self._classes += new
            write_whole(self._listed, "".join(f"{each}\n" for each in self._classes))
        write_whole(self._folder / f"images/{name}.png", encode_image(view.image))
        for path, content in label_files(name, view.truth, view.size, self._classes).items():
            write_whole(self._folder / path, content)
