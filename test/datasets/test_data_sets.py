"""What `ipd render` and `ipd fold` write, and when they carry on."""

import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from rays import share_agreeing

from ros2_ipd.depth import DepthBundle


def test_render_resumes_and_refuses_to_mix_data_sets(ipd, tmp_path):
    words = ("render", "--scene", "cubes", "--width", 48, "--out", tmp_path)
    assert ipd(*words, "--count", 2).status == 0
    first = (file := tmp_path / "bundles/027m_00.ipdb").stat().st_mtime_ns
    assert ipd(*words, "--count", 4).status == 0 and file.stat().st_mtime_ns == first
    assert [len(list((tmp_path / name).iterdir())) for name in ("images", "aliased", "labels", "bundles")] == [4] * 4
    assert DepthBundle.from_bytes(file.read_bytes()).farthest().max() == pytest.approx(27, rel=1e-3)
    assert "factor is 10, not 4" in ipd.refusal(*words, "--factor", 4)


def test_render_at_given_poses_and_fold_files_agree(ipd, tmp_path):
    (tmp_path / "poses.csv").write_bytes(b"\xef\xbb\xbfx, y, z, qx, qy, qz, qw\r\n1, 0, -2, 0, 0, 0, 1\r\n")
    common = ("render", "--scene", "cubes", "--poses", tmp_path / "poses.csv", "--out")
    assert ipd(*common, tmp_path / "large", "--width", 160, "--height", 120, "--factor", 1).status == 0
    assert ipd(*common, tmp_path / "small", "--width", 40, "--height", 30, "--factor", 4).status == 0
    (large,), (small,) = (list(tmp_path.glob(f"{name}/bundles/*")) for name in ("large", "small"))
    (tmp_path / "large/depth").mkdir()
    cv2.imwrite(str(tmp_path / f"large/depth/{large.stem}.tif"), DepthBundle.from_bytes(large.read_bytes()).centre())
    assert ipd("fold", tmp_path / "large", "--factor", 4, "--out", tmp_path / "folded").status == 0
    folded, wanted = (
        DepthBundle.from_bytes(file.read_bytes()).dense() for file in (tmp_path / "folded/bundles" / large.name, small)
    )
    assert share_agreeing(folded, wanted) > 0.999 and wanted.max() == pytest.approx(62, rel=1e-3)
    assert (tmp_path / "folded/camera.yaml").read_text() == (tmp_path / "small/camera.yaml").read_text()
    assert cv2.imread(str(tmp_path / f"folded/images/{large.stem}.png")).shape == (30, 40, 3)


RELEASED = Path(__file__).parents[1] / "released/0.1.0"
POSES = ["frame,x,y,z,qx,qy,qz,qw", *(f"{second:010}_000000000,0.{second},0,0,0,0,0,1" for second in (2, 3, 4))]
RENDER = ("render", "--scene", "in/scene.yaml", "--camera", "in/camera.yaml", "--poses", "in/poses.csv")
RENDER += ("--factor", 2, "--sun-elevation", -60, "--out", "set")
FOLD = ("fold", "in", "--factor", 2, "--out", "set")


def snapshot(folder="set"):
    """Each file's content and age."""
    files = (file for file in Path(folder).rglob("*") if file.is_file())
    return {file.relative_to(folder).as_posix(): (file.read_bytes(), file.stat().st_mtime_ns) for file in files}


def added_files(ipd, *words):
    """Runs a command that must carry on, and leave every frame as it was."""
    before = snapshot()
    outcome = ipd(*words)
    assert outcome.status == 0, outcome.err
    after = snapshot()
    del before["dataset.json"], after["dataset.json"]
    assert before.items() <= after.items()
    return after.keys() - before.keys()


def refusal(ipd, *words):
    """Runs a command that must be refused, and touch nothing."""
    before = snapshot()
    message = ipd.refusal(*words)
    assert snapshot() == before
    return message


def edit(path, old, new):
    text = Path(path).read_text()
    assert old in text
    Path(path).write_text(text.replace(old, new))


def write_camera(width=16, focal=20):
    matrix = [focal, 0, 7.5, 0, focal, 5.5, 0, 0, 1]
    Path("in/camera.yaml").write_text(f"image_width: {width}\nimage_height: 12\ncamera_matrix: {{data: {matrix}}}\n")


def write_depth(name, metres):
    np.save(f"in/depth/{name}.npy", np.full((12, 16), metres, np.float32))


def write_image(name, level):
    cv2.imwrite(f"in/images/{name}.png", np.full((12, 16), level, np.uint8))


def to_format_1():
    record = json.loads(Path("set/dataset.json").read_text())
    del record["inputs"], record["file_inputs"]
    Path("set/dataset.json").write_text(json.dumps({**record, "format": 1}))


@pytest.fixture
def inputs(tmp_path, monkeypatch):
    """in/ holds what both commands read."""
    monkeypatch.chdir(tmp_path)
    for folder in ("in/depth", "in/images"):
        Path(folder).mkdir(parents=True)
    Path("in/wall.obj").write_text("v -1 -1 0\nv 0.5 -1 0\nv 0.5 1 0\nv -1 1 0\nf 1 2 3 4\n")
    Path("in/scene.yaml").write_text("meshes: [{file: wall.obj, label: rock, position: [0, 0, 2]}]")
    Path("in/poses.csv").write_text("\n".join(POSES))
    write_camera()
    for name in ("a_0", "a_1"):
        write_depth(name, 2)
        write_image(name, 100)


@pytest.fixture
def released(tmp_path, monkeypatch):
    """Copies one of the release's data sets to set/."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(RELEASED / "scene", "scene")
    return lambda name: shutil.copytree(RELEASED / "data_sets" / name, "set")


RENDER_CHANGES = [
    pytest.param(lambda: edit("in/scene.yaml", "0, 2]", "0, 5]"), "the scene (in/scene.yaml) has changed", id="yaml"),
    pytest.param(lambda: edit("in/wall.obj", "0.5", "0.4"), "the scene (in/scene.yaml) has changed", id="mesh"),
    pytest.param(lambda: write_camera(focal=40), "calibration has changed", id="camera"),
    pytest.param(lambda: edit("in/poses.csv", ",0.2,", ",0.6,"), "a pose in in/poses.csv", id="first pose"),
    pytest.param(lambda: edit("in/poses.csv", POSES[1] + "\n", ""), "2000000000.ipdb is gone", id="pose removed"),
]
FOLD_CHANGES = [
    pytest.param(lambda: write_depth("a_0", 5), "in/depth/a_0.npy has changed", id="depth"),
    pytest.param(lambda: write_image("a_0", 9), "in/images/a_0.png has changed", id="image"),
    pytest.param(lambda: write_camera(focal=40), "in/camera.yaml has changed", id="camera"),
    pytest.param(Path("in/depth/a_0.npy").unlink, "bundles/a_0.ipdb is gone", id="depth removed"),
    pytest.param(Path("in/images/a_0.png").unlink, "images/a_0.png is gone", id="image removed"),
    pytest.param(Path("in/camera.yaml").unlink, "camera.yaml is gone", id="camera removed"),
]


@pytest.mark.parametrize(
    ("command", "change", "cause"),
    [
        *(pytest.param(RENDER, *case.values, id=f"render {case.id}") for case in RENDER_CHANGES),
        *(pytest.param(FOLD, *case.values, id=f"fold {case.id}") for case in FOLD_CHANGES),
    ],
)
def test_changed_input_is_refused_in_both_formats(ipd, inputs, command, change, cause):
    assert ipd(*command).status == 0
    change()
    assert cause in refusal(ipd, *command)
    to_format_1()
    assert "the present input" in refusal(ipd, *command)


@pytest.mark.parametrize("is_format_1", [False, True])
def test_render_carries_on_with_moved_input_and_further_poses(ipd, inputs, is_format_1):
    assert ipd(*RENDER, "--count", 2).status == 0
    if is_format_1:
        to_format_1()
    edit("in/poses.csv", POSES[3], "0000000004_000000000,0,0.1,0,0,0,0,1\n0000000005_000000000,0,0,0,0,0,0,1")
    Path("in").rename("moved")
    moved = [str(word).replace("in/", "moved/") for word in RENDER]
    assert not added_files(ipd, *moved, "--count", 1)
    assert len([path for path in added_files(ipd, *moved) if path.startswith("bundles")]) == 2
    assert "holds 4 frames" in ipd(*moved, "--count", 1).out


def test_poses_do_not_join_a_set_of_arcs(ipd, inputs):
    assert ipd(*RENDER[:5], *RENDER[7:], "--count", 1).status == 0
    assert "--poses" in refusal(ipd, *RENDER)


@pytest.mark.parametrize("is_format_1", [False, True])
def test_fold_carries_on_with_a_moved_folder_and_new_files(ipd, inputs, is_format_1):
    Path("in/images/a_1.png").unlink()
    Path("in/camera.yaml").unlink()
    assert ipd(*FOLD).status == 0
    if is_format_1:
        to_format_1()
    write_camera()
    write_image("a_1", 50)
    write_depth("a_2", 3)
    Path("in").rename("moved")
    assert added_files(ipd, "fold", "moved", *FOLD[2:]) == {"camera.yaml", "images/a_1.png", "bundles/a_2.ipdb"}


def test_fold_carries_on_once_a_bad_file_is_mended(ipd, inputs):
    write_camera(width=32)
    Path("in/depth/a_1.npy").write_text("cut short")
    assert "calibration is for 32x12" in ipd.refusal(*FOLD, "--along-rays")
    write_camera()
    assert "a_1.npy" in ipd.refusal(*FOLD, "--along-rays")
    write_depth("a_1", 2)
    assert added_files(ipd, *FOLD, "--along-rays") == {"bundles/a_1.ipdb", "images/a_1.png"}


def test_a_later_format_and_a_damaged_record_are_refused(ipd, inputs):
    assert ipd(*FOLD).status == 0
    edit("set/dataset.json", '"format": 2', '"format": 3')
    assert "has format 3" in refusal(ipd, *FOLD)
    assert "has format 3" in refusal(ipd, "train", "depth", "set", "--out", "net")
    for text in ("{", "[]", '{"format": 2}'):
        Path("set/dataset.json").write_text(text)
        assert "dataset.json is damaged" in refusal(ipd, *FOLD)


def test_the_releases_built_in_set_carries_on(ipd, released):
    released("cubes")
    words = ("render", "--width", 32, "--factor", 2, "--count", 6, "--out", "set")
    assert "has no frame 027m_00" in refusal(ipd, *words, "--scene", "lunar")
    assert "bundles/027m_05.ipdb" in added_files(ipd, *words, "--scene", "cubes")
    assert json.loads(Path("set/dataset.json").read_text())["format"] == 2


def test_the_releases_set_of_a_scene_file_carries_on_only_with_that_scene(ipd, released):
    released("wall")
    words = ("render", "--scene", "scene/scene.yaml", "--width", 32, "--height", 32, "--factor", 2, "--out", "set")
    edit("scene/scene.yaml", "0.5]", "0.7]")
    assert "is not what the present input gives" in refusal(ipd, *words, "--count", 5)
    edit("scene/scene.yaml", "0.7]", "0.5]")
    assert "bundles/00000_4.ipdb" in added_files(ipd, *words, "--count", 5)


@pytest.mark.parametrize(("error", "status"), [(1, 0), (2, 2)])
def test_a_format_1_picture_may_differ_by_rounding_alone(ipd, inputs, error, status):
    assert ipd(*FOLD).status == 0
    to_format_1()
    write_image("a_0", 100 + error)
    assert ipd(*FOLD).status == status
