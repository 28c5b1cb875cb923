"""What a user would write from the report: `plain_score.py REAL SIM`, or with `predict`, detection alone."""

import sys
from pathlib import Path

import cv2
import numpy as np
from scipy.stats import wasserstein_distance
from ultralytics import YOLO

from ros2_ipd.boxes import iou_table
from ros2_ipd.detect.detector import SHIPPED_MODEL
from ros2_ipd.pairing.published import pair_as_published


def look(model: YOLO, file: Path) -> tuple[np.ndarray, np.ndarray]:
    """The ground truth, and each box's best IoU."""
    image = cv2.imread(str(file))
    found = model.predict(image, conf=0.25, iou=0.45, verbose=False)[0].boxes.xyxy.cpu().numpy()
    labels = np.loadtxt(file.parents[1] / f"labels/{file.stem}.txt", ndmin=2)[:, 1:] * (image.shape[1::-1] * 2)
    truth = np.hstack([labels[:, :2] - labels[:, 2:] / 2, labels[:, :2] + labels[:, 2:] / 2])
    return truth, iou_table(truth, found).max(axis=1, initial=0)


def main(real: str, sim: str, only: str = "") -> None:
    model, scores = YOLO(SHIPPED_MODEL), []
    for file in sorted(Path(real, "images").iterdir()):
        files = file, Path(sim, "images", file.name)
        if only == "predict":
            model.predict(list(map(str, files)), conf=0.25, iou=0.45, verbose=False)
            continue
        (real_truth, real_iou), (sim_truth, sim_iou) = (look(model, side) for side in files)
        scores += [(real_iou[i], sim_iou[j]) for i, j in pair_as_published(real_truth, sim_truth).pairs]
    if scores:
        print(wasserstein_distance(*np.transpose(scores)))


if __name__ == "__main__":
    main(*sys.argv[1:])
