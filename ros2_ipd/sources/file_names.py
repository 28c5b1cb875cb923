"""Finding a folder's files, and the frame that each one's name stands for."""

import os
import re
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePath
from typing import TypeVar
from urllib.parse import unquote

from ros2_ipd.errors import IpdError
from ros2_ipd.text import printable

ROLES = {"images", "labels", "predictions", "instances"}
LABEL_STUDIO_HASH = re.compile(r"([0-9a-f]{8})(?:-|__)")
ROBOFLOW_HASH = re.compile(r"(?:_(?:png|jpe?g|bmp|tiff?|webp))?\.rf\.[0-9a-f]{32}$", re.IGNORECASE)
IMAGE_SUFFIX = re.compile(r"\.(?:png|jpe?g|bmp|tiff?|webp)$", re.IGNORECASE)
Value = TypeVar("Value")


def list_files(root: Path) -> list[Path]:
    """Every visible file below `root`, relative to it. A link back to a folder above it is not followed."""
    found = []
    above = {str(root): {root.resolve()}}
    for parent, folders, names in os.walk(root, followlinks=True):
        ancestors, followed = above.pop(parent), []
        for name in folders:
            target = Path(parent, name).resolve()
            if not name.startswith((".", "__MACOSX")) and target not in ancestors:
                followed.append(name)
                above[os.path.join(parent, name)] = ancestors | {target}
        folders[:] = followed
        inside = Path(parent).relative_to(root)
        found += [inside / name for name in names if not name.startswith(".")]
    return sorted(found)


def under(files: Sequence[Path], role: str) -> list[Path]:
    """Those that lie in a folder named `role`, at any depth."""
    return [file for file in files if role in (part.lower() for part in file.parts[:-1])]


def by_name(entries: Iterable[tuple[PurePath, Value]], root: Path) -> dict[str, Value]:
    """Key by stem; where stems repeat, by the stem and the subfolders that tell them apart."""
    listed = list(entries)
    repeated = len({file.stem for file, _ in listed}) < len(listed)
    named: dict[str, Value] = {}
    for file, value in listed:
        folders = [part for part in file.parts[:-1] if repeated and part.lower() not in ROLES]
        name = unicodedata.normalize("NFC", "/".join([*folders, file.stem]))
        name = printable(name.replace("\N{NO-BREAK SPACE}", " "))
        if name in named:
            raise IpdError(f"{root}: {file} and another file are both named {name!r}. Remove one.")
        named[name] = value
    return named


def plain_names(names: Sequence[str], source: object) -> list[str]:
    """As they were before a labelling tool added to them. A date may look like a hash, but is the same for many."""
    hashes = [found[1] for name in names if (found := LABEL_STUDIO_HASH.match(name))]
    are_hashes, plain = len(set(hashes)) == len(hashes), dict[str, str]()
    for name in names:
        found = LABEL_STUDIO_HASH.match(name)
        own = IMAGE_SUFFIX.sub(
            "", ROBOFLOW_HASH.sub("", unquote(name[found.end() :]) if found and are_hashes else name)
        )
        if (first := plain.setdefault(own, name)) != name:
            raise of_one_frame(first, name, source)
    return list(plain)


def of_one_frame(first: str, second: str, source: object) -> IpdError:
    return IpdError(f"{source}: {first!r} and {second!r} are of one frame, as augmented copies are. Keep the original.")


def natural_order(name: str) -> list[object]:
    """A sort key that puts frame2 before frame10."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d{1,30})", name))]
