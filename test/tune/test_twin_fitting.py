"""`ipd tune REAL --scene SCENE`, and what is done with its twin.yaml."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from hidden_reality import PATH_TRACER, Reality, degrees_between, mounted
from polar_views import LAMPS, likeness, view_in, write_polar_view
from ruamel.yaml import YAML
from yards import CAMERA, jumping, write_yard

from ros2_ipd.camera.lens import Lens
from ros2_ipd.camera.sensor import capture
from ros2_ipd.cli import main
from ros2_ipd.settings.rendering import Effects
from ros2_ipd.tune.space import FallOff

POSITION, ANGLES = (0.04, -0.03, 0.05), (1.0, -1.5, 2.0)
SUN = {"sun_azimuth": 250.0, "sun_elevation": 18.0}
ALBEDOS = {"albedo_20": 0.4, "albedo_7": 2.0}
SMALL = ("--image-size", 320)
HAZY = """
import numpy as np
from ros2_ipd.boxes import Boxes
from ros2_ipd.simulators import Range
from ros2_ipd.simulators.built_in import BuiltInSimulator
from ros2_ipd.view import View

class Hazy:
    parameters = {"haze": Range(0, 1)}

    def __init__(self, scene):
        self.inner = BuiltInSimulator(scene)

    def render(self, camera, values):
        view = self.inner.render(camera, {"exposure": 3})
        veil = values.get("haze", 0) * np.linspace(1, 0, camera.height)[:, None]
        return View((view.image * (1 - veil) + 200 * veil).astype(np.uint8), Boxes.of(view.truth.xyxy))
"""


def misplaced(camera):
    return mounted(camera, POSITION, ANGLES)


def with_hidden_lens(camera):
    return replace(misplaced(camera), fx=camera.fx * 0.93, fy=camera.fy * 0.93, lens=Lens.of("", [-0.12]))


def twin_in(folder):
    return YAML(typ="safe").load(folder / "twin.yaml")


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    return write_yard(tmp_path_factory.mktemp("yard"))


@pytest.fixture(scope="module")
def fitted(scene):
    """A colour camera with a lens and auto-exposure, under a lamp, among rocks of which two stand out."""
    hidden = {"lamp": "4 -3 1.6", "colour": True, "auto_exposure": 0.3, "red_gain": 1.3, "blur": 0.8}
    reality = Reality(scene, with_hidden_lens, ALBEDOS, **hidden)
    visit, out = reality.visit(scene.parent / "visit", jumping(24)), scene.parent / "fitted"
    assert main(list(map(str, ["tune", visit, "--scene", scene, "--out", out, *SMALL]))) == 0
    return visit, out


def test_what_is_hidden_is_found_and_the_rest_is_left(fitted):
    twin, ladder = twin_in(fitted[1]), json.loads((fitted[1] / "tune.json").read_text())
    assert twin["camera"]["position"] == pytest.approx(POSITION, abs=0.005)
    assert twin["camera"]["rpy_degrees"] == pytest.approx(ANGLES, abs=0.1)
    assert (twin["camera"]["focal_scale"], twin["camera"]["k1"]) == pytest.approx((0.93, -0.12), abs=0.006)
    assert np.array(twin["lamp"].split(), float) == pytest.approx((4, -3, 1.6), abs=0.3)
    assert (twin["auto_exposure"], twin["red_gain"], twin["blur"]) == pytest.approx((0.3, 1.3, 0.8), rel=0.15)
    assert twin["parameters"] == pytest.approx(ALBEDOS, rel=0.2)
    assert {"hapke", "ground_roughness", "blue_gain"} <= {name for rung in ladder["rungs"] for name in rung["kept"]}
    assert not set(ladder["fit_frames"]) & set(ladder["held_out_frames"]) and len(ladder["held_out_frames"]) == 12
    before, after = ladder["before"], ladder["after"]
    assert (before["look"]["status"], after["look"]["status"]) == ("fail", "pass")
    assert after["centres_apart"] < 0.5 < 5 < before["centres_apart"] and after["correlation"] > 0.95


def test_the_page_shows_each_step(fitted, browser):
    page = browser.new_page()
    page.goto((fitted[1] / "report.html").as_uri())
    steps = [rung["step"] for rung in json.loads((fitted[1] / "tune.json").read_text())["rungs"]]
    assert page.locator("td.status").all_inner_texts() == steps
    assert page.evaluate("[...document.images].filter(image => image.naturalWidth == 320).length") >= 24


def test_scoring_marks_the_fitted_frames_under_any_name_and_gates_use_the_others(ipd, fitted, tmp_path):
    visit, out = fitted
    ladder, twin = json.loads((out / "tune.json").read_text()), ("--twin", out / "twin.yaml", *SMALL)
    result = ipd.json("score", visit, *twin, "--out", tmp_path / "whole", "--keep-sim", tmp_path / "sim")
    (tmp_path / "real").symlink_to(visit), (tmp_path / "linked").symlink_to(tmp_path / "sim/images")
    for sources in ([visit, tmp_path / "sim"], [visit, tmp_path / "linked"], [tmp_path]):
        assert ipd.json("score", *sources, *SMALL)["held_out"]["ipd"] == pytest.approx(
            result["held_out"]["ipd"], abs=1e-4
        )
    assert (result["frames"], result["fitted_frames"], result["held_out"]["frames"]) == (24, 12, 12)
    assert (
        result["held_out"]["ipd"] == pytest.approx(ladder["after"]["ipd"]) and "fitted to 12" in result["verdict_text"]
    )
    high = max(result["held_out"]["net_ipd_range_highs"])
    assert [ipd("report", tmp_path / "whole", "--max-ipd", high + by).status for by in (1e-3, -high)] == [0, 1]

    renamed = shutil.copytree(visit, tmp_path / "renamed")
    (renamed / "poses.csv").write_text((visit / "poses.csv").read_text().replace("view", "shot"))
    for file in renamed.glob("*/view*"):
        kept = file.stem in ladder["fit_frames"] + ladder["held_out_frames"][:3]
        file.rename(file.with_name(file.name.replace("view", "shot"))) if kept else file.unlink()
    outcome = ipd("score", renamed, *twin, "--max-ipd", 1)
    assert outcome.status == 2 and "leaves out the 12 frames that the twin was fitted to" in outcome.err

    plain = ipd.json("score", visit, *twin, "--blur", 0, "--out", tmp_path / "sharp")
    assert plain["simulator"]["values"]["blur"] == 0 < result["simulator"]["values"]["blur"]
    ranking = ipd.json("compare", tmp_path / "whole", tmp_path / "sharp")
    assert [run["pairs"] for run in ranking["runs"]] == [result["held_out"]["pairs"]] * 2


def test_fitted_views_are_known_with_fewer_labels_and_from_a_second_camera(ipd, scene, fitted, tmp_path):
    twin, sparse = ("--twin", fitted[1] / "twin.yaml", *SMALL), shutil.copytree(fitted[0], tmp_path / "sparse")
    for file in sparse.glob("labels/*"):
        rows = sorted(file.read_text().splitlines(), key=lambda row: -float(row.split()[3]))
        file.write_text("\n".join(rows[:8]))
    assert ipd.json("score", sparse, *twin)["fitted_frames"] == 12
    reality = Reality(scene, lambda camera: mounted(with_hidden_lens(camera), (0, -0.12, 0), (0, 0, 0)))
    assert ipd.json("score", reality.visit(tmp_path / "right", jumping(24)), *twin)["fitted_frames"] == 12


def test_a_twin_that_is_right_is_left_alone(ipd, scene, tmp_path):
    visit = Reality(scene, lambda camera: camera).visit(tmp_path / "visit", jumping(2))
    ladder = ipd.json("tune", visit, "--scene", scene, *SMALL)
    assert [rung["changed"] for rung in ladder["rungs"] if rung["changed"]] == [] and ladder["after"]["ipd"] < 1e-4


def test_the_nodes_take_a_twin_alone(ipd, fitted, ros, tmp_path):
    words = (fitted[0], "--twin", fitted[1] / "twin.yaml", *SMALL, "--read-noise", 0, "--shot-noise", 0)
    live, offline = ros.live("--play", *words, "--out", tmp_path).result(), ipd.json("score", *words)
    assert (live["fitted_frames"], live["pairs"]) == (12, offline["pairs"])
    assert live["held_out"]["ipd"] == pytest.approx(offline["held_out"]["ipd"], abs=1e-4)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("format: 1", "format: 2", "not in format 1"),
        ("blur:", "blurr:", "Did you mean 'blur'?"),
        ("albedo_7:", "albedo_99:", "no parameter of builtin"),
        ("../yard.yaml", "../rocks", "may be another rock's"),
        ("colour: true", "colour: true\nsun_azimuth: 3", "sun_azimuth cannot be set too"),
    ],
)
def test_a_twin_file_that_was_edited_badly(ipd, fitted, old, new, cause):
    (file := fitted[1] / "edited.yaml").write_text((fitted[1] / "twin.yaml").read_text().replace(old, new))
    assert cause in ipd.refusal("score", fitted[0], "--twin", file)


def test_another_scene_is_refused(ipd, fitted):
    assert "scene of these photographs" in ipd.refusal("tune", fitted[0], "--scene", "cubes", "--frames", 4, *SMALL)


def test_a_users_own_simulator_is_fitted_on_what_it_exposes_and_each_frame_gets_its_pose(ipd, scene, tmp_path):
    (tmp_path / "own.py").write_text(HAZY)
    simulator, rng = f"{tmp_path}/own.py:Hazy", np.random.default_rng(0)
    reality = Reality(
        scene, lambda camera: mounted(camera, *rng.normal(0, [[0.04], [1]], (2, 3))), {"haze": 0.6}, simulator=simulator
    )
    visit = reality.visit(tmp_path / "visit", jumping(3))
    ladder = ipd.json("tune", visit, "--scene", scene, "--simulator", simulator, "--out", tmp_path / "out", *SMALL)
    assert ladder["held_out_frames"] == [] and "judged on the same" in ladder["verdict_text"]
    assert ladder["after"]["centres_apart"] < 0.5 and ladder["after"]["correlation"] > 0.95
    twin = twin_in(tmp_path / "out")
    assert twin["parameters"]["haze"] == pytest.approx(0.6, abs=0.1) and "focal_scale" not in twin["camera"]
    outcome = ipd("score", visit, "--twin", tmp_path / "out/twin.yaml", "--max-ipd", 1)
    assert outcome.status == 2 and "Score other frames" in outcome.err


@pytest.mark.parametrize(("simulator", "frames"), [("builtin", 24), ("gazebo", 8)])
def test_the_mount_and_the_sun_of_a_path_tracer_are_recovered(ipd, scene, tmp_path, request, simulator, frames):
    pytest.importorskip("mitsuba", reason="needs mitsuba")
    if simulator == "gazebo":
        request.getfixturevalue("gazebo")
    reality = Reality(scene, misplaced, simulator=PATH_TRACER, **SUN, exposure=1.2, blur=1.2, read_noise=0.025)
    visit = reality.visit(tmp_path / "visit", jumping(frames, CAMERA))
    ladder = ipd.json("tune", visit, "--scene", scene, "--simulator", simulator, "--out", tmp_path / "out")
    twin = twin_in(tmp_path / "out")
    assert np.linalg.norm(np.subtract(twin["camera"]["position"], POSITION)) < 0.01
    assert np.linalg.norm(np.subtract(twin["camera"]["rpy_degrees"], ANGLES)) < 0.2
    assert degrees_between([twin[name] for name in SUN], SUN.values()) < 3
    assert twin.get("blur") == pytest.approx(1.2, abs=0.5) and twin.get("vignetting", 0) < 0.15
    assert ladder["after"]["ipd"] < (0.5 if simulator == "gazebo" else 0.3) * ladder["before"]["ipd"]


def test_a_polar_photograph_from_its_published_camera_and_a_folder_of_meshes(ipd, polar, tmp_path):
    folder, _ = write_polar_view(polar, "11_A", tmp_path)
    ipd.json("tune", folder, "--scene", polar / "meshes/terrain11", "--out", tmp_path / "out")
    ipd.json("score", folder, "--twin", tmp_path / "out/twin.yaml", "--keep-sim", tmp_path / "kept")
    apart, correlation, stops = map(np.median, likeness(view_in(folder, "11_A"), view_in(tmp_path / "kept", "11_A")))
    x, y, _ = map(float, twin_in(tmp_path / "out")["lamp"].split())
    assert apart < 10 and correlation > 0.65 and abs(stops) < 0.35
    assert np.degrees(np.arctan2(y, x)) == pytest.approx(np.degrees(np.arctan2(*LAMPS["11_A"][::-1])), abs=10)


@pytest.mark.parametrize(("black_level", "gamma"), [(0, 1), (-0.2, 0.9), (0.02, 0.45), (0.01, 2.2)])
def test_a_known_fall_off_is_kept_under_any_tone_curve(black_level, gamma):
    def middle_and_corner(effects):
        flat = np.full((31, 31), (middle**effects.gamma - effects.black_level), np.float32)
        return capture(flat, effects, None)[[15, 0], [15, 0]].tolist()

    middle, lens = 0.4, Effects(vignetting=0.4, black_level=0.03, gamma=1.3)
    vignetting = FallOff.under(lens, middle).vignetting(black_level, gamma)
    other = Effects(vignetting=vignetting, black_level=black_level, gamma=gamma)
    assert middle_and_corner(other) == pytest.approx(middle_and_corner(lens), abs=1)
