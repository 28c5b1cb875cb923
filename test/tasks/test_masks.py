"""Mask IoU, held against pycocotools on whole images."""

import json
import shutil

import cv2
import numpy as np
import pytest
from frames import SIZE, make_frames, write_folders
from pycocotools import mask as coco
from scipy.stats import wasserstein_distance

from ros2_ipd.detect.detector import SHIPPED_MODEL
from ros2_ipd.outlines import outlines_of
from ros2_ipd.sources.folder import read_folder

MASKS = "predictions masks"


def star(box, rng):
    """A concave polygon that touches each side of the box."""
    turns = np.linspace(0, 2 * np.pi, 12, endpoint=False)
    reach = np.where(np.arange(12) % 3, rng.uniform(0.5, 1, 12), 1)[:, None]
    return (
        (box[:2] + box[2:]) / 2 + (box[2:] - box[:2]) / 2 * reach * np.column_stack([np.cos(turns), np.sin(turns)])
    ).round(2)


def encoded(polygon):
    return coco.frPyObjects([polygon.ravel().tolist()], SIZE[1], SIZE[0])[0]


def yolo_lines(polygons, suffix=""):
    return "".join(f"0 {' '.join(map(repr, (each / SIZE).ravel().tolist()))}{suffix}\n" for each in polygons)


def plain_runs(rle):
    flat = coco.decode(rle).ravel(order="F")
    return {"size": rle["size"], "counts": np.diff([0, *np.flatnonzero(np.diff(flat, prepend=0)), flat.size]).tolist()}


def write_coco(folder, outlines, segmentation):
    shutil.rmtree(folder / "labels")
    images = [{"id": number, "file_name": f"frame{number}.png"} for number in range(len(outlines))]
    annotations = [
        {
            "image_id": number,
            "category_id": 0,
            "bbox": [*each.min(0), *np.ptp(each, axis=0)],
            "segmentation": segmentation(each),
        }
        for number, polygons in enumerate(outlines)
        for each in polygons
    ]
    (folder / "labels.json").write_text(json.dumps({"images": images, "annotations": annotations}))


def write_instances(folder, outlines, colours):
    (folder / "instances").mkdir()
    for number, polygons in enumerate(outlines):
        picture = np.zeros((*SIZE[::-1], colours.shape[1]), colours.dtype)
        for colour, polygon in zip(colours, polygons, strict=False):
            picture[coco.decode(encoded(polygon)) > 0] = colour
        cv2.imwrite(str(folder / f"instances/frame{number}.png"), picture)


def write_polygons(folder, outlines):
    for number, polygons in enumerate(outlines):
        (folder / f"labels/frame{number}.txt").write_text(yolo_lines(polygons))


WRITERS = {
    "YOLO polygons": write_polygons,
    "COCO polygons": lambda *where: write_coco(*where, lambda each: [each.ravel().tolist()]),
    "COCO's packed runs": lambda *where: write_coco(
        *where, lambda each: encoded(each) | {"counts": encoded(each)["counts"].decode()}
    ),
    "COCO's plain runs": lambda *where: write_coco(*where, lambda each: plain_runs(encoded(each))),
    "numbered instances": lambda *where: write_instances(*where, np.arange(900, 100, -50, np.uint16)[:, None]),
    "coloured instances": lambda *where: write_instances(
        *where, np.random.default_rng(0).integers(256, size=(9, 3), dtype=np.uint8)
    ),
}


def outlined_folders(root, writers):
    """And each side's scores."""
    frames, rng, scores = make_frames(12), np.random.default_rng(1), []
    folders = write_folders(root, frames)
    for folder, write in zip(folders, writers, strict=True):
        halves = [getattr(frame, folder.name) for frame in frames]
        truth, found = (
            [[star(box, rng) for box in getattr(half, part)] for half in halves] for part in ("truth", "detections")
        )
        write(folder, truth)
        for number, polygons in enumerate(found):
            (folder / f"predictions/frame{number}.txt").write_text(yolo_lines(polygons, " 0.9"))
        tables = [
            coco.iou([*map(encoded, theirs)], [*map(encoded, ours)], [0] * len(ours))
            for ours, theirs in zip(truth, found, strict=True)
        ]
        scores.append(np.concatenate([table.max(axis=0) for table in tables]))
    return folders, scores


@pytest.mark.parametrize("kind", WRITERS)
def test_mask_iou_is_that_of_pycocotools(ipd, tmp_path, kind):
    folders, (real, sim) = outlined_folders(tmp_path, [WRITERS[kind]] * 2)
    result = ipd.json("score", *folders, "--predictions")
    masks = result["tasks"][MASKS]
    assert masks["pairs"] == result["pairs"] == 96 and abs(masks["mean_iou_real"] - result["mean_iou_real"]) > 0.02
    found = masks["mean_iou_real"], masks["mean_iou_sim"], masks["paired_ipd"], masks["ipd"]
    assert found == pytest.approx(
        (real.mean(), sim.mean(), np.abs(real - sim).mean(), wasserstein_distance(real, sim)), abs=2e-4
    )


def test_outlines_are_turned_over_with_their_boxes(ipd, tmp_path):
    (real, sim), _ = outlined_folders(tmp_path, [write_polygons] * 2)
    wanted = ipd.json("score", real, sim, "--predictions")["tasks"][MASKS]
    for file in [*sim.glob("labels/*"), *sim.glob("predictions/*")]:
        rows = np.loadtxt(file)
        rows[:, 2:25:2] = 1 - rows[:, 2:25:2]
        np.savetxt(file, rows, "%.10g")
    turned = ipd.json("score", real, sim, "--predictions", "--sim-flipped", "all")["tasks"][MASKS]
    assert turned["mean_iou_sim"] == pytest.approx(wanted["mean_iou_sim"], abs=0.01) and turned["pairs"] == 96


def test_a_side_without_outlines_is_named_and_its_boxes_are_scored(ipd, tmp_path):
    folders, _ = outlined_folders(tmp_path, [write_polygons, lambda *_: None])
    result = ipd.json("score", *folders, "--predictions")
    assert list(result["tasks"]) == ["predictions"]
    assert result["notes"] == ["Masks are not scored, since the sim labels have no outlines."]


def test_a_simulator_cannot_pass_by_outlining_only_some_rocks(ipd, tmp_path):
    def some(folder, outlines):
        write_instances(folder, [polygons[:4] for polygons in outlines], np.arange(1, 9, dtype=np.uint8)[:, None])

    masks = ipd.json("score", *outlined_folders(tmp_path, [write_polygons, some])[0], "--predictions")["tasks"][MASKS]
    assert (masks["pairs"], masks["unpaired_real"], masks["checks"]["coverage"]["status"]) == (48, 48, "fail")


def test_blank_instances_leave_a_gate_undecided(ipd, tmp_path):
    blank = lambda *where: write_instances(*where, np.zeros((8, 1), np.uint8))  # noqa: E731
    outcome = ipd("score", *outlined_folders(tmp_path, [write_polygons, blank])[0], "--predictions", "--max-ipd", 1)
    assert outcome.status != 0 and f"(with {MASKS})" in outcome.err


def test_a_mask_of_another_size_is_refused(ipd, tmp_path):
    (real, sim), _ = outlined_folders(tmp_path, [write_polygons, WRITERS["numbered instances"]])
    cv2.imwrite(str(sim / "instances/frame3.png"), np.ones((10, 20), np.uint8))
    assert "frame3.png is 20x10, and its image 320x240" in ipd.refusal("score", real, sim, "--predictions")


@pytest.mark.parametrize("factor", [1, 2, 3])
def test_a_rendered_outline_is_where_the_rock_is(ipd, tmp_path, factor):
    """A disc that faces the camera, whose area and centre are known."""
    turns = np.linspace(0, 2 * np.pi, 200, endpoint=False)
    corners = "".join(f"v {0.113 + np.cos(turn):.6f} {np.sin(turn) - 0.071:.6f} 5\n" for turn in turns)
    (tmp_path / "disc.obj").write_text(corners + "".join(f"f 1 {k} {k + 1}\n" for k in range(2, 200)))
    (tmp_path / "poses.csv").write_text("frame,x,y,z,qx,qy,qz,qw\n0000000001_000000000,0,0,0,0,0,0,1\n")
    words = "--scene", tmp_path / "disc.obj", "--poses", tmp_path / "poses.csv", "--width", 100, "--height", 80
    assert ipd("render", *words, "--factor", factor, "--out", tmp_path / "set").status == 0
    (capture,) = read_folder(tmp_path / "set").captures
    (outline,) = outlines_of(capture.loaders().truth((100, 80)))
    rows, columns = np.nonzero(outline.mask((100, 80)))
    assert len(rows) == pytest.approx(np.pi * 20**2, rel=0.01)
    assert (columns.mean() + 0.5, rows.mean() + 0.5) == pytest.approx((50 + 2.26, 40 - 1.42), abs=0.1)


def test_a_model_trained_on_outlines_is_scored_on_them(ipd, lunar, tmp_path):
    words = "render", "--scene", "lunar:1", "--count", 5, "--width", 256, "--height", 192, "--factor", 1
    assert ipd(*words, "--out", tmp_path / "set").status == 0
    words = (
        "train",
        "detector",
        "--masks",
        "--steps",
        2,
        "--image-size",
        256,
        "--start-from",
        SHIPPED_MODEL,
        "--out",
        tmp_path,
    )
    assert "have no outline" in ipd.refusal(*words, lunar[1])
    outcome = ipd(*words, tmp_path / "set")
    assert outcome.status == 0 and "before" in outcome.out and "Step 2 of 2" in (tmp_path / "training.log").read_text()
    shutil.copytree(tmp_path / "set", tmp_path / "twin")
    result = ipd.json(
        "score", tmp_path / "set", tmp_path / "twin", "--model", tmp_path / "detector.pt", "--backend", "torch"
    )
    assert (
        list(result["tasks"]) == ["detector.pt", "detector.pt masks"]
        and result["tasks"]["detector.pt masks"]["ipd"] == 0
    )
