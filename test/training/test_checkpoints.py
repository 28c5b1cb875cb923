"""A training carries on from its own checkpoint, and from no other."""

import re
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch

from ros2_ipd import IpdError
from ros2_ipd.detect.detector import SHIPPED_MODEL
from ros2_ipd.training import loop
from ros2_ipd.training.checkpoint import Recipe
from ros2_ipd.training.depth_data import BundleDataset

RELEASED = Path(__file__).parents[1] / "released/0.1.0/data_sets"
LINE = Recipe("a line", {"crop": 32}, {"data": "one"})
STEPS = 20


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def fit_line(monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)

    def fit(name, recipe=LINE, stop=None):
        torch.manual_seed(0)
        network = torch.nn.Linear(3, 1)

        def loss_at(step, rng):
            if step == stop:
                raise KeyboardInterrupt
            return network(torch.tensor(rng.normal(size=(4, 3)), dtype=torch.float32)).square().mean()

        return loop.optimise(network, loss_at, STEPS, 0.05, Path(name), recipe)

    return fit


def to_format_1(path):
    """Release 0.1.0 wrote these four entries."""
    saved = torch.load(path)
    torch.save({key: saved[key] for key in ("network", "optimiser", "losses", "recipe")}, path)


def darken(path):
    cv2.imwrite(str(path), cv2.imread(str(path)) // 2)


def ages(folder):
    return {file: file.stat().st_mtime_ns for file in Path(folder).rglob("*.pt")}


def test_an_interrupted_training_ends_where_a_whole_one_does(fit_line):
    with pytest.raises(KeyboardInterrupt):
        fit_line("broken", stop=9)
    resumed, whole = fit_line("broken", stop=3), fit_line("whole")
    assert resumed.losses == whole.losses
    assert (resumed.steps_taken, whole.steps_taken, fit_line("whole").steps_taken) == (11, 20, 0)


def test_an_unfinished_checkpoint_of_the_release_carries_on_with_a_warning_that_stays(fit_line, caplog):
    whole = fit_line("whole")
    with pytest.raises(KeyboardInterrupt):
        fit_line("old", stop=9)
    assert not caplog.text
    to_format_1("old")
    with pytest.raises(IpdError, match="belongs to another run: it is of a line"):
        fit_line("old", Recipe("a curve"))
    for steps_taken in (11, 0):
        caplog.clear()
        assert fit_line("old") == (whole.losses, steps_taken)
        assert "first 9 steps" in caplog.text and "could not be checked" in caplog.text


def test_a_finished_checkpoint_of_the_release_is_refused(fit_line):
    fit_line("old")
    to_format_1("old")
    with pytest.raises(IpdError, match="did not record its data"):
        fit_line("old")


@pytest.mark.parametrize(("content", "cause"), [({"format": 3}, "has format 3"), ({}, "damaged"), ([1], "damaged")])
def test_a_later_format_and_other_files_are_refused(fit_line, content, cause):
    torch.save(content, "other")
    with pytest.raises(IpdError, match=cause):
        fit_line("other")


@pytest.mark.parametrize(("name", "count"), [("cubes", 5), ("wall", 4)])
def test_the_releases_data_sets_open(name, count):
    data = BundleDataset(RELEASED / name, "dense")
    assert len(data) == count
    for image, depth in (data[frame] for frame in range(count)):
        assert image.shape == (3, 32, 32) and depth.shape == (32, 32, 4) and depth.isfinite().any()


def test_depth_training_knows_its_data_and_its_crop(ipd):
    words = ("train", "depth", "--loss", "two_layer", "--network", "monodepth2", "--epochs", 1, "--out", "net")
    assert "Wrote" in ipd(*words, RELEASED / "cubes").out
    # Checkpoints of format 1 are known by this wording alone.
    assert re.fullmatch(
        r"two_layer on 4 frames from \S+ to 37.8 m for 1 epochs", torch.load("net/checkpoint.pt")["recipe"]
    )
    shutil.copytree(RELEASED / "cubes", "moved")
    again = ipd(*words, "moved").out
    assert "No step is left" in again and "Wrote" not in again

    before = ages("net")
    assert "belongs to another run: its crop" in ipd.refusal(*words, "moved", "--crop", 32)
    assert "with seed 1" in ipd.refusal(*words, "moved", "--seed", 1)
    Path("moved/camera.yaml").write_text((RELEASED / "cubes/camera.yaml").read_text().replace("32.0", "40.0"))
    assert "other calibration" in ipd.refusal(*words, "moved")
    shutil.copy(RELEASED / "cubes/camera.yaml", "moved")
    darken("moved/images/027m_01.png")
    assert "belongs to another run: it was trained with other data" in ipd.refusal(*words, "moved")
    shutil.copy(RELEASED / "cubes/images/027m_01.png", "moved/images")
    shutil.copy("moved/bundles/027m_02.ipdb", "moved/bundles/027m_01.ipdb")
    assert "other data" in ipd.refusal(*words, "moved")
    assert ages("net") == before


def test_detector_training_knows_its_images_labels_and_start(ipd):
    for folder in ("set/images", "set/labels"):
        Path(folder).mkdir(parents=True)
    cv2.imwrite("set/images/a.png", np.full((64, 64), 200, np.uint8))
    Path("set/labels/a.txt").write_text("0 0.5 0.5 0.3 0.3\n")
    words = ("train", "detector", "--steps", 1, "--image-size", 64, "--out", "net")
    assert "Wrote" in ipd(*words, "set", "--start-from", shutil.copy(SHIPPED_MODEL, "start.pt")).out
    again = ipd(*words, shutil.copytree("set", "moved"), "--start-from", SHIPPED_MODEL).out
    assert "No step is left" in again and "Wrote" not in again

    before = ages("net")
    assert "other --start-from weights" in ipd.refusal(*words, "set")
    shutil.copy("net/detector.pt", "start.pt")
    assert "other --start-from weights" in ipd.refusal(*words, "set", "--start-from", "start.pt")
    Path("set/labels/a.txt").write_text("0 0.4 0.5 0.3 0.3\n")
    assert "other labels" in ipd.refusal(*words, "set", "--start-from", SHIPPED_MODEL)
    darken("moved/images/a.png")
    assert "other images" in ipd.refusal(*words, "moved", "--start-from", SHIPPED_MODEL)
    assert ages("net") == before


def test_the_detector_trains_on_the_worlds_asked_for_though_more_are_rendered(ipd):
    words = ("train", "detector", "--steps", 1, "--image-size", 64, "--out", "net", "--worlds")
    assert ipd(*words, 1).status == 0
    assert "belongs to another run" in ipd.refusal(*words, 2)
    assert "No step is left" in ipd(*words, 1).out


def test_the_study_knows_its_data(ipd):
    words = ("depth-study", "--only", 1, "--seeds", 1, "--out", "study", "--epochs", 1, "--every", 24, "--size")
    assert "No step is left" not in ipd(*words, 32).out
    assert "No step is left" in ipd(*words, 32).out
    assert "side is 32, not 40" in ipd.refusal(*words, 40)
    shutil.rmtree("study/data")
    assert "belongs to another run" in ipd.refusal(*words, 40)
