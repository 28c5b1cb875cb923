"""Meshes' colours and textures, lamps, the ground, Hapke's law and the sensor, against what arithmetic says."""

import numpy as np
import pytest
import trimesh
from numpy import arccos, cos, exp, log, pi, sin, sqrt, tan
from PIL import Image
from rays import quad

from ros2_ipd import IpdError
from ros2_ipd.camera.sensor import capture
from ros2_ipd.render import Camera, Mesh, Scene, Sun, optical_pose
from ros2_ipd.render.scene_file import load_scene, scene_fingerprint
from ros2_ipd.settings.rendering import Effects

ABOVE = Camera.centred(40, 40, 2000.0, optical_pose((0, 0, 100), pi / 2, pi / 2))  # shows 2 m, with y up
NOON = Sun(sun_elevation=90, ambient=0)
SQUARE = quad([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)])
QUARTERS = np.array([[(255, 0, 0), (0, 255, 0)], [(0, 0, 255), (188, 188, 188)]], np.uint8)
ALBEDOS = np.array([[(1, 0, 0), (0, 1, 0)], [(0, 0, 1), (0.5, 0.5, 0.5)]])
OBJ = "mtllib {}\nv -1 -1 0\nv 1 -1 0\nv 1 1 0\nv -1 1 0\nvt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\nusemtl a\nf 1/1 2/2 3/3 4/4\n"


def seen(path):
    return load_scene(str(path)).render(ABOVE, NOON).colour


def textured(pixels):
    material = trimesh.visual.material.PBRMaterial(baseColorTexture=Image.fromarray(pixels))
    visual = trimesh.visual.TextureVisuals((SQUARE.vertices[:, :2] + 1) / 2, material)
    return trimesh.Trimesh(SQUARE.vertices, SQUARE.faces, visual=visual, process=False)


def test_a_gltf_texture_is_upright_and_a_given_colour_replaces_it(tmp_path):
    textured(QUARTERS.repeat(16, 0).repeat(16, 1)).export(tmp_path / "a.glb")
    assert seen(tmp_path / "a.glb")[10::20, 10::20] == pytest.approx(ALBEDOS, abs=0.01)
    (tmp_path / "scene.yaml").write_text("meshes: [{file: a.glb, colour: [0.2, 0.3, 0.4]}]")
    assert np.allclose(seen(tmp_path / "scene.yaml"), (0.2, 0.3, 0.4), atol=0.01)


@pytest.mark.parametrize("named", ["../maps/skin 1.png", "..\\maps\\skin 1.png"])
def test_an_obj_texture_is_found_and_is_part_of_the_scene(tmp_path, named, caplog):
    for folder in ("meshes", "maps"):
        (tmp_path / folder).mkdir()
    Image.fromarray(QUARTERS.repeat(16, 0).repeat(16, 1)).save(skin := tmp_path / "maps/skin 1.png")
    (mesh := tmp_path / "meshes/a.obj").write_text(OBJ.format("a.mtl"))
    (tmp_path / "meshes/a.mtl").write_text(f"newmtl a\nKd 0.1 0.2 0.3\nmap_Kd {named}\n")
    assert seen(mesh)[10::20, 10::20] == pytest.approx(ALBEDOS, abs=0.01)
    before = scene_fingerprint(str(mesh))
    skin.unlink()
    assert np.allclose(seen(mesh), (0.1, 0.2, 0.3), atol=0.01) and scene_fingerprint(str(mesh)) != before
    assert "skin 1.png, which is missing" in caplog.text


@pytest.mark.parametrize(
    ("material", "albedo", "unread"),
    [
        ("\ufeffnewmtl a\nKd 0.1 0.2 0.3 1 # brown", (0.1, 0.2, 0.3), ""),
        ("newmtl a\nKd 200 100 50", 0.5, "Kd 200 100 50"),
        ("newmtl a\nmap_Kd -s 1 1 1 -clamp on red.png", (1, 0, 0), ""),
        ("newmtl a\nKd 0.2\nmap_Kd cut.png", 0.2, "cut.png"),
    ],
)
def test_materials_as_people_save_them(tmp_path, caplog, material, albedo, unread):
    Image.new("RGB", (64, 64), "red").save(tmp_path / "red.png")
    (tmp_path / "cut.png").write_bytes((tmp_path / "red.png").read_bytes()[:60])
    (tmp_path / "a.obj").write_text(OBJ.format("a.mtl"))
    (tmp_path / "a.mtl").write_text(material, "utf-8")
    assert np.allclose(seen(tmp_path / "a.obj"), albedo, atol=0.01)
    assert f"without {unread}" in caplog.text if unread else not caplog.text


def test_a_mesh_whose_material_is_gone_is_grey(tmp_path):
    (tmp_path / "a.obj").write_text(OBJ.format("gone.mtl"))
    assert np.allclose(seen(tmp_path / "a.obj"), 0.5, atol=0.01)


def test_a_distant_texture_is_its_mean_and_does_not_shimmer(tmp_path):
    textured(np.random.default_rng(0).choice([0, 255], (1000, 1000, 3)).astype(np.uint8)).export(tmp_path / "a.glb")
    assert np.abs(seen(tmp_path / "a.glb") - 0.5).max() < 0.15


def test_the_colours_of_vertices_and_of_faces(tmp_path):
    colours = [(0, 0, 0), (255, 0, 0), (255, 0, 0), (0, 0, 0)]
    trimesh.Trimesh(SQUARE.vertices, SQUARE.faces, vertex_colors=colours).export(tmp_path / "vertices.ply")
    assert seen(tmp_path / "vertices.ply")[20, :, 0] == pytest.approx((np.arange(40) + 0.75) / 40, abs=0.01)
    trimesh.Trimesh(SQUARE.vertices, SQUARE.faces, face_colors=QUARTERS[1]).export(tmp_path / "faces.ply")
    assert seen(tmp_path / "faces.ply")[[30, 10], [30, 10]] == pytest.approx(ALBEDOS[1], abs=0.01)


def test_a_lamp_among_the_rocks_falls_off_and_throws_shadows_away_from_itself():
    posts = [trimesh.creation.box((0.1, 0.2, 0.2)).apply_translation((x, 0, 0)) for x in (-0.45, 0.45)]
    scene = Scene([SQUARE, *(Mesh(post.vertices, post.faces) for post in posts)])
    row = scene.render(ABOVE, Sun(lamp="0.1, 0, 0.3", ambient=0), 5).colour[20, :, 0]
    x = (np.arange(40) + 0.5) / 20 - 1
    shadow = ((x > -0.8) & (x < -0.5)) | ((x > 0.5) & (x < 0.7))  # half as far again as the posts' far edges
    free = (np.abs(np.abs(x) - 0.45) > 0.05) & ~shadow
    assert row[shadow].max() < 1e-3
    assert row[free] == pytest.approx(0.5 * 0.3 * 0.1 / np.hypot(np.hypot(x[free] - 0.1, 0.025), 0.3) ** 3, rel=0.05)
    with pytest.raises(IpdError, match="must be 3 numbers"):
        Sun(lamp="1,5 2,0 0,8")


def test_the_ground_passes_through_the_rocks_feet(tmp_path):
    feet = [(-0.6, -0.5, -0.2), (0.55, -0.6, 0.1), (0, 0, -0.05), (0.6, 0.5, 0.3), (-0.5, 0.6, 0)]
    for number, (x, y, z) in enumerate(feet):
        trimesh.creation.box((0.1, 0.1, 0.1)).apply_translation((x, y, z + 0.05)).export(tmp_path / f"{number}.stl")
    (tmp_path / "scene.yaml").write_text("meshes: [{file: '*.stl', label: rock}]\nground: {height: feet}")
    ground = Scene(load_scene(str(tmp_path / "scene.yaml")).meshes[-1:])
    for x, y, z in feet:
        camera = Camera.centred(1, 1, 1e4, optical_pose((x, y, 2), 0, pi / 2))
        assert 2 - ground.render_bundle(camera).centre()[0, 0] == pytest.approx(z, abs=0.006)


def hapke_as_published(i, e, psi, w=0.32, b=0.24, c=0.3, b0=1.8, h=0.07, theta=23.4 * pi / 180):
    g, t = arccos(cos(i) * cos(e) + sin(i) * sin(e) * cos(psi)), tan(theta)
    chi, f, half = 1 / sqrt(1 + pi * t**2), exp(-2 * tan(psi / 2)), sin(psi / 2) ** 2
    e1 = {y: exp(-2 / pi / t / tan(y)) for y in (i, e)}
    e2 = {y: exp(-1 / pi / t**2 / tan(y) ** 2) for y in (i, e)}
    eta = {y: chi * (cos(y) + sin(y) * t * e2[y] / (2 - e1[y])) for y in (i, e)}
    if i <= e:
        mu0 = chi * (cos(i) + sin(i) * t * (cos(psi) * e2[e] + half * e2[i]) / (2 - e1[e] - psi / pi * e1[i]))
        mu = chi * (cos(e) + sin(e) * t * (e2[e] - half * e2[i]) / (2 - e1[e] - psi / pi * e1[i]))
    else:
        mu0 = chi * (cos(i) + sin(i) * t * (e2[i] - half * e2[e]) / (2 - e1[i] - psi / pi * e1[e]))
        mu = chi * (cos(e) + sin(e) * t * (cos(psi) * e2[i] + half * e2[e]) / (2 - e1[i] - psi / pi * e1[e]))
    s = mu / eta[e] * cos(i) / eta[i] * chi / (1 - f + f * chi * cos(min(i, e)) / eta[min(i, e)])
    p = sum((1 + k * c) / 2 * (1 - b**2) / (1 - k * 2 * b * cos(g) + b**2) ** 1.5 for k in (1, -1))
    r0 = (1 - sqrt(1 - w)) / (1 + sqrt(1 - w))
    both = np.prod([1 / (1 - w * x * (r0 + (1 - 2 * r0 * x) / 2 * log((1 + x) / x))) for x in (mu0, mu)])
    return mu0 / (mu0 + mu) * (p * (1 + b0 / (1 + tan(g / 2) / h)) + both - 1) * s


@pytest.mark.parametrize("angles", [(30, 0.01, 0), (70, 40, 20), (20, 65, 130), (75, 70, 175), (50, 49, 1)])
def test_hapkes_law(angles):
    i, e, psi = np.radians(angles)
    eye = 10 * np.array([sin(e) * cos(psi), sin(e) * sin(psi), cos(e)])
    camera = Camera.centred(1, 1, 1e4, optical_pose(eye, psi + pi, pi / 2 - e))
    sun = Sun(sun_azimuth=0, sun_elevation=90 - angles[0], ambient=0, hapke=1)
    wanted = 0.5 * cos(pi / 6) * hapke_as_published(i, e, psi) / hapke_as_published(pi / 6, 1e-6, 0)
    assert Scene([SQUARE]).render(camera, sun, 1).colour[0, 0, 0] == pytest.approx(wanted, rel=2e-3)


def test_white_balance_and_auto_exposure():
    def levels(radiance, **effects):
        return capture(np.full((8, 8, 3), radiance), Effects(**effects), np.random.default_rng(0))[0, 0].tolist()

    assert levels((0.2, 0.2, 0.2), red_gain=2, blue_gain=0.4) == [20, 51, 102]
    assert levels((0.1, 0.2, 0.4), auto_white_balance=1) == [51, 51, 51]
    assert levels(0.01, auto_exposure=0.4) == levels(3.0, auto_exposure=0.4, exposure=9) == [102] * 3
    assert levels(0.0, auto_exposure=0.4) == [0] * 3
