"""The ground of a scene of meshes: level, or through the rocks' feet."""

from collections.abc import Sequence

import numpy as np

from ros2_ipd.arrays import Floats
from ros2_ipd.errors import IpdError
from ros2_ipd.render.mesh import Mesh, grid_faces

GROUND_REACH = 1000.0  # metres
SIDE = 128  # grid points among the rocks
SKIRT = np.array([0.1, 0.2, 0.35, 0.5, 1.0])  # the rings around those, in widths of the field; the last is level
FOOT = 0.15  # of a rock's height: the vertices that it stands on
STIFFNESS = 1e-3  # keeps the ground from buckling between two rocks that touch
NEIGHBOURS = 200  # feet that shape the ground at one place


def level_ground(centre: Floats, height: float) -> Mesh:
    ends = (-GROUND_REACH, GROUND_REACH)
    return Mesh(np.array([(centre[0] + x, centre[1] + y, height) for y in ends for x in ends]), grid_faces(2, 2))


def ground_through_feet(rocks: Sequence[Mesh]) -> Mesh:
    """The smoothest sheet through the foot of each. Beyond them it levels out, at their median height."""
    from scipy.interpolate import RBFInterpolator

    if not rocks:
        raise IpdError("A ground through the rocks' feet needs meshes with a label.")
    feet = np.array([_foot(rock.vertices) for rock in rocks])
    corners = np.concatenate([rock.vertices[:, :2] for rock in rocks])
    centre, width = (corners.min(axis=0) + corners.max(axis=0)) / 2, max(np.ptp(corners, axis=0).max(), 1e-3)
    outer = np.append(0.5 + SKIRT, max(GROUND_REACH / width, 2))
    axis = np.concatenate([-outer[::-1], np.linspace(-0.5, 0.5, SIDE), outer])
    grid = np.dstack(np.meshgrid(axis, axis)).reshape(-1, 2)
    rim = np.dstack(np.meshgrid(*[[-outer[-2], 0, outer[-2]]] * 2)).reshape(-1, 2)
    rim, level = rim[rim.any(axis=1)], np.median(feet[:, 2])
    places, rises = np.vstack([(feet[:, :2] - centre) / width, rim]), np.append(feet[:, 2] - level, np.zeros(len(rim)))
    sheet = RBFInterpolator(places, rises, NEIGHBOURS if len(places) > 5 * NEIGHBOURS else None, STIFFNESS)
    heights = level + np.where(np.abs(grid).max(axis=1) < outer[-2], sheet(grid), 0)
    return Mesh(np.column_stack([centre + grid * width, heights]), grid_faces(len(axis), len(axis)))


def _foot(vertices: Floats) -> Floats:
    low, high = vertices[:, 2].min(), vertices[:, 2].max()
    return np.asarray(vertices[vertices[:, 2] <= low + FOOT * (high - low)].mean(axis=0))
