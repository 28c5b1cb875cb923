"""ipd fold FOLDER"""

from pathlib import Path

from pydantic import Field
from tyro.conf import Positional

from ros2_ipd.settings.rendering import FoldSettings


class Options(FoldSettings):
    folder: Positional[Path] = Field(
        description="depth/ (.npy, .exr, .tif or 16-bit .png), and if any, images/ and camera.yaml."
    )
    out: Path = Field(description="Folder for the data set. Run again to carry on.")


def run(options: Options) -> int:
    from ros2_ipd.datasets.folded_set import fold_folder
    from ros2_ipd.datasets.frame_files import bundle_files

    fold_folder(options.folder, options.out, options)
    print(f"{options.out} holds {len(bundle_files(options.out))} frames.")
    return 0
