"""Depth by Embree's ray casting, which shares nothing with the rasteriser."""

import json

import numpy as np

from ros2_ipd.render import Camera, Mesh, Scene, optical_pose


class RayCaster:
    def __init__(self, scene, camera, factor):
        from embreex.mesh_construction import TriangleMesh
        from embreex.rtcore_scene import EmbreeScene

        self._scene, self._shape = EmbreeScene(), (camera.height, camera.width, factor**2)
        for mesh in scene.meshes:
            TriangleMesh(self._scene, mesh.vertices[mesh.faces].astype(np.float32))
        inside = (np.arange(factor) + 0.5) / factor - 0.5
        rays = np.ones((camera.height, camera.width, factor, factor, 3), np.float32)
        rays[..., 0] = (np.arange(camera.width)[:, None, None] + inside - camera.cx) / camera.fx
        rays[..., 1] = (np.arange(camera.height)[:, None, None, None] + inside[:, None] - camera.cy) / camera.fy
        self._rays = rays.reshape(-1, 3) @ camera.pose[:3, :3].T.astype(np.float32)
        self._origins = np.tile(camera.pose[:3, 3].astype(np.float32), (len(self._rays), 1))

    def cast(self):
        """Each ray advances 1 m along the optical axis, so its length parameter is the depth."""
        return self._scene.run(self._origins, self._rays, query="DISTANCE")

    def depth(self):
        distances = self.cast().reshape(self._shape)
        return np.where(distances < 1e30, distances, np.inf)


def share_agreeing(depth, other):
    return np.isclose(depth, other, rtol=1e-3, atol=0).mean()


def quad(corners):
    return Mesh(np.array(corners, float), np.array([[0, 1, 2], [0, 2, 3]]))


def polar_view(polar, terrain, width, height):
    """A terrain's rocks on a plane, from its first published camera."""
    rocks = Scene.from_files(sorted((polar / f"meshes/terrain{terrain}").iterdir())).meshes
    z = np.median([rock.vertices[:, 2].min() for rock in rocks])
    view = json.loads((polar / "views.json").read_text())[f"{terrain}_A"]["published_camera"]
    pose = optical_pose([view[axis] for axis in "xyz"], *np.radians([view["yaw_deg"], view["pitch_down_deg"]]))
    scene = Scene([*rocks, quad([(-9, -9, z), (9, -9, z), (9, 9, z), (-9, 9, z)])])
    return scene, Camera.centred(width, height, view["focal_px"] * width / 1936, pose)


def rays(camera, factor):
    """x / z and y / z of each sample, as (H, W, S)."""
    v, u, row, column = np.indices((camera.height, camera.width, factor, factor))
    x, y = (
        (u + (column + 0.5) / factor - 0.5 - camera.cx) / camera.fx,
        (v + (row + 0.5) / factor - 0.5 - camera.cy) / camera.fy,
    )
    return x.reshape(camera.height, camera.width, -1), y.reshape(camera.height, camera.width, -1)


def as_grid(dense):
    height, width, count = dense.shape
    factor = round(count**0.5)
    return dense.reshape(height, width, factor, factor).transpose(0, 2, 1, 3).reshape(height * factor, width * factor)
