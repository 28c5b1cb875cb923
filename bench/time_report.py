"""A long run's report: writing it, opening it in Chromium, and filtering it."""

import shutil
import time
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from measure import row, seconds, shown
from playwright.sync_api import sync_playwright
from score_streams import frame_of_scores, places, rocks, seen

from ros2_ipd.report.page import write_report
from ros2_ipd.run.run import Run
from ros2_ipd.run.spec import Spec
from ros2_ipd.scoring.pictures import whole_frames
from ros2_ipd.stamps import stamp_name
from ros2_ipd.table import ScoredFrame

FRAMES, ROCKS = 10_000, 20
FILTER = """async ([name, value]) => {
  const start = performance.now(), control = document.querySelector(`[name=${name}]`);
  control.value = value;
  control.dispatchEvent(new Event("input", { bubbles: true }));
  await new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)));
  return (performance.now() - start) / 1000;
}"""
FILTERS = (("size", "16 to 32 px"), ("brightness", "64 to 127"), ("size", ""), ("brightness", ""), ("from", "100"))


def frame_at(number: int, rng: np.random.Generator, picture: np.ndarray) -> ScoredFrame:
    stamp = 1_700_000_000 * 10**9 + number * 10**8
    frame = frame_of_scores(stamp, *seen(rng, rocks(rng, ROCKS, 0.1)), places(rng, ROCKS))
    real, sim = (
        replace(side, xyxy=xyxy, detection=xyxy + rng.normal(0, 2, xyxy.shape), brightness=rng.uniform(0, 255, ROCKS))
        for side in (frame.real, frame.sim)
        for xyxy in [side.xyxy + rng.normal(0, 0.5, side.xyxy.shape)]
    )
    return replace(frame, name=stamp_name(stamp), real=real, sim=sim, pictures=partial(whole_frames, picture, picture))


def run(scratch: Path) -> None:
    rng, out = np.random.default_rng(0), scratch / "long"
    picture = cv2.GaussianBlur(rng.integers(0, 256, (480, 640, 3), np.uint8), (0, 0), 0.85)  # near the largest JPEG
    with closing(Run.start(Spec(), out)) as long:
        for number in range(FRAMES):
            long.add(frame_at(number, rng, picture))
        result = long.save(final=True)
        writing = seconds(lambda: write_report(out, long, result), 1, warm=False)
    size = (out / "report.html").stat().st_size / 1e6
    row(f"writing the report of {FRAMES:,} frames and {FRAMES * ROCKS:,} pairs", f"{shown(writing)}, {size:.1f} MB")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        start = time.perf_counter()
        page.goto((out / "report.html").as_uri())
        page.wait_for_selector("body[data-ready]")
        row("… opening it, until its charts are drawn", shown(time.perf_counter() - start))
        row("… filtering it, the slowest of five", shown(max(page.evaluate(FILTER, each) for each in FILTERS)))
