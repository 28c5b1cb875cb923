"""Real frames go through a network once, and no result depends on it."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import cv2
import pytest

from ros2_ipd.detect import detection_cache
from ros2_ipd.detect.detector import Detector

SMALL = ("--image-size", 320)


@pytest.fixture
def score(ipd, lunar, monkeypatch, tmp_path):
    """Gives a run's table of rocks, and how many pictures went through the network."""
    monkeypatch.setattr(detection_cache, "FOLDER", tmp_path / "cache")
    calls, detect = [], Detector._detect
    monkeypatch.setattr(Detector, "_detect", lambda *given: calls.append(1) or detect(*given))

    def run(*flags, real=lunar[0]):
        calls.clear()
        shutil.rmtree("run", ignore_errors=True)
        ipd.json("score", real, lunar[1], "--out", "run", *(flags or SMALL))
        return Path("run/rocks.csv").read_text(), len(calls)

    return run


def test_the_same_pixels_and_detector_are_detected_once(score, lunar):
    table, calls = score(*SMALL, "--no-cache")
    assert calls == 24 and not Path("cache").exists()
    assert [score(), score(), score(*SMALL, "--no-cache")] == [(table, 24), (table, 12), (table, 24)]

    moved = shutil.copytree(lunar[0], "moved")
    assert score(real=moved) == (table, 12)
    picture = cv2.imread("moved/images/frame3.png")
    picture[-2:, :2] ^= 64
    cv2.imwrite("moved/images/frame3.png", picture)
    assert score(real=moved)[1] == 13
    for flags in (("--image-size", 288), (*SMALL, "--nms-iou", 0.6), (*SMALL, "--confidence", 0.02)):
        assert score(*flags)[1] == 24


@pytest.mark.parametrize("fault", ["no folder", "no database", "a changed entry", "a changed setting"])
def test_a_broken_cache_changes_no_result(score, fault, caplog):
    table, _ = score()
    if fault == "a changed entry":
        with closing(sqlite3.connect("cache/cache.db")) as database, database:
            for row, value in database.execute("SELECT rowid, value FROM Cache").fetchall():
                database.execute("UPDATE Cache SET value = ? WHERE rowid = ?", (value[:-40] + bytes(40), row))
    elif fault == "a changed setting":
        with closing(sqlite3.connect("cache/cache.db")) as database, database:
            database.execute("UPDATE Settings SET value = 'none such' WHERE key = 'eviction_policy'")
    else:
        shutil.rmtree("cache")
        file = Path("cache/cache.db" if fault == "no database" else "cache")
        file.parent.mkdir(exist_ok=True)
        file.write_text("Something else. " * 100)
    assert score() == (table, 24)
    assert ("not kept for the next run" in caplog.text) == (fault != "a changed entry")
