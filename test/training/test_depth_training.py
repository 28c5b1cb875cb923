"""Batches, the split and the study."""

import json

import pytest
import torch
from torch.utils.data import DataLoader

from ros2_ipd.training.depth_data import BundleDataset, collate
from ros2_ipd.training.split import split_by_sequence


def test_crops_and_flips_keep_samples_on_their_pixels(ipd, tmp_path):
    ipd("render", "--scene", "cubes", "--width", 48, "--count", 16, "--out", tmp_path)
    for image, depth in DataLoader(
        BundleDataset(tmp_path, "dense", crop=(20, 30), flip=True), 8, collate_fn=collate, num_workers=1
    ):
        assert image.shape == (8, 3, 20, 30) and depth.shape == (8, 20, 30, 100)
        cover = (depth < 25).float().mean(dim=-1)
        assert (image[:, 0][cover == 0] == 0).all() and (image[:, 0][cover > 0.05] > 0).all()
        grid = (depth < 25).reshape(8, 20, 30, 10, 10)
        assert (
            grid[:, :, :-1, :, 9] != grid[:, :, 1:, :, 0]
        ).float().mean() < 0.01  # samples meet across pixel borders


def test_a_worker_that_is_not_forked_gets_the_same_frames(ipd):
    ipd("render", "--scene", "cubes", "--width", 16, "--out", "set", "--count", 3)
    data = BundleDataset("set", "centre", aliased=True)
    batches = (DataLoader(data, 3, **how) for how in ({}, {"num_workers": 1, "multiprocessing_context": "spawn"}))
    here, there = (next(iter(each)) for each in batches)
    assert len(here[0]) == 3 and all(map(torch.equal, here, there))


def test_the_split_keeps_sequences_whole():
    train, test = split_by_sequence([name for name in "abcde" for _ in range(4)])
    assert len(train) == 16 and len({frame // 4 for frame in test}) == 1
    assert split_by_sequence(["a"] * 10 + ["b"] * 2)[1] == [10, 11]
    train, test = split_by_sequence(["a"] * 100)
    assert max(train) < min(test) - 5


def test_a_small_study_runs_every_experiment(ipd, tmp_path, browser):
    assert ipd("depth-study", "--out", tmp_path, "--size", 32, "--epochs", 1, "--every", 24, "--seeds", 1).status == 0
    experiments = json.loads((tmp_path / "study.json").read_text())["experiments"]
    assert [row["in_empty_space"] + row["on_near"] + row["on_far"] for row in experiments] == pytest.approx([1] * 9)
    page = browser.new_page()
    page.goto((tmp_path / "report.html").as_uri())
    assert page.locator("tr").count() == 10 and page.evaluate("document.images[0].naturalWidth") > 500


def test_a_lunar_study_gives_the_spread_of_its_seeds(ipd, tmp_path):
    words = ("--scene", "lunar", "--size", 32, "--epochs", 2, "--every", 100, "--seeds", 2, "--only", 9)
    assert ipd("depth-study", "--out", tmp_path, *words).status == 0
    (row,) = json.loads((tmp_path / "study.json").read_text())["experiments"]
    low, high = sorted(run["error_elsewhere"] for run in row["runs"])
    assert low < high and row["error_elsewhere"] == pytest.approx((low + high) / 2)
    assert f"{100 * low:.2f} to {100 * high:.2f}" in (tmp_path / "report.html").read_text()
