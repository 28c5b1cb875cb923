"""Scene YAML and mesh files."""

import shutil

import numpy as np
import pytest
import trimesh

from ros2_ipd import IpdError
from ros2_ipd.render import Camera, Scene
from ros2_ipd.render.scene_file import load_scene, scene_fingerprint

AHEAD = Camera(40, 30, 50.0, 45.0, 18.3, 15.9, np.eye(4))


@pytest.mark.parametrize("suffix", ["obj", "PLY", "stl", "glb"])
def test_a_scene_file_places_each_kind_of_mesh(tmp_path, suffix):
    trimesh.creation.box((1, 2, 4)).export(tmp_path / f"café 1.{suffix}", file_type=suffix.lower())
    text = f"meshes:\n  - file: caf*.{suffix}\n    label: 7\n    scale: 0.5\n\n"
    text += "    rpy_degrees: [90, 0, 0]\n    position: [0, 0, 5.5]\n"
    (tmp_path / "scene.YAML").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    scene = load_scene(str(tmp_path / "scene.YAML"))
    boxes = scene.render(AHEAD, factor=10).boxes
    assert scene.render_bundle(AHEAD).nearest().min() == pytest.approx(5, rel=1e-3) and boxes.classes.tolist() == ["7"]
    assert boxes.xyxy[0] == pytest.approx([18.8 - 2.5, 16.4 - 9, 18.8 + 2.5, 16.4 + 9], abs=0.1)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("meshes:\n  - file: a.obj\n    postion: [0, 0, 0]", "Did you mean 'position'?"),
        ("meshes:\n\t- file: a.obj", "not valid YAML"),
        ("meshes:\n  - file: gone.obj", "gone.obj does not exist"),
        ("meshes:\n  - file: a.obj", "holds no triangles"),
        ("ground: {}", "meshes is missing"),
    ],
)
def test_bad_scenes(ipd, tmp_path, text, cause):
    (tmp_path / "scene.yaml").write_text(text)
    (tmp_path / "a.obj").write_text("v 0 0 0\n")
    assert cause in ipd.refusal("render", "--scene", tmp_path / "scene.yaml", "--out", tmp_path / "out")


def test_an_obj_file_as_people_save_it(tmp_path):
    (tmp_path / "a.obj").write_bytes(b"\xef\xbb\xbfv 0 0 1\r\n# caf\xe9\r\n  v 1 0 1\rv\t0\t1\t1\n\nv 5 5 5\nf 1 2 3")
    (mesh,) = Scene.from_files([tmp_path / "a.obj"]).meshes
    assert mesh.vertices[mesh.faces].tolist() == [[[0, 0, 1], [1, 0, 1], [0, 1, 1]]]


def export_box(path, side):
    trimesh.creation.box((side, 1, 1)).export(path)


@pytest.fixture
def yard(tmp_path):
    (yard := tmp_path / "yard").mkdir()
    export_box(yard / "rock1.obj", 1)
    (yard / "scene.yaml").write_text("meshes: [{file: rock*.obj, label: rock}]\n")
    return yard


@pytest.mark.parametrize("name", ["scene.yaml", ".", "rock1.obj"])
def test_a_scenes_fingerprint_follows_its_meshes_and_not_their_path(yard, tmp_path, name):
    first = scene_fingerprint(str(yard / name))
    assert scene_fingerprint(str(shutil.copytree(yard, tmp_path / "moved") / name)) == first
    export_box(yard / "rock1.obj", 2)
    assert scene_fingerprint(str(yard / name)) != first


@pytest.mark.parametrize("name", ["scene.yaml", "."])
def test_a_new_mesh_that_a_glob_or_a_folder_takes_in_changes_the_fingerprint(yard, name):
    first = scene_fingerprint(str(yard / name))
    (yard / "rock.txt").write_text("no mesh")
    assert scene_fingerprint(str(yard / name)) == first
    export_box(yard / "rock2.obj", 1)
    assert scene_fingerprint(str(yard / name)) != first


def test_what_a_scene_file_says_changes_its_fingerprint_and_comments_do_not(yard):
    def fingerprint_of(text):
        (yard / "scene.yaml").write_text(text)
        return scene_fingerprint(str(yard / "scene.yaml"))

    plain = "meshes: [{file: rock1.obj}]\n"
    others = [plain + "ground: {}", plain + "ground: {height: 1}", "meshes: [{file: rock1.obj, scale: 2}]"]
    assert fingerprint_of("# a yard\n" + plain) == fingerprint_of(plain)
    assert len({fingerprint_of(text) for text in [plain, *others]}) == 4


def test_a_gltf_files_side_buffer_is_part_of_its_fingerprint(tmp_path):
    export_box(gltf := tmp_path / "rock.gltf", 1)
    first, text = scene_fingerprint(str(gltf)), gltf.read_text()
    export_box(gltf, 2)
    gltf.write_text(text)
    assert np.ptp(load_scene(str(gltf)).meshes[0].vertices[:, 0]) == 2
    assert scene_fingerprint(str(gltf)) != first
    next(tmp_path.glob("*.bin")).unlink()
    with pytest.raises(IpdError, match="cannot be read as a mesh"):
        scene_fingerprint(str(gltf))


@pytest.mark.parametrize("suffix", ["glb", "gltf"])
def test_gltf_files_that_hold_their_buffers_have_fingerprints(tmp_path, suffix):
    file, found = tmp_path / f"rock.{suffix}", set()
    for side in (1, 2, 1):
        options = {"embed_buffers": True} if suffix == "gltf" else {}
        trimesh.creation.box((side, 1, 1)).export(file, **options)
        found.add(scene_fingerprint(str(file)))
    assert len(found) == 2


def test_built_in_scenes_have_fingerprints_of_their_own():
    assert len({scene_fingerprint(name) for name in ("lunar", "lunar:1", "lunar:2", "cubes", "cubes")}) == 4
