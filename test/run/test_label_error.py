"""People's error in the real boxes."""

import shlex
import shutil

import pytest
from simulated_drives import Camera, write_drive
from simulator_zoo import BY_HAND


def scoring(tmp_path, seed=0, real=BY_HAND, **drive):
    return "score", *write_drive(tmp_path, seed, 120, real, second_labels=10, **drive), "--predictions"


def test_it_is_no_gap_and_the_command_that_is_offered_settles_it(ipd, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    words = scoring(tmp_path / "my drive")
    result = ipd.json(*words, "--out", "out")
    assert result["ipd"] > 0.05 and result["verdict"] == "labels_too_coarse" and result["net_ipd"] is None
    assert result["net_ipd_range"][0] < 0.02 and result["net_ipd_range"][1] == pytest.approx(result["ipd"])
    assert "cannot decide" in ipd.refusal(*words, "--max-ipd", 0.04)
    assert [ipd(*words, "--max-ipd", limit).status for limit in (0.001, 0.1)] == [1, 0]

    assert ipd(*shlex.split(result["verdict_text"].split("`")[1])[1:]).status == 0
    picked = {file.stem for file in tmp_path.glob("second/images/*")}
    assert len(picked) == 10 and picked < {file.stem for file in words[1].glob("labels/*")}
    assert not (tmp_path / "second/labels").exists()

    settled = ipd.json("report", "out", "--second-labels", tmp_path / "my drive/second", "--max-ipd", 0.04)
    assert settled["verdict"] == "within_noise" and settled["ipd"] == result["ipd"]
    assert ipd.json(*words, "--second-labels", tmp_path / "my drive/second")["net_ipd"] == pytest.approx(
        settled["net_ipd"], abs=1e-6
    )
    assert ipd.json("report", "out")["ipd"] == result["ipd"]


@pytest.mark.parametrize("seed", range(4))
def test_second_labels_measure_it_and_take_it_out(ipd, tmp_path, seed):
    result = ipd.json(*scoring(tmp_path, seed), "--second-labels", tmp_path / "second")
    assert result["label_error"] == pytest.approx(BY_HAND.label_error, rel=0.15)
    assert result["net_ipd"] < 0.02 and result["net_ipd_interval"][0] == 0


@pytest.mark.parametrize("seed", range(2))
def test_a_gap_that_it_hides_is_found(ipd, tmp_path, seed):
    """The truth is the IPD when both sides' labels have the error."""
    hard = Camera(box_error=0.095)
    truth = ipd.json(*scoring(tmp_path / "a", seed, sim=Camera(box_error=0.095, label_error=0.07)))["ipd"]
    words = scoring(tmp_path, seed, sim=hard)
    assert ipd.json(*words)["verdict"] == "labels_too_coarse"
    result = ipd.json(*words, "--second-labels", tmp_path / "second")
    assert result["ipd"] < 0.02 and result["verdict"] == "gap" and "harder" in result["verdict_text"]
    assert truth == pytest.approx(0.05, abs=0.015) and result["net_ipd"] == pytest.approx(truth, abs=0.015)


def test_a_careless_second_labeller_excuses_no_gap(ipd, tmp_path):
    words = scoring(tmp_path / "a", real=Camera(box_error=0.1, label_error=0.01))
    scoring(tmp_path / "b", real=Camera(box_error=0.1, label_error=0.1))
    assert ipd.json(*words, "--second-labels", tmp_path / "b/second")["verdict"] == "gap"


def test_a_copy_of_the_first_labels_proves_nothing(ipd, tmp_path):
    words = scoring(tmp_path)
    result = ipd.json(*words, "--second-labels", words[1] / "labels")
    assert result["verdict"] == "labels_too_coarse" and "not copied" in result["notes"][0]


def test_second_labels_of_other_frames_are_refused(ipd, tmp_path):
    words = scoring(tmp_path)
    (tmp_path / "other").mkdir()
    shutil.copy(next(tmp_path.glob("second/*")), tmp_path / "other/holiday.txt")
    assert "belongs to a scored frame" in ipd.refusal(*words, "--second-labels", tmp_path / "other")
