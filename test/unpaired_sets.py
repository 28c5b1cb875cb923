"""Sets of different scenes, in which a rock's score depends on its size and its crowding, and on the camera."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.stats import wasserstein_distance

from ros2_ipd.stats.judgement import judge
from ros2_ipd.stats.tally import Tally
from ros2_ipd.stats.terms import Terms
from ros2_ipd.table import Look, Rocks, ScoredFrame

SIZE = (640, 480)
CLASSES = np.array(["rock", "crater"])


@dataclass(frozen=True)
class Scenes:
    side: float = 20.0
    spread: float = 0.45
    rocks: tuple[int, int] = (4, 14)
    clustered: float = 0.2
    """The share of rocks that lie beside another."""
    sides: tuple[float, float] = (5, 150)
    craters: float = 0.0
    crowding: str = "touch"
    """What makes a rock hard: a neighbour that touches it, its overlap, its neighbours, or a busy frame."""


@dataclass(frozen=True)
class Camera:
    loss: float = 0.0
    """The share of its score that each rock loses."""
    crater_loss: float = 0.0
    label_error: float = 0.0
    false_detections: float = 0.3


SMALL_AND_CROWDED = Scenes(side=17, rocks=(6, 20), clustered=0.5)
LARGE_AND_SPARSE = Scenes(side=27, rocks=(3, 16), clustered=0.2)


def layout(rng, scenes):
    count = rng.integers(scenes.rocks[0], scenes.rocks[1] + 1)
    side = np.exp(rng.normal(np.log(scenes.side), scenes.spread, 40 * count))
    side = side[(side >= scenes.sides[0]) & (side <= scenes.sides[1])][:count, None]
    halves = side * np.exp(rng.normal(0, 0.15, (count, 1)) * (1, -1)) / 2
    centres = rng.uniform(0, SIZE, (count, 2))
    for row in np.flatnonzero(rng.random(count) < scenes.clustered):
        other, turn = rng.integers(max(row, 1)), rng.uniform(0, 2 * np.pi)
        centres[row] = centres[other] + (halves[row] + halves[other]) * rng.uniform(0.7, 1.5) * (
            np.cos(turn),
            np.sin(turn),
        )
    centres = centres.clip(halves + 2, SIZE - halves - 2)
    return np.hstack([centres - halves, centres + halves]), CLASSES[(rng.random(count) < scenes.craters).astype(int)]


def ease(xyxy, crowding):
    sides = xyxy[:, 2:] - xyxy[:, :2]
    side, others = np.sqrt(sides.prod(axis=1)), ~np.eye(len(xyxy), dtype=bool)
    shared = np.minimum(xyxy[:, None, 2:], xyxy[:, 2:]) - np.maximum(xyxy[:, None, :2], xyxy[:, :2])
    apart = np.linalg.norm((xyxy[:, None] - xyxy).reshape(len(xyxy), -1, 2, 2).mean(axis=2), axis=2)
    crowded = {
        "touch": lambda: ((shared > -3).all(axis=2) & others).any(axis=1),
        "overlap": lambda: (5 * (shared.clip(0).prod(axis=2) * others).sum(axis=1) / side**2).clip(0, 1),
        "neighbours": lambda: (((apart < 50) & others).sum(axis=1) / 2).clip(0, 1),
        "frame": lambda: np.full(len(xyxy), min(len(xyxy) / 15, 1)),
    }[crowding]()
    return (0.35 + 0.6 / (1 + (16 / side) ** 4)) * (1 - 0.3 * crowded)


def scores_of(rng, xyxy, classes, scenes, camera):
    easy = ease(xyxy, scenes.crowding)
    scores = (easy + rng.normal(0, 0.07, len(easy)) + rng.normal(0, 0.02)).clip(0.15, 0.99)
    scores *= (1 - camera.loss) * (1 - camera.crater_loss * (classes == "crater"))
    return scores * (rng.random(len(easy)) > 0.3 * (1 - easy) ** 2)


def frame_boxes(rng, scenes, camera):
    """The labels and their classes, a detection for each, and its IoU with the true box."""
    xyxy, classes = layout(rng, scenes)
    scores, sides = scores_of(rng, xyxy, classes, scenes, camera), np.tile(xyxy[:, 2:] - xyxy[:, :2], 2)
    found = xyxy + (1 - np.sqrt(scores))[:, None] / 2 * sides * (1, 1, -1, -1)
    labels = (xyxy + rng.normal(0, camera.label_error, xyxy.shape) * sides).clip(0, SIZE * 2)
    return labels, classes, found, scores


def scored_set(rng, side, frames, scenes, camera=Camera()):
    """As the scorer would give them, with no files."""
    for number in range(frames):
        labels, classes, found, scores = frame_boxes(rng, scenes, camera)
        if camera.label_error:
            shared = (np.minimum(labels[:, 2:], found[:, 2:]) - np.maximum(labels[:, :2], found[:, :2])).clip(0).prod(1)
            scores = shared / (sum((box[:, 2:] - box[:, :2]).prod(axis=1) for box in (labels, found)) - shared)
        found[scores == 0] = np.nan
        rocks = Rocks.of(len(labels), classes=classes, xyxy=labels, score=scores, detection=found)
        ghosts = rng.poisson(camera.false_detections)
        rocks = Rocks.concatenate([rocks, Rocks.of(ghosts, labelled=np.zeros(ghosts), xyxy=np.zeros((ghosts, 4)))])
        own = {side: rocks, f"{side}_size": SIZE}
        yield ScoredFrame(number * 10**9, f"f{number}", alone=True, look=Look(stops=6.0), **own)


def judged(seed, frames, real_scenes, sim_scenes, real=Camera(), sim=Camera(), sim_frames=None, real_frames=None):
    rng = np.random.default_rng(seed)
    table = real_frames or list(scored_set(rng, "real", frames, real_scenes, real))
    return judged_table([*table, *scored_set(rng, "sim", sim_frames or frames, sim_scenes, sim)])


def judged_table(table):
    tally = Tally()
    for frame in table:
        tally.add(frame)
    return judge(tally, table, Terms(unpaired=True))


def true_gap(scenes, camera, other):
    """Both cameras on the same scenes, by the definition."""
    rng = np.random.default_rng(0)
    layouts = [layout(rng, scenes) for _ in range(3000)]
    return wasserstein_distance(
        *(np.concatenate([scores_of(rng, *each, scenes, own) for each in layouts]) for own in (camera, other))
    )


def write_set(folder, seed, frames, scenes, camera=Camera(), level=100):
    rng = np.random.default_rng(seed)
    for part in ("images", "labels", "predictions"):
        (folder / part).mkdir(parents=True)
    for number in range(frames):
        labels, classes, found, scores = frame_boxes(rng, scenes, camera)
        ghosts = rng.uniform(0, (600, 440), (rng.poisson(camera.false_detections), 2))
        found = np.vstack([found[scores > 0], np.hstack([ghosts, ghosts + 9])])
        found_classes = [*classes[scores > 0], *["rock"] * len(ghosts)]
        name = f"{folder.name}{number}"
        cv2.imwrite(str(folder / f"images/{name}.png"), np.full(SIZE[::-1], level + number % 7, np.uint8))
        (folder / f"labels/{name}.txt").write_text(_yolo(labels, classes))
        (folder / f"predictions/{name}.txt").write_text(_yolo(found, found_classes, " 0.9"))
    return folder


def _yolo(xyxy, classes, suffix=""):
    x0, y0, x1, y1 = (xyxy / (SIZE * 2)).T
    rows = zip(classes, (x0 + x1) / 2, (y0 + y1) / 2, x1 - x0, y1 - y0, strict=True)
    return "".join(f"{name} {x:.7f} {y:.7f} {w:.7f} {h:.7f}{suffix}\n" for name, x, y, w, h in rows)
