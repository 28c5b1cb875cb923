"""The tuned detector against stock ultralytics: its speed, and what it does to the IPD."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
from frames import render_frames, write_folders
from inputs import drive
from measure import IPD, command, row, seconds, versus
from plain_score import look
from scipy.stats import wasserstein_distance
from ultralytics import YOLO

from ros2_ipd.detect.detector import SHIPPED_MODEL, Detector
from ros2_ipd.settings.rendering import Effects


def run(scratch: Path) -> None:
    detector, stock, (frame,) = Detector(), YOLO(SHIPPED_MODEL), drive(1, 1936, 1216)
    pair = [cv2.cvtColor(half.image, cv2.COLOR_GRAY2BGR) for half in (frame.real, frame.sim)]
    with ThreadPoolExecutor(2) as pool:
        ours = seconds(lambda: list(pool.map(detector, pair)), 30)
    theirs = seconds(lambda: stock.predict(pair, conf=0.25, iou=0.45, verbose=False), 20)
    how = "{backend} {precision}".format(**detector.describe())
    versus(f"Detection on a 1936×1216 pair, {how}", ours, "stock predict", theirs)

    folders = write_folders(scratch / "agreement", render_frames(176, Effects(blur=1, read_noise=0.02), 640, 400))
    result = json.loads(command(*IPD, "score", *folders, "--json"))
    scores = [np.concatenate([look(stock, file)[1] for file in sorted(folder.glob("images/*"))]) for folder in folders]
    row(
        f"IPD of {result['pairs']} pairs",
        f"{result['ipd']:.5f}",
        f"stock f32 and scipy: {wasserstein_distance(*scores):.5f}",
    )
