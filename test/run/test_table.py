"""rocks.csv and frames.csv."""

import csv

import numpy as np
import pytest
from frames import iou, make_frames, write_folders

from ros2_ipd.run.run import Run
from ros2_ipd.run.table_files import format_table

FALSE_BOX = [2.0, 2.0, 14.0, 12.0]


@pytest.fixture
def saved(ipd, frames, tmp_path):
    """The simulator lacks two rocks, the real side has a false detection, and the last frame is of another place."""
    frames = [
        frame.changed("sim", truth=frame.sim.truth[2:], detections=frame.sim.truth[3:] + 1).changed(
            "real", detections=np.vstack([frame.real.detections, FALSE_BOX])
        )
        for frame in frames
    ]
    elsewhere = make_frames(1, 9, rocks=5, shift=(22, 22))[0].sim
    frames[-1] = frames[-1].changed("sim", truth=elsewhere.truth, detections=elsewhere.truth)
    folders = write_folders(tmp_path, frames, lambda index, _: ["=1,2", "'=1", '"a"\nb'][index % 3] + f" {index:02}")
    return frames, ipd.json("score", *folders, "--predictions", "--out", tmp_path / "out"), tmp_path / "out"


def test_there_is_a_row_for_every_rock_and_every_false_detection(saved):
    frames, result, out = saved
    rows = list(csv.DictReader((out / "rocks.csv").open(newline="")))
    assert result["refused_frames"] == 1
    for index, frame in enumerate(frames):
        for side in ("real", "sim"):
            half, own = getattr(frame, side), [r for r in rows if r["side"] == side and int(r["frame"][-2:]) == index]
            false = [found for found in half.detections if max(iou(found, box) for box in half.truth) < 0.1]
            boxes = [[float(row[corner]) for corner in ("x0", "y0", "x1", "y1")] for row in own]
            assert np.allclose(boxes, [*half.truth, *false], atol=0.006)
            assert [row["labelled"] for row in own] == ["1"] * len(half.truth) + ["0"] * len(false)
            scores = [max(iou(box, found) for found in half.detections) for box in half.truth]
            assert [float(row["score"]) for row in own[: len(scores)]] == pytest.approx(scores, abs=1e-5)
    unpaired = [row for row in rows if (row["side"], row["labelled"], row["pair"]) == ("real", "1", "-1")]
    assert len(unpaired) == result["unpaired_real"] == 11 * 2 + 8


def test_pairs_csv_is_the_join_of_the_table(saved):
    _, result, out = saved
    rocks = {(r["frame"], r["pair"], r["side"]): r for r in csv.DictReader((out / "rocks.csv").open(newline=""))}
    joined = [
        (frame, row["score"], rocks[frame, pair, "sim"]["score"], rocks[frame, pair, "sim"]["x0"])
        for (frame, pair, side), row in rocks.items()
        if side == "real" and pair != "-1"
    ]
    pairs = csv.DictReader((out / "pairs.csv").open(newline=""))
    assert sorted(joined) == sorted((row["frame"], row["real_iou"], row["sim_iou"], row["sim_x0"]) for row in pairs)
    assert len(joined) == result["pairs"]


def test_the_table_reads_back_as_it_was_written_and_ignores_a_torn_end(saved):
    out = saved[2]
    written = {name: (out / name).read_bytes() for name in ("frames.csv", "rocks.csv", "pairs.csv")}
    with (out / "rocks.csv").open("a") as file:
        file.write("0,half a ro")
    table = Run.open(out).table()
    assert format_table(table, 1, with_headers=True) == written
    assert {frame.name[:-3] for frame in table} == {"=1,2", "'=1", r'"a"\x0ab'}
