"""Rocks on uneven ground, boxed as two different cameras see them, with known pairs."""

import numpy as np

from ros2_ipd.camera.pinhole import optical_pose

SIZE = (1936, 1216)


def box_scene(seed, rocks=20, error=1.0, dropped=0.1, spurious=0.05, roll=0.0, noise=0.05):
    """Real boxes, simulated boxes and the true pairs. An `error` of 1 moves a box by about 130 px."""
    rng = np.random.default_rng(seed)
    spots = rng.uniform(-1.6, 1.6, (rocks, 2))
    grouped = np.flatnonzero(rng.random(rocks) < 0.25)
    spots[grouped] = spots[rng.integers(rocks, size=len(grouped))] + rng.normal(0, 1.1 / rocks**0.5, (len(grouped), 2))
    heights = 0.08 * np.sin(spots @ rng.normal(0, 1.5, (2, 3)) + rng.uniform(0, 6, 3)).sum(axis=1)
    centres = np.column_stack([spots, heights])
    radii = 0.07 * min(1, (30 / rocks) ** 0.5) * rng.lognormal(0, 0.4, (rocks, 1)) * rng.lognormal(0, 0.15, (rocks, 2))
    sides = []
    for off, turned in ((0.0, 0.0), (error, roll)):
        position = np.array([3.6, 0, 1.5]) + off * rng.normal(0, 0.15, 3)
        yaw, pitch, tilt = off * rng.normal(0, 0.035, 3)
        pose = optical_pose(position, np.pi + yaw, 0.42 + pitch, tilt + turned)
        points = (centres - position) @ pose[:3, :3]
        focal = 2100 * np.exp(off * rng.normal(0, 0.08))
        middle = focal * points[:, :2] / points[:, 2:] + np.array(SIZE) / 2
        half = focal * np.sqrt((radii * (1, 0.75)) ** 2 @ np.square(_turn(turned))) / points[:, 2:]
        ghosts = rng.integers(rocks, size=rng.binomial(rocks, spurious))
        middle = np.vstack([middle, rng.uniform(middle.min(axis=0), middle.max(axis=0), (len(ghosts), 2))])
        half = np.vstack([half, half[ghosts]])
        boxes = np.hstack([middle - half, middle + half]) + rng.normal(0, 2 * noise, (len(half), 4)) * np.tile(half, 2)
        boxes = boxes.clip(0, SIZE * 2)
        shown = ((boxes[:, 2:] - boxes[:, :2]) > 0.6 * half).all(axis=1) & (rng.random(len(boxes)) > dropped)
        order = rng.permutation(np.flatnonzero(shown))
        sides.append((boxes[order], {rock: index for index, rock in enumerate(order) if rock < rocks}))
    (real, real_index), (sim, sim_index) = sides
    return real, sim, {(real_index[rock], sim_index[rock]) for rock in real_index.keys() & sim_index.keys()}


def _turn(angle):
    return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])


def precision_and_recall(cases):
    """Over (found pairs, true pairs) for each scene."""
    right = found = true = 0
    for pairs, truth in cases:
        pairs = {tuple(pair) for pair in np.asarray(pairs).tolist()}
        right, found, true = right + len(pairs & truth), found + len(pairs), true + len(truth)
    return right / max(found, 1), right / true
