"""A user's SDF world with the models that it includes, as one tree. Their files are only read."""

import copy
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from glob import escape
from pathlib import Path
from urllib.parse import unquote, urlsplit
from xml.etree.ElementTree import Element, ElementTree, TreeBuilder
from xml.parsers import expat

from ros2_ipd.errors import IpdError
from ros2_ipd.fingerprint import file_fingerprint, fingerprint
from ros2_ipd.render.mesh_files import mesh_fingerprint
from ros2_ipd.simulators.gazebo.sdf import remove

LARGEST_FILE = 2**28  # bytes
DEEPEST = 16  # includes within includes
COMMENT = re.compile(rb"<!--.*?-->", re.DOTALL)


class WorldFile:
    """In `document`, an <include> also holds the <sdf> that it names, and every path is absolute."""

    def __init__(self, file: Path) -> None:
        self._files: dict[Path, None] = {}
        self.document = self._read(file.resolve(), DEEPEST)
        if self.document.tag != "sdf" or len(self.document.findall("world")) != 1:
            raise IpdError(f"{file} must be an <sdf> with one <world> in it.")

    @property
    def fingerprint(self) -> str:
        return fingerprint(self._contents())

    def _contents(self) -> Iterator[str]:
        yield from (file_fingerprint(file) for file in self._files if file.is_file())
        for mesh in dict.fromkeys(uri.text or "" for uri in self.document.iterfind(".//visual//mesh/uri")):
            with suppress(IpdError):  # Gazebo reads more kinds of mesh, and judges them itself
                yield mesh_fingerprint(Path(mesh))  # with the textures that only it names

    def _read(self, file: Path, depth: int) -> Element:
        if not depth:
            raise IpdError(f"{file} includes itself.")
        document = _parse(file)
        self._files[file] = None
        for element in document.iter():
            names_a_file = element.tag in ("uri", "diffuse", "normal") or element.tag.endswith("_map")
            if names_a_file and (path := _locate((element.text or "").strip(), file.parent)):
                element.text = str(path)
                # A mesh's materials are in a file of its name, or in its model's folder.
                related = path.rglob("*") if path.is_dir() else path.parent.glob(f"{escape(path.stem)}.*")
                self._files |= dict.fromkeys(sorted(related))
        for include in list(document.iter("include")):
            if model := _model_file(Path(include.findtext("uri") or "")):
                include.append(self._read(model, depth - 1))
        return document


def write_world(document: Element, file: Path) -> None:
    """With a file beside it for each include, so that it is still Gazebo that places them."""
    document = copy.deepcopy(document)
    for number, include in reversed(list(enumerate(document.iter("include")))):
        for included, uri in zip(include.findall("sdf"), include.findall("uri"), strict=False):
            uri.text = str(file.with_name(f"included_{number}.sdf"))
            ElementTree(included).write(uri.text, "utf-8")
            remove(include, [included])
    ElementTree(document).write(file, "utf-8")


def named_models(parent: Element) -> Iterator[tuple[Element, str]]:
    """Every model at any depth. One that is included goes by its <include>."""
    for child in parent:
        if child.tag == "model":
            yield child, child.get("name", "")
            yield from named_models(child)
        elif child.tag == "include":
            models = child.findall("sdf/model")
            own_name = models[0].get("name", "") if models else Path(child.findtext("uri") or "").name
            yield child, (child.findtext("name") or own_name).strip()
            yield from named_models(models[0]) if models else ()
        elif child.tag == "world":
            yield from named_models(child)


def _parse(file: Path) -> Element:
    """As leniently as Gazebo: few worlds declare the gz: that they use, and many have -- in a comment."""
    if file.stat().st_size > LARGEST_FILE:
        raise IpdError(f"{file} is larger than the limit of {LARGEST_FILE >> 20} MiB.")
    builder, parser = TreeBuilder(), expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    parser.CharacterDataHandler = builder.data
    try:
        parser.Parse(COMMENT.sub(lambda found: b"\n" * found[0].count(b"\n"), file.read_bytes()).lstrip(), True)
    except (expat.ExpatError, ValueError, LookupError) as error:
        raise IpdError(f"{file} is not valid XML: {error}.") from None
    return builder.close()


def _locate(uri: str, folder: Path) -> Path | None:
    """Beside the file that names it, on Gazebo's resource path, or among the models that it has had from Fuel."""
    scheme, _, rest = uri.rpartition("://")
    if scheme in ("http", "https"):
        candidates = _in_fuel_cache(uri)
    else:
        listed = os.pathsep.join(os.environ.get(name, "") for name in ("GZ_SIM_RESOURCE_PATH", "SDF_PATH"))
        roots = [folder, *map(Path, filter(None, listed.split(os.pathsep)))]
        candidates = [root / rest for root in ([*roots, folder.parent] if scheme else roots)]
    return next((path.resolve() for path in candidates if rest and os.path.exists(path)), None)


def _in_fuel_cache(uri: str) -> list[Path]:
    """The latest version first. An address is SERVER/API/OWNER/models/NAME, and then perhaps VERSION."""
    address, cache = (
        urlsplit(unquote(uri).lower()),
        Path(os.environ.get("GZ_FUEL_CACHE_PATH", "~/.gz/fuel")).expanduser(),
    )
    parts = address.path.strip("/").split("/")
    if len(parts) not in (4, 5):
        return []
    versions = cache.joinpath(address.netloc, *parts[1:4]).glob(parts[4] if parts[-1].isdecimal() else "*")
    return sorted(versions, key=lambda path: (len(path.name), path.name), reverse=True)


def _model_file(path: Path) -> Path | None:
    """The SDF that an include's path stands for. None for one that Gazebo must find or convert itself."""
    if path.is_absolute() and (path / "model.config").is_file():
        listed = _parse(path / "model.config").findall("sdf")
        newest = max(listed, key=lambda each: [*map(int, re.findall(r"\d+", each.get("version", "")))], default=None)
        path = path / (newest.text or "").strip() if newest is not None else path
    return path if path.is_absolute() and path.is_file() and path.suffix.lower() == ".sdf" else None
