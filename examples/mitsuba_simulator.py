"""A simulator of your own, on the Mitsuba 3 path tracer: --simulator examples/mitsuba_simulator.py:PathTracer"""

import mitsuba as mi
import numpy as np

from ros2_ipd.boxes import Boxes
from ros2_ipd.render.scene_file import load_scene
from ros2_ipd.simulators import Range
from ros2_ipd.view import View

mi.set_variant("scalar_rgb")
SAMPLES, BOUNCES = 9, 3
SMALLEST_ROCK = 9  # visible pixels


class PathTracer:
    parameters = {"sun_azimuth": Range(0, 360), "sun_elevation": Range(0, 90), "exposure": Range(1 / 16, 16)}

    def __init__(self, scene):
        loaded = load_scene(scene)
        self.labels = [mesh.label for mesh in loaded.meshes]
        albedos = loaded.geometry.surfaces[:, :3].clip(0, 1)
        self.shapes = {str(k): shape_of(k, mesh, albedos[k]) for k, mesh in enumerate(loaded.meshes)}
        self.lit = {}

    def render(self, camera, values):
        """The picture, blue first, and a box around the visible pixels of each labelled mesh."""
        scene = self.under(values["sun_azimuth"], values["sun_elevation"])
        radiance = mi.render(scene, sensor=sensor_of(camera, SAMPLES), seed=camera.stamp % 2**32)
        image = (255 * values["exposure"] * np.array(radiance)[..., 2::-1]).clip(0, 255).round().astype(np.uint8)
        indices = mi.load_dict({"type": "aov", "aovs": "shape:shape_index"})
        shown = np.array(mi.render(scene, sensor=sensor_of(camera, 1), integrator=indices))[..., -1].round()
        boxes, classes = [], []
        for index, pixels in zip(*np.unique(shown[shown > 0].astype(int), return_counts=True), strict=True):
            label = self.labels[int(scene.shapes()[index - 1].id())]
            if label and pixels >= SMALLEST_ROCK:
                rows, columns = np.nonzero(shown == index)
                boxes.append((columns.min(), rows.min(), columns.max() + 1, rows.max() + 1))
                classes.append(label)
        return View(image, Boxes.of(boxes, classes))

    def under(self, *sun):
        if sun not in self.lit:
            azimuth, elevation = np.radians(sun)
            towards = np.array([np.cos(azimuth), np.sin(azimuth), np.tan(elevation)]) * np.cos(elevation)
            light = {"type": "directional", "direction": list(-towards), "irradiance": {"type": "rgb", "value": np.pi}}
            tracer = {"type": "path", "max_depth": BOUNCES}
            self.lit = {
                sun: mi.load_dict({"type": "scene", "sun": light, "path": tracer, **self.shapes}, optimize=False)
            }
        return self.lit[sun]


def shape_of(number, mesh, albedo):
    faces, positions = mesh.faces.astype(np.uint32), mesh.vertices.astype(np.float32)
    shape = mi.Mesh(str(number), faces, positions, face_normals=not mesh.surface.smooth)
    diffuse = {"type": "diffuse", "reflectance": {"type": "rgb", "value": albedo.tolist()}}
    shape.set_bsdf(mi.load_dict({"type": "twosided", "material": diffuse}))
    shape.set_id(str(number))
    return shape


def sensor_of(camera, samples):
    """Mitsuba's camera has square pixels, x to the left and y up. So fy is unused, and the frame is turned."""
    width, height = camera.width, camera.height
    view = {"fov": np.degrees(2 * np.arctan(width / 2 / camera.fx)), "near_clip": camera.near}
    view["principal_point_offset_x"] = 0.5 - (camera.cx + 0.5) / width
    view["principal_point_offset_y"] = 0.5 - (camera.cy + 0.5) / height
    film = {"type": "hdrfilm", "width": width, "height": height, "rfilter": {"type": "box"}}
    sampler = {"type": "stratified", "sample_count": samples, "jitter": False}
    pose = mi.ScalarTransform4f(camera.pose @ np.diag([-1, -1, 1, 1]))
    return mi.load_dict({"type": "perspective", "to_world": pose, "film": film, "sampler": sampler, **view})
