"""The gate on change, and what a CI job reads."""

import gzip
import json
from xml.etree import ElementTree

import pytest
from release_pairs import gate_of
from simulated_drives import Camera, write_drive
from simulator_zoo import WRONG, during, elsewhere, misses_class

DARK = {"exposure": 0.3}


@pytest.fixture
def scoring(tmp_path):
    """Another simulator against the same real side."""
    real, _ = write_drive(tmp_path / "first", 3, 40)

    def words(name, **camera):
        return "score", real, write_drive(tmp_path / name, 3, 40, sim=Camera(**camera))[1], "--predictions"

    return words


def cases(file):
    found = ElementTree.parse(file).iter("testcase")
    return {case.get("name"): case[0].tag.replace("system-out", "pass") for case in found}


def test_an_equal_simulator_passes_and_a_rise_is_caught():
    equal, risen = ([gate_of(seed, (0.1, 0.1 + rise), flicker=0.2).status for seed in range(10)] for rise in (0, 0.05))
    assert equal.count("pass") >= 9 and risen.count("fail") >= 9


def test_a_rise_fails_and_a_fall_passes_even_in_the_baselines_own_folder(ipd, scoring, tmp_path):
    good, bad = scoring("good"), scoring("bad", box_error=0.11)
    assert ipd(*good, "--out", "run").status == 0
    outcome = ipd(*bad, "--out", "run", "--baseline", "run", "--junit", "ci/ipd.xml", "--max-paired-ipd", 0.9)
    assert outcome.status == 1 and "The IPD went from" in outcome.err
    listed = cases(tmp_path / "ci/ipd.xml")
    assert list(listed) == [
        *json.loads((tmp_path / "run/result.json").read_text())["checks"],
        "max-paired-ipd",
        "baseline",
    ]
    assert [listed[name] for name in ("look", "scores", "max-paired-ipd", "baseline")] == ["pass", "failure"] * 2
    assert "| baseline | **fail** | " in (tmp_path / "run/summary.md").read_text()
    for name in ("pairs.csv", "result.json", "report.html"):  # which a stored baseline does without
        (tmp_path / "run" / name).unlink()
    assert ipd(*good, "--baseline", "run").status == ipd("report", "run", "--baseline", "run").status == 0
    assert "not a saved run" in ipd.refusal(*good, "--baseline", "nowhere")
    assert "scored differently" in ipd.refusal(*good, "--baseline", "run", "--confidence", 0.5, "--junit", "x.xml")
    assert cases(tmp_path / "x.xml")["baseline"] == "error"


def test_a_failure_that_both_have_is_ignored_until_it_worsens(ipd, scoring):
    assert ipd.json(*scoring("dark", **DARK), "--out", "run")["checks"]["look"]["status"] == "fail"
    assert ipd(*scoring("as dark", **DARK, noise=2.1), "--baseline", "run").status == 0
    darker = scoring("darker", exposure=0.15)
    outcome = ipd(*darker, "--baseline", "run")
    assert outcome.status == 1 and "look is worse" in outcome.err
    assert ipd(*darker, "--baseline", "run", "--waive", "look").status == 0


@pytest.mark.parametrize(
    "name", ["the hard rocks left out", "an outage of 15 %", "30 false detections a frame", "blind for the last 30 %"]
)
def test_a_new_failure_is_caught_though_the_ipd_may_not_rise(ipd, tmp_path, name):
    check, drive = WRONG[name]
    real, sim = write_drive(tmp_path / "a", 3, 60, **drive)
    perfect = tmp_path / "perfect"
    perfect.symlink_to(real)
    assert ipd("score", real, perfect, "--predictions", "--out", "run").status == 0
    outcome = ipd("score", real, sim, "--predictions", "--baseline", "run", "--out", "wrong")
    assert outcome.status == 1 and f"{check} is worse" in outcome.err
    assert ipd("score", real, sim, "--predictions", "--baseline", "wrong").status == 0


def dark_from(progress):
    return Camera(develop=lambda picture, sight: picture * (0.2 if sight.progress > progress else 1))


WORSE = {
    "another aspect": ("look", Camera(exposure=0.15), Camera(exposure=0.15, blur=2.0)),
    "more views": ("look", dark_from(0.8), dark_from(0.55)),
    "a longer stretch with no pairs": ("coverage", during(0.9, 1, elsewhere), during(0.65, 1, elsewhere)),
    "another class": ("classes", misses_class(1), misses_class(2)),
}


@pytest.mark.parametrize("name", WORSE)
def test_an_old_fault_hides_no_new_one(ipd, tmp_path, name):
    check, *cameras = WORSE[name]
    frames = 120 if check == "classes" else 60
    (real, old), (_, new) = (write_drive(tmp_path / f"{k}", 3, frames, sim=each) for k, each in enumerate(cameras))
    assert ipd.json("score", real, old, "--predictions", "--out", "run")["checks"][check]["status"] == "fail"
    outcome = ipd("score", real, new, "--predictions", "--baseline", "run")
    assert outcome.status == 1 and f"{check} is worse" in outcome.err


def test_fewer_frames_or_streams_are_no_way_to_pass(ipd, tmp_path):
    real, sim = write_drive(tmp_path / "day", 3, 60)
    ipd("score", real, sim, "--predictions", "--out", "run")
    blind = Camera(taken_every=5, fault=lambda sight, _: sight.missing(0.5 <= sight.progress < 0.65))
    _, sparse = write_drive(tmp_path / "sparse", 3, 60, sim=blind)
    assert "Score more views" in ipd.refusal("score", real, sparse, "--predictions", "--baseline", "run")
    ipd("score", real, sim, *write_drive(tmp_path / "next day", 4, 20), "--predictions", "--out", "run")
    assert "streams that this run lacks" in ipd.refusal("score", real, sim, "--predictions", "--baseline", "run")


def test_too_few_views_decide_nothing(ipd, tmp_path):
    words = "score", *write_drive(tmp_path, 3, 6), "--predictions"
    ipd(*words, "--out", "run")
    assert "ten independent views" in ipd.refusal(*words, "--baseline", "run")


def test_a_baseline_serves_on_a_machine_of_another_precision(ipd, lunar, tmp_path):
    ipd("score", *lunar, "--out", "run", "--precision", "f32")
    assert ipd.json("score", *lunar, "--baseline", "run")["settings"]["precision"] == "f32"
    if ipd.json("score", *lunar, "--out", "run")["settings"]["precision"] == "f32":  # this machine has no other
        state = tmp_path / "run/state.json.gz"
        state.write_bytes(gzip.compress(gzip.decompress(state.read_bytes()).replace(b'"f32"', b'"bf16"')))
    assert ipd("score", *lunar, "--baseline", "run", "--precision", "f32").status == 0


def test_users_text_stays_text(ipd, folders, tmp_path):
    (folders[0] / "labels/<a> & \x1b|.txt").touch()
    ipd("score", *folders, "--predictions", "--out", "run", "--junit", "x.xml", "--tag", "a|b <img src=x> [c](d) @me")
    text = (tmp_path / "run/summary.md").read_text()
    assert r"| Tag | a\|b \<img src=x\> \[c\](d) @" + "\N{WORD JOINER}me |" in text and "\x1b" not in text
    assert len(cases(tmp_path / "x.xml")) == 7
