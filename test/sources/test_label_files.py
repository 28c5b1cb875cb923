"""Labels and predictions as CVAT, Label Studio, Roboflow, ultralytics and simulators write them."""

import hashlib
import json
import re
import shutil

import numpy as np
import pytest
from frames import SIZE, assert_scores, make_frames, write_folders, yolo_text
from pycocotools import mask as coco

from ros2_ipd import IpdError
from ros2_ipd.boxes import Boxes
from ros2_ipd.scoring.classes import ClassMap
from ros2_ipd.sources.labels.files import read_label_source

GIVEN = "--predictions"


def coco_file(path, annotations, frames=1, **more):
    images = [
        {"id": number, "file_name": f"frame{number}.png", "width": 320, "height": 240} for number in range(frames)
    ]
    annotations = [{"image_id": 0, "category_id": 1} | each for each in annotations]
    path.write_text(
        json.dumps({"images": images, "annotations": annotations, "categories": [{"id": 1, "name": 0}]} | more)
    )
    return path


def loaded(path):
    (message,) = read_label_source(path).values()
    return message.fetch(message.key)(SIZE)


def runs_of(*boxes):
    pixels = np.zeros(SIZE[::-1], np.uint8, order="F")
    for x0, y0, x1, y1 in np.rint(boxes).astype(int):
        pixels[y0:y1, x0:x1] = 1
    return {"size": SIZE[::-1], "counts": coco.encode(pixels)["counts"].decode()}


def rewrite(files, change):
    for file in files:
        rows = (change(number, *line.split()) for number, line in enumerate(file.read_text().splitlines()))
        file.write_text("".join(f"{' '.join(map(str, row))}\n" for row in rows))


def test_cvats_masks_are_rocks_and_are_counted(ipd, folders, frames):
    annotations = [
        {"image_id": number, "bbox": [*box[:2], *box[2:] - box[:2]]}
        | ({"iscrowd": 1, "segmentation": runs_of(box)} if row % 2 else {})
        for number, frame in enumerate(frames)
        for row, box in enumerate(frame.real.truth)
    ]
    shutil.rmtree(folders[0] / "labels")
    coco_file(folders[0] / "instances_default.json", annotations, len(frames))
    assert_scores(result := ipd.json("score", *folders, GIVEN), frames)
    assert "48 masks marked iscrowd" in result["notes"][0]


def test_what_a_coco_file_loses_is_counted(tmp_path):
    crowd = runs_of((0, 0, 9, 9), (20, 0, 29, 9), (40, 0, 49, 9))
    annotations = [
        {"bbox": [0, 0, 49, 9], "iscrowd": 1, "segmentation": crowd},
        {"bbox": [0, 0, 90, 90], "iscrowd": 1},
        {"bbox": [5, 5, 9, 9], "ignore": 1},
        {"bbox": [5, 5, 0, 9]},
        {"bbox": [], "segmentation": [[10, 20, 40, 20, 30, 50]]},
        {"segmentation": runs_of((60, 70, 80, 75))},
        {"bbox": [100, 100, 40, 10], "attributes": {"rotation": 90, "occluded": False, "track_id": 7}},
    ]
    boxes = loaded(coco_file(tmp_path / "a.json", annotations))
    assert boxes.xyxy == pytest.approx(np.array([(10, 20, 40, 50), (60, 70, 80, 75), (115, 85, 125, 125)]))
    assert boxes.ids.tolist() == ["", "", "7"] and [remark.split()[0] for remark in boxes.remarks] == [
        "regions"
    ] * 3 + ["boxes"]


@pytest.mark.parametrize(
    ("annotation", "cause"),
    [
        ({"bbox": [100, 100, 130, 120], "segmentation": [[100, 100, 130, 100, 130, 120]]}, "not around its polygon"),
        ({"bbox": [1, 2, 30, 40, 0.5]}, "bbox of 5 values"),
        ({"keypoints": [1, 2, 2]}, "neither a bbox nor"),
        ({"bbox": [1, 2, 3, 4], "segmentation": {"size": [240, 320], "counts": [5, 5]}}, "do not fit its size"),
    ],
)
def test_what_a_coco_file_cannot_mean_is_refused(tmp_path, annotation, cause):
    with pytest.raises(IpdError, match=cause):
        loaded(coco_file(tmp_path / "a.json", [annotation]))


def voc_text(boxes, more="", head=""):
    corners = (
        "".join(f"<{key}>{value}</{key}>" for key, value in zip(("xmin", "ymin", "xmax", "ymax"), box, strict=True))
        for box in boxes
    )
    objects = "".join(f"<object><name>0</name><bndbox>{each}</bndbox>{more}</object>" for each in corners)
    size = "<size><width>320</width><height>240</height></size>"
    return f"<?xml version='1.0'?>\n<annotation>{head}{size}{objects}</annotation>"


def test_pascal_voc(ipd, folders, frames):
    for number, frame in enumerate(frames):
        (folders[0] / f"labels/frame{number}.xml").write_text(voc_text(frame.real.truth))
    assert "both YOLO text and Pascal VOC" in ipd.refusal("score", *folders, GIVEN)
    for file in folders[0].glob("labels/*.txt"):
        file.unlink()
    assert_scores(ipd.json("score", *folders, GIVEN), frames)
    (folders[0] / "labels/frame3.xml").write_text(voc_text(frames[3].real.truth)[:200])
    assert "frame3.xml is not readable Pascal VOC" in ipd.refusal("score", *folders, GIVEN)


@pytest.mark.parametrize(
    ("more", "head", "wanted"),
    [
        (
            "<attributes><attribute><name>rotation</name><value>90.0</value></attribute></attributes>",
            "",
            (25, 5, 35, 45),
        ),
        ("<part><name>tip</name><bndbox><xmin>1</xmin></bndbox></part><difficult>1</difficult>", "", (10, 20, 50, 30)),
        ("", "<source><annotation>PASCAL VOC2007</annotation></source>", (9, 19, 50, 30)),
    ],
)
def test_what_changes_a_voc_box(tmp_path, more, head, wanted):
    (tmp_path / "a.xml").write_text(voc_text([(10, 20, 50, 30)], more, head))
    assert loaded(tmp_path).xyxy.tolist() == [pytest.approx(wanted)]


@pytest.mark.parametrize(
    ("name", "text"), [("annotations.xml", "<annotations><image/></annotations>"), ("project.json", "[]")]
)
def test_another_format_is_refused_by_name(ipd, folders, name, text):
    shutil.rmtree(folders[0] / "labels")
    (folders[0] / name).write_text(text)
    assert f"{name} is not YOLO text, COCO JSON or Pascal VOC" in ipd.refusal("score", *folders, GIVEN)


def test_the_flag_chooses_between_two_formats(ipd, folders, frames):
    boxes = [
        {"image_id": k, "bbox": [*box[:2], *box[2:] - box[:2]]}
        for k, frame in enumerate(frames)
        for box in frame.real.truth
    ]
    result = coco_file(folders[0] / "result.json", boxes, len(frames))
    assert "--real-labels" in ipd.refusal("score", *folders, GIVEN)
    for labels in (result, folders[0] / "labels"):
        assert_scores(ipd.json("score", *folders, GIVEN, "--real-labels", labels), frames)


def digest(name):
    return hashlib.md5(name.encode()).hexdigest()


RENAMED = {
    "Label Studio": lambda name: f"{digest(name)[:8]}-{name}",
    "Label Studio's later": lambda name: f"{digest(name)[:8]}__{name}",
    "Roboflow": lambda name: f"{name}_png.rf.{digest(name)}",
}


@pytest.mark.parametrize("tool", RENAMED)
@pytest.mark.parametrize("which", ["*/*", "labels/*"])
def test_what_a_tool_adds_to_a_name_is_passed_over(ipd, folders, frames, tool, which):
    for file in list(folders[0].glob(which)):
        file.rename(file.with_stem(RENAMED[tool](file.stem)))
    assert_scores(ipd.json("score", *folders, GIVEN), frames)


def test_a_date_is_no_hash(ipd, frames, tmp_path):
    days = [
        write_folders(tmp_path / day, frames, lambda number, _, day=day: f"{day}-{number}")
        for day in ("20260101", "20260102")
    ]
    assert "No file names match" in ipd.refusal("score", days[0][0], days[1][1], GIVEN)


@pytest.mark.parametrize("name", [lambda number, _: f"frame{number}", lambda _, frame: frame.stamp])
def test_augmented_copies_are_refused(ipd, frames, tmp_path, name):
    real, sim = write_folders(tmp_path, frames, name)
    (export := tmp_path / "export").mkdir()
    for file in real.glob("labels/*"):
        for copy in "ab":
            shutil.copy(file, export / f"{file.stem}_png.rf.{digest(file.stem + copy)}.txt")
    assert "augmented copies" in ipd.refusal("score", real, sim, GIVEN, "--real-labels", export)


def points(x, y, *flag):
    return [value for across in (-0.005, 0.005) for value in (float(x) + across, y, *flag)]


ADDED = {
    "a track id": (lambda k, *row: [*row, k], lambda k, *row: [*row, k]),
    "an id before the box": (lambda k, name, *box: [name, k, *box], lambda _, *row: row),
    "keypoints": (
        lambda _, *row: [*row, *points(*row[1:3], 2)],
        lambda _, *row: [*row[:5], *points(*row[1:3], 0.8), row[5]],
    ),
    "keypoints with no flags": (
        lambda _, *row: [*row, *points(*row[1:3])],
        lambda k, *row: [*row[:5], *points(*row[1:3]), row[5], k],
    ),
}


@pytest.mark.parametrize("kind", ADDED)
def test_what_other_writers_add_to_a_line(ipd, folders, frames, kind):
    for part, change in zip(("labels", "predictions"), ADDED[kind], strict=True):
        rewrite(folders[0].glob(f"{part}/*"), change)
    assert_scores(result := ipd.json("score", *folders, GIVEN), frames)
    assert ("with keypoints" in " ".join(result["notes"])) is ("keypoints" in kind)


def test_a_folder_is_read_in_one_way_and_a_keypoints_confidence_is_not_the_boxs(ipd, folders, frames):
    (folders[1] / "data.yaml").write_text("kpt_shape: [2, 3]")
    for folder in folders:
        rewrite(folder.glob("labels/*"), ADDED["keypoints"][0])
    files = sorted(folders[0].glob("predictions/*"))
    rewrite(files[:2], lambda _, *row: [*row[:5], *points(0.9, 0.9, 0.8), row[5]])
    rewrite(files[2:], ADDED["keypoints"][1])
    rewrite(files[:1], lambda k, *row: row if k else [*row, "\n0 1 0.5 0 0.1 1 0.5 0.8 1 0.5 0.8 0.9"])
    assert_scores(result := ipd.json("score", *folders, GIVEN), frames)
    assert "1 boxes have no area" in " ".join(result["notes"])
    rewrite(folders[1].glob("predictions/*"), lambda _, *row: [*row[:5], *points(*row[1:3], 0.8)])
    assert "save_conf" in ipd.refusal("score", *folders, GIVEN)


@pytest.mark.parametrize("corners", ["0.8 0.9 0.9 0.8 0.97 0.82 1 0.9 0.85 1", "0.9 0.5 0.3 0.45 0.65 0.8"])
def test_polygons_that_look_like_keypoints(tmp_path, corners):
    (tmp_path / "a.txt").write_text(f"0 {corners}")
    points = np.array(corners.split(), float).reshape(-1, 2) * SIZE
    assert loaded(tmp_path).xyxy[0] == pytest.approx([*points.min(axis=0), *points.max(axis=0)])


def test_an_angle_is_no_track_id(ipd, folders):
    rewrite(folders[0].glob("labels/*"), lambda _, *row: [*row, 90])
    assert "no track id" in ipd.refusal("score", *folders, GIVEN)


def test_renamed_predictions_are_not_read_as_none(ipd, folders):
    for number in (1, 4, 7):
        (file := folders[1] / f"predictions/frame{number}.txt").rename(file.with_stem(f"copy of {number}"))
    assert "renamed" in ipd.json("score", *folders, GIVEN)["withheld_because"]


def test_a_data_set_says_how_many_keypoints_it_has_and_may_number_its_classes(tmp_path):
    (tmp_path / "data.yaml").write_text("kpt_shape: [2, 2]\nnames: {0: 7, 1: 0}")
    (tmp_path / "a.txt").write_text("1 0.5 0.5 0.5 0.5 0.9 0.1 0.1 0.9\n")
    boxes = loaded(tmp_path)
    assert (boxes.xyxy.tolist(), boxes.classes.tolist(), boxes.outlines) == ([[80, 60, 240, 180]], ["0"], None)
    (tmp_path / "classes.txt").write_text("0\n7\n")
    with pytest.raises(IpdError, match="name the classes differently"):
        loaded(tmp_path)


def test_no_file_is_no_detection_unless_files_may_be_lost(ipd, tmp_path):
    frames = [
        frame.changed("real", detections=np.empty((0, 4))) if k % 4 == 1 else frame
        for k, frame in enumerate(make_frames(24))
    ]
    real, sim = write_folders(tmp_path, frames)
    (real / "predictions/frame1.txt").unlink()
    assert "though others in which nothing" in ipd.json("score", real, sim, GIVEN)["withheld_because"]
    for number in range(5, 24, 4):
        (real / f"predictions/frame{number}.txt").unlink()
    assert_scores(result := ipd.json("score", real, sim, GIVEN), frames)
    assert "6 of the 24 labelled frames" in result["notes"][0]
    for number in range(19, 24):
        (sim / f"predictions/frame{number}.txt").unlink()
    assert "had been stopped" in ipd.json("score", real, sim, GIVEN)["withheld_because"]


def corners(x, y, width, height):
    x, y, width, height = map(float, (x, y, width, height))
    return x - width / 2, y - height / 2, x + width / 2, y + height / 2


@pytest.mark.parametrize(
    ("side", "part", "change", "cause"),
    [
        (0, "predictions", lambda _, name, *row: [name, row[4], *row[:4]], "class confidence x y"),
        (1, "predictions", lambda _, name, *row: [name, *corners(*row[:4]), row[4]], "class left top right bottom"),
        (0, "predictions", lambda _, name, *row: [name, *corners(*row[:4])[:2], *row[2:]], "class left top width"),
        (0, "labels", lambda _, name, *row: [name, *corners(*row)[:2], *row[2:]], "half a box below and right"),
    ],
)
def test_values_in_another_order_give_no_verdict_and_the_cause(ipd, folders, side, part, change, cause):
    rewrite(folders[side].glob(f"{part}/*"), change)
    result = json.loads(ipd("score", *folders, GIVEN, "--json").out)
    assert result["verdict"] == "withheld" and cause in result["verdict_text"]


@pytest.mark.parametrize(
    ("real", "sim", "wanted"),
    [
        (["0", "1"], ["0", "1"], "crater"),
        (["crater"], ["1"], "crater"),
        (["1"], ["1"], "crater"),
        (["rock"], ["1"], None),
        (["0", "1"], ["1"], None),
    ],
)
def test_a_number_is_a_class_only_where_one_way_of_counting_fits(real, sim, wanted):
    classes, seen = ClassMap(["rock", "crater"]), {"real labels": real, "sim labels": sim}
    if not wanted:
        with pytest.raises(IpdError, match=re.escape("--sim-classes '1=crater' or --sim-classes '1=rock'")):
            classes.learn(seen)
        classes, wanted = ClassMap(["rock", "crater"], sim="1=rock"), "rock"
    classes.learn(seen)
    assert classes.apply("sim labels", Boxes.of([(0, 0, 9, 9)], ["1"])).classes.tolist() == [wanted]


def test_each_side_has_a_mapping_of_its_own(ipd, folders, frames):
    for number, frame in enumerate(frames):
        shadows = yolo_text(frame.real.truth[:2] + 30, SIZE)
        (folders[0] / f"labels/frame{number}.txt").write_text(yolo_text(frame.real.truth, SIZE, "1") + shadows)
    assert "--real-classes and --sim-classes" in ipd.refusal("score", *folders, GIVEN, "--classes", "0=,1=0")
    assert_scores(ipd.json("score", *folders, GIVEN, "--real-classes", "0=,1=0"), frames)


def test_files_that_a_folder_leaves_out_are_counted(ipd, folders):
    (folders[0] / "images/frame3.png").rename(folders[0] / "images/frame3.heic")
    notes = " ".join(ipd.json("score", *folders, GIVEN)["notes"])
    assert "frame3.heic, are of a format that is not read" in notes and "labels of 1 frames, such as 'frame3'" in notes
