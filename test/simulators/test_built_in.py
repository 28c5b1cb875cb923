from dataclasses import replace

import numpy as np
import pytest
import trimesh

from ros2_ipd import IpdError
from ros2_ipd.render import Camera, optical_pose
from ros2_ipd.simulators.built_in import BuiltInSimulator


@pytest.fixture
def plate(tmp_path):
    """A metre square, 10 m in front of the camera."""
    trimesh.creation.box((0.001, 1, 1)).apply_translation((10, 0, 0)).export(tmp_path / "plate.stl")
    return BuiltInSimulator(str(tmp_path / "plate.stl")), Camera.centred(100, 80, 200.0, optical_pose((0, 0, 0), 0, 0))


def test_it_renders_with_the_values_given(plate):
    simulator, camera = plate
    view = simulator.render(camera, {"sun_azimuth": 180, "sun_elevation": 60, "ambient": 0, "exposure": 2})
    assert view.truth.xyxy.tolist() == [pytest.approx([40, 30, 60, 50], abs=0.5)]
    assert view.image[40, 50] == pytest.approx(255 * 0.5 * np.cos(np.pi / 3) * 2, abs=1)
    for name, limits in simulator.parameters.items():
        assert all(simulator.render(camera, {name: value}).size == (100, 80) for value in limits if "sun" not in name)
    with pytest.raises(IpdError, match="Did you mean 'exposure'"):
        simulator.render(camera, {"exposur": 2})


def test_its_noise_follows_the_stamp(plate):
    simulator, camera = plate
    first, again, later = (simulator.render(replace(camera, stamp=k), {"read_noise": 0.1}).image for k in (1, 1, 2))
    assert np.array_equal(first, again) and not np.array_equal(first, later)
