"""Draws the pictures of the tutorial and the report. Run it in the folder in which the tutorial was followed."""

import shutil
from pathlib import Path

import cv2
from playwright.sync_api import sync_playwright

DOCS = Path(__file__).parent
FRAME = 3  # one that the twin was not fitted to
QUALITY = 80
WINDOW = {"width": 1280, "height": 800}

sheet = cv2.resize(cv2.imread("contact_sheet.jpg"), None, fx=2 / 3, fy=2 / 3, interpolation=cv2.INTER_AREA)
cv2.imwrite(str(DOCS / "tutorial_sheet.jpg"), sheet, [cv2.IMWRITE_JPEG_QUALITY, QUALITY])

with sync_playwright() as playwright:
    page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(viewport=WINDOW)
    for run in ("first", "second"):
        page.goto(Path(run, "report.html").absolute().as_uri())
        page.wait_for_selector("body[data-ready]")
        if run == "first":
            page.screenshot(path=DOCS / "report.png")
        page.select_option("select[name=order]", "order")
        for _ in range(FRAME):
            page.click("#next")
        page.wait_for_load_state("networkidle")
        page.locator("#viewer").screenshot(path=DOCS / f"tutorial_{run}.jpg", quality=QUALITY)
