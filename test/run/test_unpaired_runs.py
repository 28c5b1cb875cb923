"""`--unpaired` through the commands."""

import shutil

import cv2
import numpy as np
import pytest
from conftest import shared
from frames import make_frames, write_folders
from unpaired_sets import LARGE_AND_SPARSE, SMALL_AND_CROWDED, Camera, Scenes, write_set

from ros2_ipd.stats import sample

WORDS = ("--predictions", "--unpaired")
FIGURES = (
    "verdict",
    "ipd",
    "ipd_interval",
    "raw_ipd",
    "matched_share",
    "cpd",
    "unpaired_real",
    "unpaired_sim",
    "frames",
)


@pytest.fixture(scope="module")
def sets(tmp_path_factory):
    root = tmp_path_factory.mktemp("sets")
    return {
        "real": write_set(root / "real", 0, 120, SMALL_AND_CROWDED),
        "right": write_set(root / "right", 1, 200, LARGE_AND_SPARSE),
        "wrong": write_set(root / "wrong", 2, 150, LARGE_AND_SPARSE, Camera(loss=0.285)),
    }


def test_runs_are_gated_compared_and_reported(ipd, sets, tmp_path):
    for name, status in (("right", 0), ("wrong", 1)):
        assert (
            ipd("score", sets["real"], sets[name], *WORDS, "--out", tmp_path / name, "--max-ipd", 0.13).status == status
        )
    outcome = ipd("report", tmp_path / "right", "--max-ipd", 0.07)  # a limit that only second labels can settle
    assert outcome.status == 2 and "too hard by" in outcome.err and "--label-twice" in outcome.err
    assert ipd.json("report", tmp_path / "right")["ipd_interval"][1] < 0.07
    right = ipd.json("report", tmp_path / "right")
    assert (right["verdict"], right["paired_ipd"], right["frames"]) == ("within_noise", None, 320) and right[
        "raw_ipd"
    ] > 0.12
    assert [name for name, check in right["checks"].items() if check["status"] == "pass"] == [
        "scores",
        "coverage",
        "look",
        "false_detections",
        "classes",
    ]
    assert f"{right['cpd']:.3f}" in (tmp_path / "right/report.html").read_text()
    assert ipd.json("report", tmp_path / "right", "--cpd-similarity", 0.7)["cpd_rocks"] > right["cpd_rocks"]
    assert "no paired IPD" in ipd("report", tmp_path / "right", "--max-paired-ipd", 0.2).err
    best, other = ipd.json("compare", tmp_path / "wrong", tmp_path / "right")["runs"]
    assert best["run"].endswith("right") and 0.08 < other["over_best_interval"][0] < 0.15
    assert "a real difference" in ipd("compare", tmp_path / "wrong", tmp_path / "right").out


def test_a_long_run_is_judged_on_all_its_frames_with_a_folder_or_without(ipd, sets, tmp_path, monkeypatch):
    wanted = ipd.json("score", sets["real"], sets["wrong"], *WORDS)
    monkeypatch.setattr("ros2_ipd.run.run.WHILE_RUNNING", sample.Capacity(16, 1000))
    result = ipd.json("score", sets["real"], sets["wrong"], *WORDS, "--out", tmp_path)
    for name in FIGURES:
        assert result[name] == pytest.approx(wanted[name], abs=1e-5), name


def test_a_refusal_of_other_scenes_points_to_the_flag(ipd, sets, tmp_path):
    assert "--unpaired" in ipd.refusal("score", sets["real"], sets["right"], "--predictions")
    assert "--unpaired" in "".join(ipd("score", sets["real"], sets["right"], "--predictions", "--align", "index")[1:])
    assert "are both" in ipd.refusal("score", sets["real"], sets["real"], *WORDS)
    assert "labels of their own" in ipd.refusal("score", sets["real"], sets["right"], *WORDS, "--labels", "none")


def test_a_set_that_is_far_darker_fails_look(ipd, sets, tmp_path):
    dark = write_set(tmp_path / "dark", 1, 40, SMALL_AND_CROWDED, level=20)
    result = ipd.json("score", sets["real"], dark, *WORDS)
    assert result["verdict"] == "sides_differ" and "stops too dark" in result["checks"]["look"]["text"]


def test_second_labels_settle_what_coarse_ones_leave_open(ipd, tmp_path):
    easy = Scenes(side=40)
    real, sim = write_set(tmp_path / "real", 0, 120, easy), write_set(tmp_path / "sim", 1, 120, easy)
    (tmp_path / "second").mkdir()
    rng = np.random.default_rng(0)
    for number, file in enumerate(sorted(real.glob("labels/*"))):
        centres, sides = np.hsplit(np.loadtxt(file, usecols=(1, 2, 3, 4)), 2)
        for folder in [real / "labels", tmp_path / "second"][: 1 + (number < 20)]:
            low, high = (
                (centres + way * sides / 2 + rng.normal(0, 0.07, sides.shape) * sides).clip(0, 1) for way in (-1, 1)
            )
            np.savetxt(folder / file.name, np.hstack([(low + high) / 2, high - low]), "rock %.6f %.6f %.6f %.6f")
    outcome = ipd("score", real, sim, *WORDS, "--max-ipd", 0.05, "--out", tmp_path / "run")
    assert outcome.status == 2 and "too coarse" in outcome.out
    result = ipd.json("report", tmp_path / "run", "--second-labels", tmp_path / "second", "--max-ipd", 0.05)
    assert result["verdict"] == "within_noise" and result["label_error"] == pytest.approx(0.07, abs=0.01)


def test_twins_whose_pairing_is_thrown_away_give_the_paired_ipd(ipd, tmp_path):
    sides = write_folders(tmp_path, make_frames(60))
    paired, (low, high) = ipd.json("score", *sides, "--predictions"), ipd.json("score", *sides, *WORDS)["ipd_interval"]
    assert 0.05 < low <= paired["ipd"] <= high < low + 0.1


def test_photographs_from_the_moon_against_their_own_halves(ipd, tmp_path):
    """Two halves of one set are a perfect simulator, and one that is blurred is not."""
    for name, start, sigma in (("real", 0, 0), ("sim", 1, 0), ("blurred", 1, 3)):
        (tmp_path / name).mkdir()
        shutil.copy(shared("chang_e") / "_annotations.coco.json", tmp_path / name)
        for file in sorted(shared("chang_e").glob("*.jpg"))[start::2]:
            image = cv2.imread(str(file))
            cv2.imwrite(str(tmp_path / name / file.name), cv2.GaussianBlur(image, (0, 0), sigma) if sigma else image)
    words = "--unpaired", "--classes", "boulder=rock,crater=,artifact=,rocky region=,rover path="
    checks = [ipd.json("score", tmp_path / "real", tmp_path / name, *words)["checks"] for name in ("sim", "blurred")]
    assert "fail" not in [checks[0][name]["status"] for name in ("scores", "look", "false_detections")]
    assert checks[1]["look"]["status"] == "fail" and "too blurred" in checks[1]["look"]["text"]
