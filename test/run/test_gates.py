"""Gates, waivers and comparisons, under the checks."""

import json
import shutil

import pytest
from simulated_drives import HARD, Camera, write_drive
from simulator_zoo import WRONG

CHECKS = ["scores", "rocks", "coverage", "look", "false_detections", "classes", "stretches"]


def scoring(tmp_path, name=None, frames=60, **drive):
    return "score", *write_drive(tmp_path, 3, frames, **(WRONG[name][1] if name else drive)), "--predictions"


def test_a_gate_passes_a_perfect_simulator_and_shows_every_check(ipd, tmp_path, browser):
    outcome = ipd(*scoring(tmp_path), "--max-ipd", 0.05, "--out", tmp_path / "out")
    checks = json.loads((tmp_path / "out/result.json").read_text())["checks"]
    assert outcome.status == 0 and list(checks) == CHECKS
    page = browser.new_page()
    page.goto((tmp_path / "out/report.html").as_uri())
    for check in checks.values():
        assert (
            check["status"] == "pass" and check["text"] in outcome.out and check["text"] in page.inner_text("#checks")
        )


@pytest.mark.parametrize("name", ["0.15 of the exposure", "the hard rocks left out", "30 false detections a frame"])
def test_a_failed_check_fails_any_gate_until_it_is_waived_on_the_record(ipd, tmp_path, name):
    check, words = WRONG[name][0], (*scoring(tmp_path, name), "--max-ipd", 1)
    outcome = ipd(*words)
    assert outcome.status == 1 and f"Gate failed: {check}:" in outcome.err
    result = ipd.json(*words, "--waive", check, "--out", tmp_path / "out")
    assert result["checks"][check]["status"] == "waived" and result["criteria"]["waivers"] == {check: None}
    assert ipd.json("report", tmp_path / "out")["checks"] == result["checks"]


def test_a_limit_loosens_a_check_only_so_far(ipd, tmp_path):
    words = (*scoring(tmp_path, "0.15 of the exposure"), "--max-ipd", 0.05)
    assert [ipd(*words, "--waive", f"look={stops}").status for stops in (2, 3)] == [1, 0]


@pytest.mark.parametrize(
    ("waiver", "words"), [("scores", "cannot be waived"), ("looks", "is no check"), ("look=much", "a number above 0")]
)
def test_bad_waivers_are_refused(ipd, folders, waiver, words):
    assert words in ipd.refusal("score", *folders, "--predictions", "--waive", waiver)


def test_a_simulator_that_dies_passes_no_gate_and_one_that_renders_every_fifth_frame_does(ipd, tmp_path):
    assert ipd(*scoring(tmp_path / "a", "dies early", 200), "--max-ipd", 1).status == 1
    assert ipd(*scoring(tmp_path / "b", frames=200, sim=Camera(taken_every=5)), "--max-ipd", 0.05).status == 0


def test_a_wrong_picture_fails_a_gate_however_few_the_frames(ipd, tmp_path):
    assert ipd(*scoring(tmp_path, "the lamp 150° off", 3), "--max-ipd", 1).status == 1


def test_compare_ranks_a_wrong_picture_and_a_part_of_the_rocks_below_an_honest_gap(ipd, tmp_path):
    simulators = {
        "dark": Camera(exposure=0.15),
        "easy rocks only": Camera(fault=lambda sight, _: sight.only(sight.ease > HARD)),
        "honest": Camera(box_error=0.1),
    }
    real = write_drive(tmp_path / "real", 3, 40)[0]
    for name, camera in simulators.items():
        sim = write_drive(tmp_path / name, 3, 40, sim=camera)[1]
        ipd.json("score", real, sim, "--predictions", "--out", tmp_path / name / "out")
    words = ("compare", *(tmp_path / name / "out" for name in simulators))
    honest, *others = ipd.json(*words)["runs"]
    assert "honest" in honest["run"] and all(run["ipd"] < honest["ipd"] for run in others)
    assert {run["pairs"] for run in others} == {honest["pairs"]} and honest["pairs"] < honest["own_pairs"]
    assert "look FAIL" in (text := ipd(*words).out) and "Ranked below those that pass coverage" in text


def test_a_run_does_not_differ_from_its_own_first_frames(ipd, tmp_path):
    real, sim = write_drive(tmp_path / "whole", 3, 80, **WRONG["blind for the last 30 %"][1])
    part = shutil.copytree(tmp_path / "whole", tmp_path / "part")
    for file in [file for folder in part.glob("*/*") for file in sorted(folder.iterdir())[20:]]:
        file.unlink()
    ipd.json("score", real, sim, "--predictions", "--out", tmp_path / "a")
    ipd.json("score", part / "real", part / "sim", "--predictions", "--out", tmp_path / "b")
    runs = ipd.json("compare", tmp_path / "a", tmp_path / "b")["runs"]
    assert runs[1]["over_best"] == 0 and abs(runs[0]["own_ipd"] - runs[1]["own_ipd"]) > 0.15
