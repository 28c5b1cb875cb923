"""The files that make up a bag. Finding them needs none of the bag libraries, which are slow to import."""

from pathlib import Path

from ros2_ipd.errors import IpdError
from ros2_ipd.sources.file_names import natural_order

SUFFIXES = (".mcap", ".db3", ".bag", ".bag.active", ".mcap.zstd", ".db3.zstd")


def bag_files(path: Path) -> list[Path]:
    """The files of the bag at `path`; none if it is no bag. metadata.yaml is not needed."""
    if not path.exists():
        raise IpdError(f"{path} does not exist.")
    candidates = path.iterdir() if path.is_dir() else path.parent.iterdir() if path.name == "metadata.yaml" else [path]
    files = {file for file in candidates if file.name.lower().endswith(SUFFIXES) and file.is_file()}
    # `ros2 bag play` leaves an uncompressed copy beside each compressed part.
    files -= {file.with_name(file.name + ".zstd") for file in files}
    return sorted((file for file in files if not file.name.startswith(".")), key=lambda file: natural_order(file.name))
