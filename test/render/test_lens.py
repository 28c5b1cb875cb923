"""Lens distortion, against OpenCV's projection."""

import cv2
import numpy as np
import pytest
import trimesh
from rays import as_grid, quad

from ros2_ipd import IpdError
from ros2_ipd.boxes import centres_of
from ros2_ipd.camera.calibrated import calibration_of, camera_from
from ros2_ipd.camera.calibration import Calibration
from ros2_ipd.render import Mesh, Scene, Sun
from ros2_ipd.settings.twin import TwinSettings
from ros2_ipd.simulators.twin import Twin

K = np.array([[300.0, 0, 205.3], [0, 295, 144.1], [0, 0, 1]])
LENSES = {
    "barrel": ("plumb_bob", (-0.28, 0.07, 0.002, -0.003, 0.01)),
    "pincushion": ("plumb_bob", (0.15, -0.05, 0, 0, 0)),
    "rational": ("rational_polynomial", (0.9, 0.2, 0.001, 0.001, 0.01, 1.2, 0.4, 0.05)),
    "fisheye": ("equidistant", (-0.02, 0.01, -0.004, 0.001)),
}
PINHOLES_ONLY = """
from ros2_ipd.simulators.built_in import BuiltInSimulator

class Pinholes(BuiltInSimulator):
    renders_lens = False

    def render(self, camera, values):
        assert camera.lens is None
        return super().render(camera, values)
"""
PLACES = np.array([(x, y, 1.0) for x in np.linspace(-0.55, 0.55, 5) for y in np.linspace(-0.38, 0.4, 4)])


def camera_with(model, d):
    return camera_from(Calibration(width=400, height=300, k=K.ravel(), d=d, distortion_model=model), np.eye(4))


def projected(points, model, d):
    """Measured from the picture's corner."""
    project = cv2.fisheye.projectPoints if model == "equidistant" else cv2.projectPoints
    return project(points[:, None].astype(float), np.zeros(3), np.zeros(3), K, np.array(d, float))[0][:, 0] + 0.5


def discs(places, radius=0.025):
    turn = np.linspace(0, 2 * np.pi, 48, endpoint=False)
    rim = radius * np.column_stack([np.cos(turn), np.sin(turn), 0 * turn])
    fan = np.array([(0, k, k + 1) for k in range(1, 47)])
    return [Mesh(place + rim, fan, label="rock") for place in places]


@pytest.mark.parametrize("simulator", ["builtin", "own", "gazebo"])
@pytest.mark.parametrize("lens", LENSES)
def test_colour_boxes_and_depth_lie_where_opencv_projects_them(lens, simulator, tmp_path, request):
    if simulator == "gazebo" and lens != "barrel":
        pytest.skip("one lens shows that Gazebo takes the same step")
    meshes, camera = discs(PLACES), camera_with(*LENSES[lens])
    for number, mesh in enumerate(meshes):
        trimesh.Trimesh(mesh.vertices, mesh.faces[:, ::-1]).export(tmp_path / f"{number:02}.obj")
    if simulator == "own":
        (tmp_path / "own.py").write_text(PINHOLES_ONLY)
        simulator = f"{tmp_path}/own.py:Pinholes"
    if simulator == "gazebo":
        request.getfixturevalue("gazebo")
    twin = Twin(TwinSettings(scene=str(tmp_path), simulator=simulator, sun_elevation=-90))
    try:
        view, bundle = twin.render(camera), twin.render_bundle(camera, 4)
    finally:
        twin.close()
    outlines = np.array([projected(mesh.vertices, *LENSES[lens]) for mesh in meshes])
    boxes = np.hstack([outlines.min(axis=1), outlines.max(axis=1)])
    found = view.truth.xyxy[np.linalg.norm(centres_of(boxes)[:, None] - centres_of(view.truth.xyxy), axis=2).argmin(1)]
    # Gazebo's labels have one sample a pixel, and the others' two along each side.
    assert len(view.truth) == len(boxes) and np.abs(found - boxes).mean() < (0.3 if simulator == "gazebo" else 0.2)
    hits = np.isfinite(bundle.dense()).mean(axis=2)
    for outline, (x0, y0, x1, y1) in zip(outlines, boxes.astype(int) + np.array([-3, -3, 4, 4]), strict=True):
        wanted = cv2.moments(outline.astype(np.float32))
        for picture in (view.image, hits):
            seen = cv2.moments(picture[y0:y1, x0:x1].astype(np.float32))
            centre = np.array([seen["m10"], seen["m01"]]) / seen["m00"] + (x0 + 0.5, y0 + 0.5)
            assert np.linalg.norm(centre - np.array([wanted["m10"], wanted["m01"]]) / wanted["m00"]) < 0.3


@pytest.mark.parametrize("lens", LENSES)
def test_depth_is_right_on_a_slope_and_never_blended_across_an_edge(lens):
    slope = quad([(-30, -8, 6), (30, -8, 6), (30, 8, 10), (-30, 8, 10)])  # z = 8 + y / 4
    camera = camera_with(*LENSES[lens]).scaled(0.25)
    depth = as_grid(Scene([slope, *discs(PLACES, 0.06)]).render_bundle(camera, 4).dense())
    pixels = np.dstack(np.meshgrid(np.arange(400.0), np.arange(300.0))).reshape(-1, 1, 2)
    undistort = cv2.fisheye.undistortPoints if lens == "fisheye" else cv2.undistortPoints
    steps = {"criteria": (cv2.TERM_CRITERIA_COUNT, 50, 0)} if cv2.__version__ >= "5" else {}
    y = undistort(pixels, K, np.array(LENSES[lens][1], float), **steps)[:, 0, 1].reshape(depth.shape)
    on_disc, on_slope = np.isclose(depth, 1, rtol=2e-3), np.isclose(depth, 8 / (1 - y / 4), rtol=2e-3)
    assert (on_disc | on_slope).all() and 0.1 < on_disc.mean() < 0.3


def test_a_rock_that_the_edge_cuts_is_boxed_up_to_it_and_one_outside_is_not():
    inside, outside = discs(np.array([(0.73, 0, 1.0), (0.84, 0, 1.0)]))
    boxes = Scene([inside, outside]).render(camera_with(*LENSES["barrel"]), Sun(), 8).boxes
    left = projected(inside.vertices, *LENSES["barrel"])[:, 0].min()
    assert len(boxes) == 1 and boxes.xyxy[0, [0, 2]] == pytest.approx([left, 400], abs=0.15)


@pytest.mark.parametrize("lens", LENSES)
def test_the_calibration_that_is_published_has_the_lens(lens):
    calibration = calibration_of(camera_with(*LENSES[lens]))
    assert (calibration.distortion_model, calibration.d) == LENSES[lens]


@pytest.mark.parametrize(
    ("model", "d", "cause"),
    [
        ("double_sphere", (0.1,), "is not rendered"),
        ("rational_polynomial", (0.1,) * 12, "is not rendered"),
        ("plumb_bob", (-0.9,), "folds back"),
    ],
)
def test_a_lens_that_cannot_be_rendered_is_refused(model, d, cause):
    with pytest.raises(IpdError, match=cause):
        Scene(discs(PLACES)).render(camera_with(model, d))
