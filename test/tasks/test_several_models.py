"""Several detectors and thresholds in one pass give what each gives alone."""

import json
import shutil

import numpy as np
import pytest
import torch
from frames import assert_same, make_frames, write_folders

from ros2_ipd.detect.checkpoint import open_network
from ros2_ipd.detect.detector import SHIPPED_MODEL
from ros2_ipd.sources import folder

FAST = ("--backend", "torch", "--image-size", 320)


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """Two files of one name, as two trainings leave them. The second is less sure of itself."""
    root = tmp_path_factory.mktemp("models")
    for name in ("a", "b"):
        (root / name).mkdir()
    network, image_size = open_network(SHIPPED_MODEL)
    for branch in network.model[-1].cv3:
        branch[-1].bias -= 1
    torch.save({"model": network, "train_args": {"imgsz": image_size}}, root / "b/best.pt")
    return shutil.copy(SHIPPED_MODEL, root / "a/best.pt"), root / "b/best.pt"


def test_each_model_gives_what_it_gives_alone(ipd, lunar, models, tmp_path, monkeypatch):
    alone = [
        ipd.json("score", *lunar, *FAST, "--model", model, "--out", tmp_path / model.parent.name) for model in models
    ]
    read = []
    monkeypatch.setattr(folder, "read_image", lambda path, own=folder.read_image: read.append(path) or own(path))
    both = ipd.json("score", "--model", models[0], "--model", models[1], *lunar, *FAST, "--out", tmp_path / "both")
    assert len(read) <= 24 + 2  # and one of each side for its size
    assert list(both["tasks"]) == ["a/best.pt", "b/best.pt"] and both["settings"]["model"] == str(models[0])
    assert alone[0]["mean_iou_real"] > alone[1]["mean_iou_real"] + 0.02
    for own, wanted in zip([both, *both["tasks"].values()], [alone[0], *alone], strict=True):
        assert_same(own, wanted)
        assert own["checks"].keys() == wanted["checks"].keys() and own["detector"] == wanted["detector"]
    assert both["holds_for_every_task"] is (alone[0]["verdict"] == alone[1]["verdict"])
    assert (tmp_path / "both/pairs-2.csv").read_text().count("\n") == alone[1]["pairs"] + 1
    assert ipd.json("report", tmp_path / "both")["tasks"] == both["tasks"]
    assert "further tasks" in ipd.refusal(
        "score", *lunar, *FAST, "--model", models[0], "--out", tmp_path / "both", "--resume"
    )
    assert "only some of the runs" in ipd.json("compare", tmp_path / "both", tmp_path / "a")["notes"][0]


def test_a_command_that_runs_one_model_refuses_two(ipd, lunar, models):
    assert "given 2 times" in ipd.refusal("tune", *lunar, "--model", models[0], "--model", models[1])


def test_each_threshold_gives_what_it_gives_alone(ipd, lunar):
    swept = ipd.json("score", *lunar)["by_confidence"]
    assert [at["confidence"] for at in swept] == [0.05, 0.1, 0.25, 0.5] and len({at["ipd"] for at in swept}) == 4
    for at in swept[::3]:
        assert at["ipd"] == pytest.approx(ipd.json("score", *lunar, "--confidence", at["confidence"])["ipd"], abs=1e-4)


def with_confidences(root, confidences):
    """Each side's predictions take its `confidences` in turn."""
    sides = write_folders(root, make_frames(60, jitter=(1.0, 1.0)))
    for side, own in zip(sides, confidences, strict=True):
        for file in side.glob("predictions/*"):
            lines = file.read_text().splitlines()
            file.write_text(
                "".join(f"{line[:-3]}{each}\n" for line, each in zip(lines, np.resize(own, len(lines)), strict=True))
            )
    return sides


def test_a_verdict_that_depends_on_the_threshold_says_so(ipd, tmp_path):
    sides = with_confidences(tmp_path, ([0.9, 0.4], [0.9]))
    result = ipd.json("score", *sides, "--predictions")
    assert result["verdict"] == "within_noise" and result["holds_across_confidence"] is False
    assert result["holds_text"] == "The verdict depends on the confidence: it is gap at 0.5."
    # Nothing says that these predictions go below 0.25.
    assert [(at["confidence"], at["verdict"]) for at in result["by_confidence"]] == [
        (0.25, "within_noise"),
        (0.5, "gap"),
    ]
    strict = ipd.json("score", *sides, "--predictions", "--confidence", 0.5)
    assert strict["verdict"] == "gap" and strict["ipd"] == pytest.approx(result["by_confidence"][1]["ipd"], abs=1e-4)


def test_a_faint_prediction_of_another_class_is_no_rock(ipd, tmp_path):
    real, sim = with_confidences(tmp_path, ([0.9], [0.9]))
    wanted = ipd.json("score", real, sim, "--predictions")
    for file in real.glob("labels/*"):
        with (real / "predictions" / file.name).open("a") as stream:
            stream.writelines(f"7{line[1:]} 0.2\n" for line in file.read_text().splitlines())
    assert ipd.json("score", real, sim, "--predictions")["by_confidence"] == wanted["by_confidence"]


def test_a_ranking_that_depends_on_the_threshold_says_so(ipd, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, confidences in (("unsure", [0.9, 0.4]), ("rough", [0.9] * 5 + [0.01]), ("blind", [0.9, 0.01, 0.01])):
        sides = with_confidences(tmp_path / f"{name}_data", ([0.9], confidences))
        assert ipd("score", *sides, "--predictions", "--out", name).status == 0
    ranking = ipd.json("compare", "rough", "unsure")
    assert [run["run"] for run in ranking["runs"]] == ["unsure", "rough"] and ranking[
        "holds_across_confidence"
    ] is False
    assert list(ranking["tasks"]["predictions"]["by_confidence"]["0.5"]) == ["rough", "unsure"]
    assert "it is rough, unsure at 0.5" in ipd("compare", "rough", "unsure").out
    assert json.loads(ipd("compare", "blind", "rough", "--json").out)["holds_across_confidence"] is True
