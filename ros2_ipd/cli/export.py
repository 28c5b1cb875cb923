"""ipd export SET"""

from pathlib import Path
from typing import Literal

from pydantic import Field
from tyro.conf import Positional

from ros2_ipd.settings.base import Settings
from ros2_ipd.text import printable


class Options(Settings):
    data: Positional[Path] = Field(description="What `ipd render` or `ipd fold` wrote, or a bag of bundled_depth.")
    format: Literal["npy", "png", "ply"] = Field(
        description="npy: every sample, in metres. png: centre samples, in 16-bit millimetres. ply: coloured points."
    )
    out: Path = Field(description="Folder for one file a frame.")


def run(options: Options) -> int:
    from ros2_ipd.datasets.export import export_set

    frames = export_set(options.data, options.format, options.out)
    print(printable(f"Wrote {frames} .{options.format} files in {options.out}."))
    return 0
