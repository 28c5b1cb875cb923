"""ipd sample"""

from pathlib import Path

from pydantic import Field

from ros2_ipd.settings.base import Settings
from ros2_ipd.text import printable


class Options(Settings):
    out: Path = Field(Path("sample"), description="A new folder for the bag and its labels.")


def run(options: Options) -> int:
    from ros2_ipd.datasets.sample_drive import BAG, FRAMES, LABELS, write_sample_drive
    from ros2_ipd.render.demo import SCENE

    write_sample_drive(options.out)
    print(
        printable(
            f"Wrote the bag {options.out / BAG}, and the labels of its {FRAMES} frames in {options.out / LABELS}."
        )
    )
    print(f"They are renders of the scene {SCENE}, by a camera that is not quite where its poses say.")
    return 0
