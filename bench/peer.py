"""The fastest thing that a user could run instead: ultralytics on its own OpenVINO export, one process a side.

It only detects. OpenVINO picks its precision, as it does for `ipd`.
"""

import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

THRESHOLDS = {"conf": 0.25, "iou": 0.45, "verbose": False}


def export(scratch: Path, width: int, height: int) -> Path:
    """For just this shape of picture, with no more padding than `ipd` adds."""
    from ultralytics import YOLO

    from ros2_ipd.detect.detector import SHIPPED_MODEL

    model = YOLO(shutil.copy(SHIPPED_MODEL, scratch / f"peer{width}.pt"))
    side = model.overrides["imgsz"]
    return Path(model.export(format="openvino", imgsz=(side * height // width, side), verbose=False))


def predict_folders(model: Path, folders: Sequence[Path]) -> None:
    sides = [subprocess.Popen([sys.executable, __file__, model, folder / "images"]) for folder in folders]
    assert [side.wait() for side in sides] == [0] * len(sides)


if __name__ == "__main__":
    from ultralytics import YOLO

    found = [
        len(result.boxes) for result in YOLO(sys.argv[1], "detect").predict(sys.argv[2], stream=True, **THRESHOLDS)
    ]
    assert all(found)
