"""The materials, textures and buffers that a mesh file names."""

import io
import re
from contextlib import suppress
from pathlib import Path, PureWindowsPath

from PIL import Image

from ros2_ipd.limits import MAX_PIXELS

PICTURE_SUFFIXES = {".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".tga", ".webp", ".dds", ".hdr", ".exr", ".ktx2"}
IDLE_OPTION = re.compile(
    r"\s-(?:(?:clamp|blendu|blendv|cc|bm)\s+\S+|s(?:\s+1(?:\.0*)?){1,3}|o(?:\s+0(?:\.0*)?){1,3})(?=\s+[^\d.\s])"
)
"""Of a texture in an MTL file, with no effect here. trimesh would take it for part of the name."""


class SideFiles:
    """A resolver for trimesh, which passes over what it cannot read. This remembers that, and all that it hands out."""

    def __init__(self, folder: Path) -> None:
        self._folders = [folder]
        self.found: list[bytes] = []
        self.unread: list[str] = []

    def get(self, name: str) -> bytes:
        """A path from another machine is looked for beside the mesh."""
        named = PureWindowsPath(name.strip().strip('"'))
        files = (folder / own for folder in self._folders for own in (named.as_posix(), named.name))
        if file := next(filter(Path.is_file, files), None):
            self._folders.append(file.parent)  # a material names its textures from where it lies
            self.found.append(content := file.read_bytes())
            if file.suffix.lower() == ".mtl":
                return "\n".join(map(self._material_line, content.decode("utf-8-sig", "replace").splitlines())).encode()
            if file.suffix.lower() not in PICTURE_SUFFIXES or _is_picture(content):
                return content
        self.unread.append(name)
        raise FileNotFoundError(name)

    __getitem__ = get

    def _material_line(self, line: str) -> str:
        key, *values = line.partition("#")[0].lower().split() or [""]
        if key == "kd":
            with suppress(ValueError):
                if len(values) in (1, 3, 4) and all(0 <= float(value) <= 1 for value in values):
                    return " ".join(["Kd", *(values * 3)[:3]])
            self.unread.append(line.strip())
            return ""
        return IDLE_OPTION.sub("", line) if key in ("newmtl", "map_kd") else ""


def _is_picture(content: bytes) -> bool:
    try:
        picture = Image.open(io.BytesIO(content))
        if picture.mode == "F" or picture.width * picture.height > MAX_PIXELS:
            return False
        picture.load()
    except (OSError, ValueError, Image.DecompressionBombError):
        return False
    return True
