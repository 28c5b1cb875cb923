import json
import random
import shutil
import unicodedata

import numpy as np
import pytest
from frames import SIZE, assert_scores, make_frames, write_folders, yolo_text

from ros2_ipd.camera.pose_files import read_poses
from ros2_ipd.errors import IpdError
from ros2_ipd.sources.labels.coco import read_coco
from ros2_ipd.sources.labels.yolo import YoloFile


def rewrite(folder, change):
    for file in folder.glob("*.txt"):
        file.write_bytes(change(file.read_text()).encode())


def coco_of(frames, category="Rock"):
    images = [
        {"id": k, "file_name": f"some\\where\\frame{k}.png", "width": 320, "height": 240} for k in range(len(frames))
    ]
    annotations = [
        {"image_id": k, "category_id": 1, "bbox": [x0, y0, x1 - x0, y1 - y0]}
        for k, frame in enumerate(frames)
        for x0, y0, x1, y1 in frame.real.truth.tolist()
    ]
    return {"images": images, "annotations": annotations, "categories": [{"id": 1, "name": category}]}


def test_folders_give_the_figures_of_the_definition(ipd, folders, frames):
    result = ipd.json("score", *folders, "--predictions")
    assert_scores(result, frames)
    assert result["format"] == 2 and result["ipd_interval"][0] <= result["ipd"] <= result["ipd_interval"][1]


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: "\n\n" + text.replace(" ", "\t").replace("\n", "  \n\n"),
        lambda text: text.rstrip(),
        lambda text: "".join(f"1.0{line[1:]}\n" for line in text.splitlines()),
        lambda text: "".join(f"rock{line[1:]}\n" for line in text.splitlines()),
    ],
)
def test_labels_as_people_save_them(ipd, folders, frames, change):
    rewrite(folders[0] / "labels", change)
    (folders[0] / "labels/frame1 copy.txt").write_text("0 0.5 0.5 0.1 0.1\n")
    assert_scores(ipd.json("score", *folders, "--predictions"), frames)


def test_polygons_and_a_class_list(ipd, folders, frames):
    for index, frame in enumerate(frames):
        corners = frame.real.truth / (SIZE * 2)
        lines = [f"0 {x0} {(y0 + y1) / 2} {(x0 + x1) / 2} {y0} {x1} {y1}\n" for x0, y0, x1, y1 in corners]
        (folders[0] / f"labels/frame{index}.txt").write_text("".join(lines))
    (folders[0] / "labels/classes.txt").write_bytes(b"\xef\xbb\xbfRock\r\n")
    assert_scores(ipd.json("score", *folders, "--predictions"), frames)


@pytest.mark.parametrize("layout", ["{kind}/train", "train/{kind}", "."])
def test_usual_layouts(ipd, folders, frames, layout):
    for kind in ("images", "labels"):
        for file in list((folders[0] / kind).iterdir()):
            (target := folders[0] / layout.format(kind=kind)).mkdir(parents=True, exist_ok=True)
            file.rename(target / file.name)
    assert_scores(ipd.json("score", folders[0], folders[1] / "images", "--predictions"), frames)


def test_spaces_accents_and_capitals_in_names(ipd, frames, tmp_path):
    real, sim = write_folders(tmp_path / "é d", frames, lambda index, _: f"cratère n°{index}.v2")
    for file in list(real.glob("*/*")):
        file.rename(file.with_name(unicodedata.normalize("NFD", file.stem) + file.suffix.upper()))
    (real / "images/._frame.png").write_text("a resource fork")
    assert_scores(ipd.json("score", real, sim, "--predictions"), frames)


def test_coco(ipd, folders, frames):
    shutil.rmtree(folders[0] / "labels")
    (folders[0] / "result.JSON").write_bytes(
        json.dumps(coco_of(frames), indent="\t").replace("\n", "\r\n").encode("utf-8-sig")
    )
    assert_scores(ipd.json("score", *folders, "--predictions"), frames)


def test_a_no_break_space_in_a_name_is_a_space(ipd, frames, tmp_path):
    real, sim = write_folders(tmp_path, frames, lambda index, _: f"view {index}")
    (real / "labels/view 3.txt").rename(real / "labels/view\N{NO-BREAK SPACE}3.txt")
    assert_scores(ipd.json("score", real, sim, "--predictions"), frames)


@pytest.mark.parametrize("delimiter", [",", ", ", ";", "\t"])
def test_poses_as_spreadsheets_save_them(tmp_path, delimiter):
    text = "\ufeffFrame,x,y,z,qx,qy,qz,qw\r\n0000000007_500000000,1.5,-2,3,0,0,0,1\r\n,,,,,,,\r\n"
    (tmp_path / "poses.csv").write_bytes(text.replace(",", delimiter).encode())
    assert read_poses(tmp_path / "poses.csv").at(7_500_000_000).tolist() == [1.5, -2, 3, 0, 0, 0, 1]


def test_coco_made_for_another_size(ipd, folders, frames, tmp_path):
    coco = coco_of(frames)
    coco["images"][3]["width"] = 640
    (tmp_path / "labels.json").write_text(json.dumps(coco))
    assert "labelled at 640x240" in ipd.refusal(
        "score", *folders, "--predictions", "--real-labels", tmp_path / "labels.json"
    )


def test_every_frame_is_scored_or_counted(ipd, folders, frames):
    real, sim = folders
    for file in (
        "real/labels/frame0.txt",
        "sim/labels/frame1.txt",
        "sim/images/frame2.png",
        "real/images/frame3.png",
        "sim/predictions/frame4.txt",
    ):
        (real.parent / file).unlink()
    (sim / "predictions/frame0.txt").write_text("")  # so a missing file is not how this detector says "nothing"
    reasons = ("no_real_labels", "no_sim_labels", "no_sim_frame", "no_real_frame", "no_sim_predictions")
    assert_scores(ipd.json("score", real, sim, "--predictions"), frames[5:], dict.fromkeys(reasons, 1))


def test_an_empty_label_file_means_no_rocks(ipd, folders):
    (folders[1] / "labels/frame0.txt").write_text("")
    result = ipd.json("score", *folders, "--predictions")
    assert (result["frames"], result["pairs"], result["unpaired_real"], result["skipped"]) == (12, 88, 8, {})
    assert result["false_sim"] > 0 == result["false_real"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("0 160 120 30 20", "not pixels"),
        ("0 0.5 nan 0.1 0.1", "not a number"),
        ("0 0.5 0.5 -0.1 0.1", "above 0"),
        ("0 0.5 0.5 0.1", "found 3 values"),
        ("0 0,5 0,5 0,1 0,1", "a point for decimals"),
        ("0.5 0.5 0.1 0.1 0", "not a whole number"),
    ],
)
def test_a_bad_label_names_its_file_and_line(ipd, folders, frames, line, cause):
    (folders[0] / "labels/frame11.txt").write_text(f"0 0.5 0.5 0.1 0.1\n\n{line}\n")
    message = ipd.refusal("score", *folders, "--predictions")
    assert "frame11.txt, line 3" in message and cause in message
    assert_scores(ipd.json("score", *folders, "--predictions", "--skip-bad"), frames[:11], {"bad_labels": 1})


def test_a_polygon_outside_its_image_stops_the_run_at_its_file(ipd, folders):
    (folders[0] / "labels/frame3.txt").write_text("0 1.1 0.2 1.3 0.2 1.2 0.4\n")
    assert "frame3.txt: a box is outside the image" in ipd.refusal("score", *folders, "--predictions")


@pytest.mark.parametrize(
    ("file", "reason"),
    [("images/frame0.png", "bad_image"), ("labels/frame0.txt", "bad_labels"), ("predictions/frame0.txt", "bad_labels")],
)
def test_a_dangling_link_is_named_or_counted(ipd, folders, frames, file, reason):
    (folders[0] / file).unlink()
    (folders[0] / file).symlink_to("gone")
    assert f"{file}: No such file" in ipd.refusal("score", *folders, "--predictions")
    assert_scores(ipd.json("score", *folders, "--predictions", "--skip-bad"), frames[1:], {reason: 1})


def test_links_back_to_a_folder_add_no_frames(ipd, folders, frames):
    for name, target in (("latest", "."), ("current", "."), ("images/up", "..")):
        (folders[0] / name).symlink_to(target)
    assert_scores(ipd.json("score", *folders, "--predictions"), frames)


def test_bad_folders_give_one_clear_line(ipd, folders, tmp_path):
    real, sim = folders
    assert "nowhere does not exist" in ipd.refusal("score", tmp_path / "nowhere", sim)
    assert "is one side" in ipd.refusal("score", real)
    assert "confidence" in ipd.refusal("score", real, sim, "--confidence", 7)
    image = sim / "images/frame5.png"
    image.write_bytes(image.read_bytes()[:200])
    assert "frame5.png is damaged" in ipd.refusal("score", real, sim, "--predictions")
    for file in list(sim.glob("*/*")):
        file.rename(file.with_name("sim_" + file.name))
    assert "No file names match" in ipd.refusal("score", real, sim, "--predictions")


def test_two_classes_are_scored_apart(ipd, frames, tmp_path):
    """Each rock has a shadow on the same spot, which only the real side's detector finds."""
    real, sim = write_folders(tmp_path, frames)
    for index, frame in enumerate(frames):
        for folder, boxes, suffix in (
            (real / "labels", frame.real.truth, ""),
            (sim / "labels", frame.sim.truth, ""),
            (real / "predictions", frame.real.truth, " 0.9"),
        ):
            with (folder / f"frame{index}.txt").open("a") as file:
                file.write(yolo_text(boxes, SIZE, "1", suffix))
    by_class = ipd.json("score", real, sim, "--predictions")["breakdown"]["class"]
    assert by_class["1"] == pytest.approx({"pairs": 96, "ipd": 1, "paired_ipd": 1, "bias": -1}, abs=1e-5)
    assert by_class["0"]["paired_ipd"] < 0.5


def test_classes_with_no_one_reading_list_both_sets(ipd, lunar, tmp_path):
    real = shutil.copytree(lunar[0], tmp_path / "real")
    rewrite(real / "labels", lambda text: text.replace("\n0 ", "\nboulder ").replace("0 ", "shadow ", 1))
    message = ipd.refusal("score", real, lunar[1])
    assert "['boulder', 'shadow']" in message and "['rock']" in message
    assert ipd.json("score", real, lunar[1], "--classes", "boulder=rock, shadow=")["unpaired_sim"] == 12


def test_all_zero_scores_are_no_ipd_of_zero(ipd, folders):
    for folder in folders:
        rewrite(folder / "predictions", lambda text: text.replace(" 0.9\n", " 0.1\n"))
    assert "score 0 on both sides" in ipd.refusal("score", *folders, "--predictions")


def test_sides_of_different_sizes(ipd, tmp_path):
    frames = make_frames(12)
    scale = np.array([1.5, 2, 1.5, 2])
    large = [
        f.changed(
            "sim", image=np.zeros((480, 480), np.uint8), truth=f.sim.truth * scale, detections=f.sim.detections * scale
        )
        for f in frames
    ]
    assert_scores(ipd.json("score", *write_folders(tmp_path, large), "--predictions"), frames)


def test_a_roboflow_export(ipd, samples):
    result = ipd.json("score", samples / "mars_rocks", samples / "mars_rocks")
    lines = sum(len(file.read_text().splitlines()) for file in (samples / "mars_rocks/labels").iterdir())
    assert (result["frames"], result["pairs"], result["ipd"]) == (12, lines, 0)


@pytest.mark.parametrize("kind", ["yolo", "coco"])
def test_mangled_labels_are_read_or_refused_but_never_crash(frames, tmp_path, kind):
    clean = yolo_text(frames[0].real.truth, SIZE) if kind == "yolo" else json.dumps(coco_of(frames[:1]))
    rng, path, refused = random.Random(0), tmp_path / "labels", 0
    junk = [b"", b"-", b"e999", b"\x00", b"\xff", b"null", b"[", b'"', b" ", b"\n", "²".encode(), b"9" * 30]
    for _ in range(500):
        data = bytearray(clean.encode())
        for _ in range(rng.randint(1, 3)):
            place = rng.randrange(len(data))
            data[place : place + rng.randint(0, 6)] = rng.choice(junk)
        path.write_bytes(data)
        try:
            found = [YoloFile(path)(SIZE)] if kind == "yolo" else [labels(SIZE) for _, labels in read_coco(path)]
        except IpdError:
            refused += 1
        else:
            assert all(np.isfinite(boxes.xyxy).all() for boxes in found)
    assert 100 < refused < 500
