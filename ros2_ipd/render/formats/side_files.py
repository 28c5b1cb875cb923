"""The materials, textures and buffers that a mesh file names."""

import io
from pathlib import Path, PureWindowsPath

import numpy as np
from PIL import Image

from ros2_ipd.arrays import Pixels
from ros2_ipd.limits import MAX_PIXELS

PICTURE_SUFFIXES = {".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".tga", ".webp", ".dds", ".hdr", ".exr", ".ktx2"}


class SideFiles:
    """It remembers all that it hands out, and what the mesh must do without. trimesh takes it as a resolver."""

    def __init__(self, folder: Path) -> None:
        self._folders = [folder]
        self.found: list[bytes] = []
        self.unread: list[str] = []

    def find(self, name: str) -> Path | None:
        """A path from another machine is looked for beside the mesh, and in the folder where Gazebo keeps textures."""
        named = PureWindowsPath(name.strip().strip('"'))
        places = named.as_posix(), named.name, f"../materials/textures/{named.name}"
        return next(filter(Path.is_file, (folder / own for folder in self._folders for own in places)), None)

    def read(self, name: str) -> bytes | None:
        if not (file := self.find(name)):
            self.unread.append(name)
            return None
        self._folders.append(file.parent)  # a material names its textures from where it lies
        self.found.append(file.read_bytes())
        return self.found[-1]

    def picture(self, name: str) -> Pixels | None:
        if (content := self.read(name)) is None:
            return None
        try:
            return texture_of(Image.open(io.BytesIO(content)))
        except (OSError, ValueError, SyntaxError):
            self.unread.append(name)
            return None

    def get(self, name: str) -> bytes:
        content = self.picture(name) if PureWindowsPath(name).suffix.lower() in PICTURE_SUFFIXES else self.read(name)
        if content is None:
            raise FileNotFoundError(name)
        return self.found[-1]

    __getitem__ = get


def texture_of(picture: Image.Image) -> Pixels:
    """Red first."""
    if picture.mode == "F" or picture.width * picture.height > MAX_PIXELS:
        raise ValueError(f"a texture holds floats, or has over {MAX_PIXELS:,} pixels")
    if picture.mode.startswith("I"):  # Pillow would clip 16 bits to 8
        return np.dstack([(np.asarray(picture) >> 8).astype(np.uint8)] * 3)
    return np.asarray(picture.convert("RGB"))
