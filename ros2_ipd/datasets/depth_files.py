"""Another simulator's depth files, and the pictures that go with them."""

import logging
import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from ros2_ipd.arrays import Array
from ros2_ipd.errors import IpdError
from ros2_ipd.limits import MAX_SAMPLES
from ros2_ipd.sources.images import SUFFIXES, decompress
from ros2_ipd.text import printable

DEPTH_SUFFIXES = (".npy", ".exr", ".tif", ".tiff", ".png")  # of one frame's files, the first is read
ISAAC_DEPTH, ISAAC_DISTANCE, ISAAC_PICTURE = "distance_to_image_plane_", "distance_to_camera_", "rgb_"
DEPTH_CHANNEL = re.compile(r"(.*\.)?(z|depth)(\.[zvr])?", re.IGNORECASE)
logger = logging.getLogger(__name__)


def find_frames(folder: Path, along_rays: bool) -> dict[str, tuple[Path, Path | None]]:
    """Each frame's depth and picture: in depth/ and images/, or side by side as Isaac Sim's Replicator writes them."""
    has_subfolders = (folder / "depth").is_dir()
    listed = sorted((folder / "depth" if has_subfolders else folder).glob("[!.]*"))
    wanted, other = (ISAAC_DISTANCE, ISAAC_DEPTH) if along_rays else (ISAAC_DEPTH, ISAAC_DISTANCE)
    if any(file.name.startswith(wanted) for file in listed):
        listed = [file for file in listed if file.name.startswith(wanted)]
    elif wrong := next((file for file in listed if file.name.startswith(other)), None):
        raise IpdError(f"By its name, {wrong} needs --along-rays {'left out' if along_rays else 'and a camera.yaml'}.")
    elif not has_subfolders:
        listed = []
    depths = _by_stem(listed, DEPTH_SUFFIXES)
    if not depths:
        raise IpdError(f"{folder / 'depth'} holds no depth images: {', '.join(DEPTH_SUFFIXES)}.")
    if unread := [file for file in listed if file.stem not in depths]:
        logger.warning(
            printable(f"{len(unread)} files, such as {unread[0]}, are of no depth format, and are left out.")
        )
    pictures = (folder / "images").glob("[!.]*") if has_subfolders else folder.glob(f"{ISAAC_PICTURE}*")
    images = _pictures_of(depths, _by_stem(pictures, tuple(sorted(SUFFIXES))))
    return {name: (depth, images.get(name)) for name, depth in depths.items()}


def read_depth(path: Path) -> Array:
    """(height, width), in the file's own unit."""
    if path.suffix.lower() == ".exr":
        depth = _read_exr(path)
    else:
        depth = np.load(path, mmap_mode="r") if path.suffix.lower() == ".npy" else decompress(path.read_bytes(), "It")
    if depth.ndim == 3 and depth.shape[0] == 1:
        return np.asarray(depth[0])
    if depth.ndim == 3 and depth.shape[2] <= 4:
        if not all(
            np.array_equal(depth[..., 0], depth[..., k], equal_nan=True) for k in range(1, min(depth.shape[2], 3))
        ):
            raise IpdError("Its channels differ, as those of a coloured picture of depth do.")
        return np.asarray(depth[..., 0])
    return depth


def _read_exr(path: Path) -> Array:
    import OpenEXR

    try:
        header = OpenEXR.File(str(path), header_only=True).header()
        low, high = header["dataWindow"]
        if not np.array_equal(header["dataWindow"], header["displayWindow"]):
            raise IpdError("Its data window is not its whole frame. Render it with no crop and no overscan.")
        if np.prod(high.astype(np.int64) - low + 1) > MAX_SAMPLES:
            raise IpdError(f"It has over {MAX_SAMPLES:,} samples.")
        channels = {
            name: each.pixels
            for part in OpenEXR.File(str(path), separate_channels=True).parts
            for name, each in part.channels.items()
        }
    except RuntimeError:
        raise IpdError("It is damaged, or is no EXR file.") from None
    named = [name for name in channels if DEPTH_CHANNEL.fullmatch(name)] or [name for name in channels if name != "A"]
    if len(named) == 1 or set(named) == set("RGB"):
        return np.dstack([channels[name] for name in named])
    raise IpdError(f"Which of its channels is depth? It has {', '.join(channels) or 'none'}, and needs one named Z.")


def _by_stem(files: Iterable[Path], suffixes: tuple[str, ...]) -> dict[str, Path]:
    known = sorted(
        (file.stem, suffixes.index(file.suffix.lower()), file) for file in files if file.suffix.lower() in suffixes
    )
    found: dict[str, Path] = {}
    for stem, _, file in known:
        found.setdefault(stem, file)
    return found


def _pictures_of(depths: dict[str, Path], pictures: dict[str, Path]) -> dict[str, Path]:
    """By name, or else by the numbers in the names, as of rgb_0007 and depth_0007."""
    matched = {name: pictures[name] for name in depths.keys() & pictures.keys()}
    if pictures and not matched:
        ours, theirs = (
            {tuple(map(int, re.findall(r"\d{1,30}", name))): name for name in each} for each in (depths, pictures)
        )
        if (len(ours), len(theirs)) == (len(depths), len(pictures)):
            matched = {ours[number]: pictures[theirs[number]] for number in ours.keys() & theirs.keys()}
        if not matched:
            raise IpdError(
                f"No picture belongs to a depth file: they have names like {min(pictures)} and {min(depths)}."
            )
    if (alone := depths.keys() - matched.keys()) and len(matched) < len(pictures):
        spare = min(set(pictures.values()) - set(matched.values()))
        raise IpdError(f"{min(alone)} has no picture, and {spare.name} no depth. Are they numbered alike?")
    if pictures and alone:
        logger.warning("%d of the %d depth files have no picture.", len(depths) - len(matched), len(depths))
    return matched
