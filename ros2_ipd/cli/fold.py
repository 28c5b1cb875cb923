"""ipd fold FOLDER"""

from pathlib import Path

from pydantic import Field
from tyro.conf import Positional

from ros2_ipd.settings.rendering import FoldSettings


class Options(FoldSettings):
    folder: Positional[Path] = Field(
        description="depth/ (.npy, .tif or 16-bit .png), and if any, images/ and camera.yaml."
    )
    out: Path = Field(description="Folder for the data set. Run again to carry on.")


def run(options: Options) -> int:
    from ros2_ipd.datasets.data_set import claim_folder, fold_folder

    claim_folder(options.out, options.model_dump(mode="json", exclude={"out"}))
    print(f"{options.out} holds {fold_folder(options.folder, options.out, options.factor, options.along_rays)} frames.")
    return 0
