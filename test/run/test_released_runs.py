"""Runs that release 0.1.0 saved. Their input is that of the `frames` fixture."""

import json
import shutil

import pytest
from conftest import RELEASED
from frames import assert_scores

JUDGED_ANEW = {"format", "version", "noise_floor", "verdict_text"}


@pytest.fixture
def runs(tmp_path):
    return shutil.copytree(RELEASED / "runs", tmp_path / "runs")


@pytest.mark.parametrize("name", ["finished", "unfinished", "live"])
def test_they_open_whole(ipd, runs, name, opened):
    stored = json.loads((runs / name / "result.json").read_text())
    result = ipd.json("report", runs / name)
    assert result["settings"].items() >= stored.pop("settings").items()
    for key in stored.keys() - JUDGED_ANEW:
        assert result[key] == (pytest.approx(stored[key], abs=1e-6) if key.endswith("interval") else stored[key]), key
    assert result["checks"]["look"]["status"] == result["checks"]["coverage"]["status"] == "undecided"
    page = opened(runs / name / "report.html", "#open=scores,rocks,coverage,look,false_detections,classes,stretches")
    assert page.locator("#crops img").count() == 16
    assert page.inner_text("[data-figure=IPD]") == page.inner_text("#ipd")


def test_a_gate_on_one_needs_a_waiver_for_what_it_did_not_record(ipd, runs):
    words = ("report", runs / "finished", "--max-ipd", 0.5)
    assert "did not record" in ipd.refusal(*words)
    assert ipd(*words, "--waive", "look", "--waive", "coverage").status == 0
    assert ipd(*words[:-1], 0.1).status == 1


def test_they_compare_with_each_other_and_with_a_new_run(ipd, runs, folders, tmp_path):
    ipd.json("score", *folders, "--predictions", "--out", tmp_path / "new")
    ranked = ipd.json("compare", runs / "rough", runs / "finished", tmp_path / "new")["runs"]
    assert ranked[1]["over_best"] == pytest.approx(0, abs=1e-4) and ranked[2]["run"] == str(runs / "rough")
    assert (tmp_path / "new/pairs.csv").read_bytes() == (runs / "finished/pairs.csv").read_bytes()


def test_an_unfinished_one_resumes_by_scoring_again(ipd, runs, folders, frames):
    words = ("score", *folders, "--predictions", "--out", runs / "unfinished", "--resume")
    assert "confidence is 0.25 and 0.5" in ipd.refusal(*words, "--confidence", 0.5)
    assert_scores(ipd.json(*words), frames)
    assert json.loads(next(runs.glob("unfinished/earlier/*/result.json")).read_text())["frames"] == 5
