"""Each check against simulators of known quality. bench/scoreboard.py has the same over many seeds."""

import re
from dataclasses import replace

import cv2
import numpy as np
import pytest
from simulated_drives import Camera, driving, revisiting, write_drive
from simulator_zoo import PERFECT, WRONG, during

SEED = 7


def failed(result):
    return [name for name, check in result["checks"].items() if check["status"] == "fail"]


def score(ipd, tmp_path, frames, *words, seed=SEED, **drive):
    second = ("--second-labels", tmp_path / "second") if "second_labels" in drive else ()
    return ipd.json("score", *write_drive(tmp_path, seed, frames, **drive), "--predictions", *second, *words)


@pytest.mark.parametrize("name", PERFECT)
def test_a_perfect_simulator_is_not_blamed(ipd, tmp_path, name):
    result = score(ipd, tmp_path, 100, **PERFECT[name])
    assert failed(result) == [], result["advice"]
    assert result["verdict"] in ("within_noise", "too_little_data", "labels_too_coarse")


ADVICE = {
    "the lamp 150° off": "Simulated rocks are lit from the other side",
    "0.15 of the exposure": r"2\.[67] stops too dark",
    "blurred": "too blurred",
    "heavy noise": r"too noisy, by a sigma of (19|20|21)\.",
    "the small rocks left out": r"\d+ small rocks in view have no twin",
    "dies early": r"lost 92% of the frames, from 1\.5 s to 19\.9 s",
    "blind for the last 30 %": r"blind from 14 s to 19\.9 s",
    "empty for half the drive": r"has no rocks in 48% of the frames, from 10\.5 s",
    "rare classes that cancel": "in the class '(crater|lander)'",
    "dark for a fifth of the drive": r"In 20% of the views, simulated rocks are 2\.[23] stops too dark",
    "ground without clutter": r"The real pictures have \d+ false detections",
    "every rock is easy": "too easy to detect",
}


@pytest.mark.parametrize("name", WRONG)
def test_a_wrong_simulator_fails_the_check_that_is_meant_for_it(ipd, tmp_path, name):
    check, drive = WRONG[name]
    result = score(ipd, tmp_path, 200, **drive)
    assert check in failed(result) and result["verdict"] != "within_noise"
    assert re.search(ADVICE.get(name, r"\d"), result["advice"][0]), result["advice"]


def test_the_noise_floor_does_not_grow_with_the_gap(ipd, tmp_path):
    perfect = score(ipd, tmp_path / "a", 200)
    blind = score(ipd, tmp_path / "b", 200, sim=during(0.7, 1, lambda sight, _: sight.missing(True)))
    harder = score(ipd, tmp_path / "c", 200, sim=Camera(box_error=0.2))
    assert blind["verdict"] == harder["verdict"] == "gap" and min(blind["ipd"], harder["ipd"]) > 0.15
    assert max(blind["noise_floor"], harder["noise_floor"]) < 2 * perfect["noise_floor"]


@pytest.mark.parametrize("views", [1, 5, 15])
def test_a_view_counts_once_however_often_it_comes(ipd, tmp_path, views):
    cameras = dict.fromkeys(("real", "sim"), Camera(flicker=0.1, label_error=0.03))
    assert score(ipd, tmp_path, 90, route=revisiting(views), **cameras)["blocks"] == views


def test_a_folder_given_twice_is_no_more_evidence(ipd, tmp_path):
    folders, copies = (write_drive(tmp_path / name, SEED, 20) for name in "ab")
    once, twice = (ipd.json("score", *folders, *more, "--predictions") for more in ((), copies))
    assert (twice["pairs"], twice["blocks"]) == (2 * once["pairs"], once["blocks"])
    assert twice["ipd_interval"] == pytest.approx(once["ipd_interval"], abs=1e-4)


def test_a_stereo_pair_is_one_view(ipd, tmp_path):
    def from_the_right(sight, _):
        disparity = 4 + sight.xyxy[:, 3:] / 20  # lower rocks are nearer
        return replace(sight, xyxy=sight.xyxy - disparity * (1, 0, 1, 0))

    left = write_drive(tmp_path / "left", SEED, 20)
    right = write_drive(tmp_path / "right", SEED, 20, *[Camera(fault=from_the_right)] * 2)
    assert ipd.json("score", *left, *right, "--predictions")["blocks"] == 20


def test_views_are_told_apart_by_their_labels_and_not_by_their_scores(ipd, tmp_path):
    def two_of_eight_missed(sight, _):
        sight = sight.only(slice(8))
        return replace(sight, ease=np.where(np.arange(8) < 2, -1.0, 1.0), errors=0 * sight.errors)

    assert score(ipd, tmp_path, 60, **dict.fromkeys(("real", "sim"), Camera(fault=two_of_eight_missed)))["blocks"] == 60


def test_a_short_drive_past_the_same_rocks_is_too_little_data(ipd, tmp_path):
    """Each rock is in eight of its twenty frames."""
    result = score(ipd, tmp_path, 20, route=driving)
    assert result["blocks"] < 5 and result["verdict"] == "too_little_data"


def test_under_ten_views_only_look_and_coverage_can_fail(ipd, tmp_path):
    result = score(ipd, tmp_path, 6, sim=Camera(exposure=0.2, false_detections=30, box_error=0.2))
    assert (failed(result), result["verdict"]) == (["look"], "sides_differ")


def test_pairs_that_the_published_ransac_forces_get_no_verdict(ipd, tmp_path):
    real, sim = write_drive(tmp_path / "a", 1, 12)[0], write_drive(tmp_path / "b", 2, 12)[1]
    result = ipd.json("score", real, sim, "--predictions", "--pair-by", "published")
    assert result["pairs"] > 50 and result["verdict"] == "withheld"
    assert "do not look like the same scene" in result["verdict_text"]


def test_frames_whose_empty_prediction_files_were_never_written_pass_no_gate(ipd, tmp_path):
    real, sim = write_drive(tmp_path, SEED, 60)
    for file in (files := sorted(sim.glob("predictions/*"))[::12]):
        file.unlink()
    outcome = ipd("score", real, sim, "--predictions", "--max-ipd", 0.05)
    assert outcome.status == 1 and "5 of the 60 labelled frames" in outcome.out
    files[0].touch()
    outcome = ipd("score", real, sim, "--predictions", "--max-ipd", 0.05)
    assert outcome.status == 2 and "have no predictions" in outcome.err


def test_a_simulator_need_write_no_labels_where_there_are_no_rocks(ipd, tmp_path):
    barren = during(0.5, 1, lambda sight, _: sight.only(slice(0)))
    real, sim = write_drive(tmp_path, SEED, 100, barren, barren)
    for file in sorted(sim.glob("labels/*"))[50:]:
        file.unlink()
    assert failed(ipd.json("score", real, sim, "--predictions")) == []


def test_colour_counts(ipd, tmp_path):
    folders = write_drive(tmp_path, SEED, 12)
    for folder, gains in zip(folders, ((0.6, 1, 1.3), (1.3, 1, 0.6)), strict=True):
        for file in folder.glob("images/*"):
            cv2.imwrite(str(file), (cv2.imread(str(file)) * gains).clip(0, 255).astype(np.uint8))
    assert "2.2 stops too blue" in ipd.json("score", *folders, "--predictions")["checks"]["look"]["text"]


CAMPAIGNS = {
    "one renders every tenth frame": ([], {}, {"sim": Camera(taken_every=10)}),
    "one does, and the other dies": (["coverage"], {"sim": Camera(taken_every=10)}, WRONG["dies early"][1]),
    "false detections that cancel": (
        ["false_detections"],
        {"real": Camera(false_detections=8)},
        {"sim": Camera(false_detections=8)},
    ),
}


@pytest.mark.parametrize("name", CAMPAIGNS)
def test_each_stream_of_a_campaign_is_checked_too(ipd, tmp_path, name):
    checks, *drives = CAMPAIGNS[name]
    folders = [
        folder
        for seed, drive in enumerate(drives)
        for folder in write_drive(tmp_path / str(seed), seed, (120, 40)[seed], **drive)
    ]
    assert [check for check in failed(ipd.json("score", *folders, "--predictions")) if check != "scores"] == checks
