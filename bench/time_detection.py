"""The tuned detector against stock ultralytics: its speed, and what it does to the IPD."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
from frames import render_frames, write_folders
from inputs import drive
from measure import IPD, command, row, seconds, versus
from peer import THRESHOLDS
from scipy.stats import wasserstein_distance
from ultralytics import YOLO

from ros2_ipd.boxes import iou_table
from ros2_ipd.detect.detector import SHIPPED_MODEL, Detector
from ros2_ipd.settings.rendering import Effects


def stock_scores(model: YOLO, file: Path) -> np.ndarray:
    """Each labelled box's best IoU."""
    image = cv2.imread(str(file))
    found = model.predict(image, **THRESHOLDS)[0].boxes.xyxy.cpu().numpy()
    labels = np.loadtxt(file.parents[1] / f"labels/{file.stem}.txt", ndmin=2)[:, 1:] * (image.shape[1::-1] * 2)
    truth = np.hstack([labels[:, :2] - labels[:, 2:] / 2, labels[:, :2] + labels[:, 2:] / 2])
    return iou_table(truth, found).max(axis=1, initial=0)


def run(scratch: Path) -> None:
    detector, stock, (frame,) = Detector(), YOLO(SHIPPED_MODEL), drive(1, 1936, 1216)
    pair = [cv2.cvtColor(half.image, cv2.COLOR_GRAY2BGR) for half in (frame.real, frame.sim)]
    with ThreadPoolExecutor(2) as pool:
        ours = seconds(lambda: list(pool.map(detector, pair)), 30)
    theirs = seconds(lambda: stock.predict(pair, **THRESHOLDS), 20)
    how = "{backend} {precision}".format(**detector.describe())
    versus(f"Detection on a 1936×1216 pair, {how}", ours, "stock predict", theirs)

    folders = write_folders(scratch / "agreement", render_frames(176, Effects(blur=1, read_noise=0.02), 640, 400))
    result = json.loads(command(*IPD, "score", *folders, "--json"))
    scores = [
        np.concatenate([stock_scores(stock, file) for file in sorted(folder.glob("images/*"))]) for folder in folders
    ]
    row(
        f"IPD of {result['pairs']} pairs",
        f"{result['ipd']:.5f}",
        f"stock f32 and scipy: {wasserstein_distance(*scores):.5f}",
    )
