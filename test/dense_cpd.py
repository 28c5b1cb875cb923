"""The CPD as it is defined: on dense maps, and for every pair of rocks."""

import numpy as np
from scipy.stats import wasserstein_distance


def contexts(frames, side, classes, patch, margin):
    for frame in frames:
        rocks, (width, height) = getattr(frame, side), getattr(frame, f"{side}_size")
        rocks = rocks[rocks.labelled].rounded()
        x, y = np.arange(-patch, width + patch) + 0.5, np.arange(-patch, height + patch)[:, None] + 0.5
        maps = np.zeros((len(classes), len(y), len(x)), bool)
        for (x0, y0, x1, y1), name in zip(rocks.xyxy, rocks.classes, strict=True):
            maps[classes.index(name)] |= ((x0 <= x) & (x < x1)) & ((y0 <= y) & (y < y1))
        for (x0, y0, x1, y1), score in zip(rocks.xyxy, rocks.score, strict=True):
            across, down, half_width, half_height = (
                (x0 + x1) / 2,
                (y0 + y1) / 2,
                margin * (x1 - x0) / 2,
                margin * (y1 - y0) / 2,
            )
            columns, rows = (
                slice(int(at) + patch - patch // 2, int(at) + 2 * patch - patch // 2) for at in (across, down)
            )
            near_x = (across - half_width <= x[columns]) & (x[columns] < across + half_width)
            near_y = (down - half_height <= y[rows]) & (y[rows] < down + half_height)
            yield (maps[:, rows, columns] & near_x & near_y).ravel(), score


def dense_cpd(real_frames, sim_frames, classes=("rock",), patch=64, margin=1.5, similarity=0.9):
    sides = [
        [np.array(each) for each in zip(*contexts(frames, side, list(classes), patch, margin), strict=True)]
        for frames, side in ((real_frames, "real"), (sim_frames, "sim"))
    ]
    distances = []
    for own in sides[0][0]:
        batches = [
            scores[np.count_nonzero(maps & own, axis=1) / np.count_nonzero(maps | own, axis=1) > similarity]
            for maps, scores in sides
        ]
        if all(map(len, batches)):
            distances.append(wasserstein_distance(*batches))
    return np.mean(distances), len(distances)
