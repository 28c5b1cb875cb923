"""Verdicts, gates, files, comparisons and campaigns."""

import csv
import gzip
import json
import random
import re
import signal
import subprocess
import sys

import numpy as np
import pytest
from frames import assert_same_tables, assert_scores, make_frames, write_folders

from ros2_ipd.errors import IpdError
from ros2_ipd.run.run import Run
from ros2_ipd.run.spec import Spec
from ros2_ipd.run.state import read_state


def score(ipd, tmp_path, frames, *words):
    return ipd.json("score", *write_folders(tmp_path, frames), "--predictions", *words)


def each(frames, side, **changes):
    return [
        frame.changed(side, **{key: change(getattr(frame, side)) for key, change in changes.items()})
        for frame in frames
    ]


def grown(boxes):
    return boxes + 0.25 * np.tile(boxes[:, 2:] - boxes[:, :2], 2) * (-1, -1, 1, 1)


ALIKE = make_frames(60, jitter=(0.3, 0.3))
VERDICTS = {
    "gap": (make_frames(30, jitter=(3, 0.5)), "gap", "flatters the detector"),
    "alike": (ALIKE, "within_noise", "within noise"),
    "errors that cancel": (make_frames(120, seed=1, jitter=(2.5, 2.5)), "rocks_disagree", "single rocks disagree"),
    "five frames": (ALIKE[:5], "too_little_data", "at least 5 more labelled frames"),
    "few rocks": (make_frames(14, 2, rocks=4, jitter=(3, 3)), "too_little_data", r"about \d+ more labelled frames"),
    "omitted rocks": (each(ALIKE, "sim", truth=lambda half: half.truth[:3]), "withheld", "38% of the real rocks"),
    "blind detector": (
        each(each(ALIKE, "sim", detections=lambda h: h.detections[:2]), "real", detections=lambda h: h.detections[:2]),
        "withheld",
        "misses 7.% of the rocks on both sides",
    ),
    "loose boxes": (each(ALIKE, "sim", truth=lambda half: grown(half.truth)), "withheld", "1.[45]. times the size"),
}


@pytest.mark.parametrize("case", VERDICTS)
def test_verdicts(ipd, tmp_path, case):
    frames, kind, words = VERDICTS[case]
    result = score(ipd, tmp_path, frames)
    assert result["verdict"] == kind and re.search(words, result["verdict_text"]), result["verdict_text"]


def test_gates_use_the_upper_end_and_need_a_verdict(ipd, tmp_path):
    words = ("score", *write_folders(tmp_path / "a", VERDICTS["gap"][0]), "--predictions")
    result = ipd.json(*words)
    for flag, name in (("--max-ipd", "ipd"), ("--max-paired-ipd", "paired_ipd")):
        high = result[f"{name}_interval"][1]
        assert [ipd(*words, flag, limit).status for limit in (high + 0.001, (high + result[name]) / 2)] == [0, 1]
    few = ("score", *write_folders(tmp_path / "b", ALIKE[:5]), "--predictions")
    assert ipd(*few).status == 0 and "cannot decide" in ipd.refusal(*few, "--max-ipd", 1)


def test_the_breakdown_finds_where_the_gap_is(ipd, tmp_path):
    frames = each(ALIKE, "real", detections=lambda half: half.detections[half.detections[:, :3:2].mean(axis=1) < 213])
    places = score(ipd, tmp_path, frames)["breakdown"]["position"]
    assert all(group["ipd"] > 0.8 if name.endswith("right") else group["ipd"] < 0.15 for name, group in places.items())
    assert sum(group["pairs"] for group in places.values()) == 480


def test_names_stay_text_in_the_report_and_the_table(ipd, frames, tmp_path, browser):
    markup = '=1+1 <img src=x onerror=document.title="ran">'
    real, sim = write_folders(tmp_path / "<b>bold", frames, lambda index, _: f"{markup}{index}")
    (real / "classes.txt").write_text("@<script>document.title='ran'</script>\n")
    result = ipd.json("score", real, sim, "--predictions", "--out", tmp_path / "out")
    assert json.loads((tmp_path / "out/result.json").read_text()) == result
    rows = list(csv.DictReader((tmp_path / "out/pairs.csv").open(newline="")))
    assert (
        len(rows) == result["pairs"] and rows[0]["frame"] == f"'{markup}0" and rows[0]["class"].startswith("'@<script>")
    )
    assert np.mean([float(row["real_iou"]) for row in rows]) == pytest.approx(result["mean_iou_real"], abs=1e-4)

    page, requests = browser.new_page(), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((tmp_path / "out/report.html").as_uri())
    page.wait_for_selector("body[data-ready]")
    assert markup in page.inner_text("#frame-title") and markup in page.text_content("#course-chart")
    assert page.title() == "Simulator fidelity" and len(requests) == 1
    assert page.inner_text("h1") == result["verdict_text"] and page.inner_text("#ipd") == f"{result['ipd']:.3f}"
    assert (
        markup in page.inner_text("figcaption")
        and "<script>" in page.inner_text("#by-class")
        and "<b>bold" in page.inner_text("#settings")
    )
    assert page.locator("#crops image").count() == 16


@pytest.mark.parametrize("effect", ["blur", "read_noise"])
def test_rising_effects_raise_the_ipd_and_compare_ranks_them(ipd, lunar, tmp_path, effect):
    runs, values = [], []
    for level in {"blur": (0.6, 1.5, 2.5), "read_noise": (0.01, 0.05, 0.12)}[effect]:
        (tmp_path / "effects.yaml").write_text(f"{effect}: {level}\n")
        runs.append(tmp_path / str(level))
        values.append(
            ipd.json("score", lunar[1], lunar[1], "--sim-effects", tmp_path / "effects.yaml", "--out", runs[-1])["ipd"]
        )
    assert 0 < values[0] < values[1] < values[2]
    ranked = ipd.json("compare", runs[2], runs[0], runs[1])["runs"]
    assert [entry["run"] for entry in ranked] == list(map(str, runs))
    assert ranked[2]["over_best"] == pytest.approx(values[2] - values[0], abs=1e-4)
    assert ranked[2]["over_best_interval"][0] > 0


def test_compare_refuses_other_settings_and_never_ranks_a_hollow_run_first(ipd, tmp_path):
    for name, frames, words in (
        ("a", VERDICTS["gap"][0], ()),
        ("hollow", each(VERDICTS["gap"][0], "sim", truth=lambda half: half.truth[:3]), ()),
        ("c", ALIKE, ("--confidence", 0.5)),
    ):
        score(ipd, tmp_path / name, frames, "--out", tmp_path / name / "out", *words)
    assert "confidence is 0.25 and 0.5" in ipd.refusal("compare", tmp_path / "a/out", tmp_path / "c/out")
    assert "not a saved run" in ipd.refusal("compare", tmp_path / "a/out", tmp_path)
    lines = ipd("compare", tmp_path / "hollow/out", tmp_path / "a/out/result.json").out.splitlines()
    assert lines[2].startswith("2.") and "hollow" in lines[2] and "Not ranked" in lines[3]


def test_an_earlier_run_is_kept_and_a_busy_folder_refused(ipd, folders, tmp_path):
    words = ("score", *folders, "--predictions", "--out", tmp_path / "out")
    first = ipd.json(*words)
    assert ipd.json(*words, "--confidence", 0.5) != first
    assert json.loads(next(tmp_path.glob("out/earlier/*/result.json")).read_text()) == first
    (tmp_path / "out/report.html").unlink()
    assert ipd.json("report", tmp_path / "out")["ipd"] == first["ipd"] and (tmp_path / "out/report.html").exists()
    held = Run.start(Spec(), tmp_path / "out")
    assert "Another run is writing" in ipd.refusal(*words)
    held.close()
    assert "Not a directory" in ipd.refusal(*words[:-1], tmp_path / "out/result.json/below")


def test_ctrl_c_then_resume_gives_the_uninterrupted_result(ipd, tmp_path, monkeypatch):
    sources = [*write_folders(tmp_path / "a", ALIKE[:20]), *write_folders(tmp_path / "b", ALIKE[20:])]
    words = ("score", *sources, "--predictions", "--out")
    whole, append, calls = ipd.json(*words, tmp_path / "whole"), Run.add, []

    def interrupted(self, rows):
        calls.append(rows)
        if len(calls) == 27:
            signal.raise_signal(signal.SIGINT)
        append(self, rows)

    signal.signal(signal.SIGINT, signal.default_int_handler)  # a job in the background starts out deaf to it
    monkeypatch.setattr(Run, "add", interrupted)
    assert ipd(*words, tmp_path / "out").status == 130
    assert_scores(part := json.loads((tmp_path / "out/result.json").read_text()), ALIKE[:27])
    assert part["partial"] and "other settings" in ipd.refusal(
        *words, tmp_path / "out", "--resume", "--pair-by", "published"
    )
    assert ipd.json(*words, tmp_path / "out", "--resume") == whole | {"date": part["date"]}
    assert_same_tables(tmp_path / "out", tmp_path / "whole")
    assert_scores(whole, ALIKE)


def test_a_full_disk_corrupts_nothing(ipd, folders, tmp_path):
    """The kernel's cap on file size stands in for it, and stops the report but not the result."""
    words = ["score", *map(str, folders), "--predictions", "--out", str(tmp_path / "out")]
    first = ipd.json(*words)
    limit = (tmp_path / "out/report.html").stat().st_size - 1000
    script = (
        f"from resource import *; setrlimit(RLIMIT_FSIZE, ({limit},) * 2); from ros2_ipd.cli import *; exit(main())"
    )
    ran = subprocess.run([sys.executable, "-c", script, *words], capture_output=True, text=True, cwd=tmp_path)
    assert (
        ran.returncode == 2
        and ran.stderr.strip().endswith("report.html: File too large.")
        and len(ran.stderr.splitlines()) == 1
    )
    assert sorted(file.name for file in (tmp_path / "out").iterdir() if file.name != ".lock") == [
        "earlier",
        "frames.csv",
        "pairs.csv",
        "report_pictures",
        "result.json",
        "rocks.csv",
        "state.json.gz",
    ]
    assert ipd.json(*words, "--resume") | {"date": None} == first | {"date": None}


def test_mangled_saved_runs_are_refused(ipd, folders, tmp_path):
    ipd.json("score", *folders, "--predictions", "--out", tmp_path)
    file, rng = tmp_path / "state.json.gz", random.Random(0)
    packed = file.read_bytes()
    state = json.loads(gzip.decompress(packed))
    for _ in range(50):
        place = rng.randrange(10, len(packed))
        file.write_bytes(
            rng.choice([packed[:place], packed[:place] + bytes([packed[place] ^ 0x55]) + packed[place + 1 :]])
        )
        with pytest.raises(IpdError, match="damaged"):
            read_state(tmp_path)
    for key in state:
        file.write_bytes(gzip.compress(json.dumps(state | {key: [[None, "x"]]}).encode()))
        assert key in ipd.refusal("report", tmp_path)
