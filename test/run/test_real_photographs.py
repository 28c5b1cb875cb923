"""The checks on photographs, with the shipped detector."""

import shutil

import cv2
import numpy as np
import pytest


def statuses(result):
    return {name: check["status"] for name, check in result["checks"].items()}


def test_the_polar_twins_look_alike_and_lack_the_clutter(ipd, polar):
    result = ipd.json("score", polar / "real", polar / "sim", "--second-labels", polar / "second_labels")
    assert statuses(result).items() >= {"look": "pass", "coverage": "pass", "false_detections": "fail"}.items()
    assert result["verdict"] == "gap" and 0.05 < result["ipd"] - result["net_ipd"] < 0.1
    assert 0.08 < result["label_error"] * 2**0.5 < 0.11  # as the two labellings' edges differ


SPOILT = {
    "stops too dark": lambda image: 0.15 * image,
    "too blurred": lambda image: cv2.GaussianBlur(image, (0, 0), 8),
    "too noisy": lambda image: image + np.random.default_rng(0).normal(0, 25, image.shape),
}


@pytest.mark.parametrize("words", SPOILT)
def test_spoilt_twins_fail_look(ipd, polar, tmp_path, words):
    shutil.copytree(polar / "sim/labels", tmp_path / "labels")
    (tmp_path / "images").mkdir()
    for file in polar.glob("sim/images/*"):
        spoilt = SPOILT[words](cv2.imread(str(file), cv2.IMREAD_GRAYSCALE))
        cv2.imwrite(str(tmp_path / f"images/{file.stem}.bmp"), spoilt.clip(0, 255).astype(np.uint8))
    result = ipd.json("score", polar / "real", tmp_path)
    assert statuses(result)["look"] == "fail" and words in result["advice"][0]
