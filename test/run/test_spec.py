"""What a run records of its input, and what may be resumed or compared."""

import json
import shutil
from datetime import datetime, timezone

import pytest
from bagging import entries_of, write_bag
from frames import assert_scores, make_frames, write_folders

from ros2_ipd.stamps import stamp_name


def moved(frames, side, part="truth"):
    return [frame.changed(side, **{part: getattr(getattr(frame, side), part) + 3}) for frame in frames]


def test_the_result_records_labels_topics_date_and_tag(ipd, frames, tmp_path):
    bag = write_bag(tmp_path / "a.mcap", entries_of(frames))
    labels = write_folders(tmp_path, frames, lambda _, frame: stamp_name(frame.stamp))[0] / "labels"
    result = ipd.json("score", "--real-labels", labels, bag, "--predictions", "--tag", "gz 8.1")
    ((real, sim),) = [stream.values() for stream in result["streams"]]
    assert result["inputs"]["real_labels"] == real["labels"] == str(labels)
    assert sim["topics"] == {"image": "/sim/image_raw", "truth": "/sim/ground_truth", "detections": "/sim/detections"}
    assert set(real["content"]) == {"images", "labels", "predictions"} and result["tag"] == "gz 8.1"
    assert abs((datetime.now(timezone.utc) - datetime.fromisoformat(result["date"])).total_seconds()) < 600


@pytest.mark.parametrize("side", ["real", "sim"])
@pytest.mark.parametrize(("part", "word"), [("truth", "labels"), ("detections", "predictions"), ("image", "images")])
@pytest.mark.parametrize("storage", ["folders", "bag"])
def test_resuming_after_any_input_has_changed_is_refused(ipd, frames, tmp_path, side, part, word, storage):
    def store(frames):
        return (
            write_folders(tmp_path, frames)
            if storage == "folders"
            else [write_bag(tmp_path / "a.mcap", entries_of(frames))]
        )

    words = ("score", *store(frames), "--predictions", "--out", tmp_path / "out", "--resume")
    first = ipd.json(*words)
    store(frames[:5] + moved(frames[5:6], side, part) + frames[6:])
    assert f"the content of the {side} {word} is" in ipd.refusal(*words)
    assert json.loads((tmp_path / "out/result.json").read_text()) == first


def test_other_labels_or_another_tag_are_refused_and_moved_data_is_not(ipd, frames, folders, tmp_path):
    other = write_folders(tmp_path / "b", moved(frames, "real"))[0] / "labels"
    options = ("--predictions", "--out", tmp_path / "out", "--resume")
    first = ipd.json("score", *folders, *options, "--tag", "v1")
    assert str(other) in ipd.refusal("score", *folders, *options, "--real-labels", other)
    assert "tag is v1 and v2" in ipd.refusal("score", *folders, *options, "--tag", "v2")
    copy = shutil.copytree(folders[0], tmp_path / "copy")
    assert ipd.json("score", copy, folders[1], *options) == first


def test_a_damaged_image_can_be_mended_and_the_run_resumed(ipd, frames, folders, tmp_path):
    image, words = folders[1] / "images/frame7.png", ("score", *folders, "--predictions", "--out", tmp_path / "out")
    sound = image.read_bytes()
    image.write_bytes(sound[:100])
    assert ipd(*words).status == 2 and json.loads((tmp_path / "out/result.json").read_text())["frames"] == 7
    image.write_bytes(sound)
    assert_scores(ipd.json(*words, "--resume"), frames)


def test_each_day_of_a_campaign_gets_its_own_labels(ipd, tmp_path):
    days = [make_frames(6, seed) for seed in (1, 2)]
    sources = [folder for k, day in enumerate(days) for folder in write_folders(tmp_path / str(k), moved(day, "real"))]
    labels = [write_folders(tmp_path / f"labels{k}", day)[0] / "labels" for k, day in enumerate(days)]
    words = ("score", *sources, "--predictions", "--real-labels", labels[0])
    assert "once for each stream" in ipd.refusal(*words)
    assert_scores(ipd.json(*words, "--real-labels", labels[1]), days[0] + days[1])
    assert "3 times for 2 streams" in ipd.refusal(*words, "--real-labels", labels[1], "--real-labels", labels[1])


def test_one_set_of_labels_serves_days_whose_frames_have_other_names(ipd, frames, tmp_path):
    def by_stamp(_, frame):
        return stamp_name(frame.stamp)

    sources = [f for k in (0, 6) for f in write_folders(tmp_path / str(k), moved(frames[k : k + 6], "real"), by_stamp)]
    labels = write_folders(tmp_path / "all", frames, by_stamp)[0] / "labels"
    assert_scores(ipd.json("score", *sources, "--predictions", "--real-labels", labels), frames)


def test_compare_needs_the_same_real_rocks_in_the_frames_that_runs_share(ipd, frames, tmp_path):
    fewer = [frames[0].changed("real", truth=None), *frames[1:]]
    for name, own in (("a", frames), ("fewer labelled", fewer), ("relabelled", moved(frames, "real"))):
        ipd.json("score", *write_folders(tmp_path / name, own), "--predictions", "--out", tmp_path / name / "out")
    assert len(ipd.json("compare", tmp_path / "a/out", tmp_path / "fewer labelled/out")["runs"]) == 2
    assert "the content of the real labels" in ipd.refusal("compare", tmp_path / "a/out", tmp_path / "relabelled/out")
