"""Meshes as Blender, scanners and Gazebo's models have them."""

import json
import struct

import numpy as np
import pytest
import trimesh
from PIL import Image

from ros2_ipd import IpdError
from ros2_ipd.render import Scene
from ros2_ipd.render.scene_file import load_scene

NOTCHED = np.array([(0, 0), (3, 0), (3, 3), (2, 3), (2, 1), (1, 1), (1, 3), (0, 3)])  # its area is 7, and its hull's 9
DART = np.array([(0, 0), (2, 1), (4, 0), (2, 4)])  # 6, and 8 across the wrong diagonal
RED = pytest.approx((1, 0, 0), abs=1e-3)
SQUARE = "v 0 0 0{0}\nv 1 0 0{0}\nv 1 1 0{0}\nv 0 1 0{0}\nvt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\n"


def read(path, content=None):
    if content is not None:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return Scene.from_files([path]).meshes[0]


def area_of(mesh):
    return trimesh.Trimesh(mesh.vertices, mesh.faces, process=False).area


def obj_of(points, faces):
    return "".join(f"v {x} {y} {z}\n" for x, y, z in points) + "".join(
        f"f {' '.join(str(k + 1) for k in face)}\n" for face in faces
    )


def ply_of(points, faces, colour="", value=b""):
    header = f"ply\nformat binary_little_endian 1.0\nelement vertex {len(points)}\n"
    header += "".join(f"property double {axis}\n" for axis in "xyz") + colour
    header += f"element face {len(faces)}\nproperty list uchar int vertex_indices\nend_header\n"
    rows = [struct.pack("<3d", *point) + value for point in points] + [
        struct.pack(f"<B{len(f)}i", len(f), *f) for f in faces
    ]
    return header.encode() + b"".join(rows)


def dae_of(points, faces, asset="<up_axis>Z_UP</up_axis>", node=""):
    params = "".join(f'<param name="{axis}" type="float"/>' for axis in "XYZ")
    counts, corners = (" ".join(map(str, each)) for each in (map(len, faces), np.concatenate(faces)))
    return f"""<COLLADA xmlns="http://www.collada.org/2005/11/COLLADASchema" version="1.4.1"><asset>{asset}</asset>
    <library_geometries><geometry id="g"><mesh><source id="s">
    <float_array id="a" count="{np.size(points)}">{" ".join(map(str, np.ravel(points)))}</float_array>
    <technique_common><accessor source="#a" count="{len(points)}" stride="3">{params}</accessor></technique_common>
    </source><vertices id="v"><input semantic="POSITION" source="#s"/></vertices>
    <polylist count="{len(faces)}"><input semantic="VERTEX" source="#v" offset="0"/>
    <vcount>{counts}</vcount><p>{corners}</p></polylist></mesh></geometry></library_geometries>
    <library_visual_scenes><visual_scene id="w"><node>{node}<instance_geometry url="#g"/></node></visual_scene>
    </library_visual_scenes><scene><instance_visual_scene url="#w"/></scene></COLLADA>"""


WRITERS = {"obj": obj_of, "ply": ply_of, "dae": dae_of}


@pytest.mark.parametrize("suffix", WRITERS)
def test_triangles_and_concave_faces_in_one_file_keep_their_outlines(tmp_path, suffix):
    points = np.vstack([np.insert(NOTCHED, 1, 4, axis=1), np.insert(DART, 2, 9, axis=1), np.eye(3) * (2, 1, 0)])
    faces = [list(range(7, -1, -1)), [8, 9, 10, 11], [12, 13, 14]]
    assert area_of(read(tmp_path / f"a.{suffix}", WRITERS[suffix](points, faces))) == pytest.approx(7 + 6 + 1)


@pytest.mark.parametrize("suffix", ["obj", "ply"])
def test_a_surveyed_mesh_keeps_its_millimetres(tmp_path, suffix):
    points = np.eye(3) / 100 + (500_000.123, 4_000_000.456, 0)
    mesh = read(tmp_path / f"a.{suffix}", WRITERS[suffix](points, [[0, 1, 2]]))
    assert mesh.vertices[mesh.faces[0]] == pytest.approx(points, rel=0, abs=1e-6)


def test_an_objs_negative_numbers_count_back_from_where_they_stand(tmp_path):
    objects = (
        f"o rock{z}\nv 0 0 {z}\nv 1 0 {z}\nv 0 1 {z}\nvn 0 0 1\nf -3//-1 -2//-1 \\\n -1//-1 # one\n" for z in (4, 6, 8)
    )
    mesh = read(tmp_path / "a.obj", "".join(objects))
    assert mesh.vertices[mesh.faces, 2].tolist() == [[4] * 3, [6] * 3, [8] * 3]


@pytest.mark.parametrize(
    "text", ["v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 4", "v 0 0 0\nv 1,5 0 0\nv 0 1 0\nf 1 2 3", "v 0 0 0\nsurf 0 1 0 1 1"]
)
def test_an_obj_that_cannot_be_read_whole_is_refused(tmp_path, text):
    with pytest.raises(IpdError, match="cannot be read as a mesh"):
        read(tmp_path / "a.obj", text)


@pytest.mark.parametrize("red", [" 1 0 0", " 255 0 0"])
def test_an_objs_vertex_colours_beside_places_in_a_texture(tmp_path, red):
    assert read(tmp_path / "a.obj", SQUARE.format(red) + "f 1/1 2/2 3/3 4/4").surface.colour == RED


@pytest.mark.parametrize(
    ("name", "kind", "value"), [("diffuse_", "uchar", b"\xff\0\0"), ("", "float", struct.pack("<3f", 255, 0, 0))]
)
def test_a_plys_colours_under_other_names_and_types(tmp_path, name, kind, value):
    colour = "".join(f"property {kind} {name}{each}\n" for each in ("red", "green", "blue"))
    assert read(tmp_path / "a.ply", ply_of(np.eye(3), [[0, 1, 2]], colour, value)).surface.colour == RED


def test_two_material_files_and_a_texture_on_only_some_faces(tmp_path):
    Image.new("RGB", (4, 4), "red").save(tmp_path / "red.png")
    (tmp_path / "a.mtl").write_text("newmtl a\nKd 0 1 0\nmap_Kd red.png")
    (tmp_path / "b.mtl").write_text("newmtl my b\nKd 0 0 1")
    faces = "usemtl a\nf 1/1 2/2 3/3\nf 1 3 4\nusemtl my b\nf 1 2 4\n"
    mesh = read(tmp_path / "a.obj", "mtllib a.mtl\nmtllib b.mtl\n" + SQUARE.format("") + faces)
    assert mesh.surface.colour == pytest.approx((1 / 3,) * 3, abs=0.01)


def test_collada_in_a_folder_has_its_unit_and_its_nodes_places(tmp_path, caplog):
    text = dae_of(
        np.eye(3) * 100, [[0, 1, 2]], '<unit meter="0.01"/><up_axis>Y_UP</up_axis>', "<translate>0 0 250</translate>"
    )
    (tmp_path / "near.dae").write_text(text)
    (tmp_path / "far.obj").write_text(obj_of(np.eye(3), [[0, 1, 2]]))
    (tmp_path / "._far.obj").write_bytes(bytes(9))
    (tmp_path / "more").mkdir()
    (tmp_path / "more/other.obj").touch()
    _, near = load_scene(str(tmp_path)).meshes
    assert near.vertices == pytest.approx(np.add(np.eye(3), (0, 0, 2.5))) and "other.obj, are left out" in caplog.text
    (tmp_path / "boulder.fbx").touch()
    with pytest.raises(IpdError, match=r"boulder\.fbx is of a format that is not read"):
        load_scene(str(tmp_path))


@pytest.mark.parametrize(
    ("key", "extension"),
    [
        ("extensionsRequired", "KHR_draco_mesh_compression"),
        ("extensionsRequired", "KHR_mesh_quantization"),
        ("extensionsUsed", "EXT_mesh_gpu_instancing"),
    ],
)
def test_gltf_that_needs_an_extension_is_refused_by_its_name(tmp_path, key, extension):
    trimesh.creation.box().export(file := tmp_path / "a.gltf", embed_buffers=True)
    document = json.loads(file.read_text())
    assert area_of(read(file, json.dumps(document | {key: ["KHR_materials_unlit"]}))) == pytest.approx(6)
    with pytest.raises(IpdError, match=f"it needs {extension}"):
        read(file, json.dumps(document | {key: [extension]}))


@pytest.mark.parametrize(
    ("added", "cause"), [({"skin": 0}, "skins"), ({"weights": [1]}, "morph"), ({"camera": 0}, "camera")]
)
def test_gltf_nodes_that_would_be_misplaced_are_refused(tmp_path, added, cause):
    trimesh.creation.box().export(file := tmp_path / "a.gltf", embed_buffers=True)
    document = json.loads(file.read_text())
    document["nodes"][-1] |= added
    with pytest.raises(IpdError, match=cause):
        read(file, json.dumps(document))


@pytest.mark.parametrize(
    ("node", "cause"),
    [
        ("<translate>500000 4000000 0</translate>", "too far from its origin"),
        ("<rotate>0 0 2 90</rotate>", "axis"),
        ("<extra><ph/></extra>", "holes"),
    ],
)
def test_collada_that_would_lose_its_shape_is_refused(tmp_path, node, cause):
    with pytest.raises(IpdError, match=cause):
        read(tmp_path / "a.dae", dae_of(np.eye(3), [[0, 1, 2]], node=node))


def test_a_count_past_the_limit_is_refused(ipd):
    assert "200000" in ipd.refusal("render", "--count", 10**8, "--out", "set")
