"""Drives past rocks, as a real camera and a simulator of known quality see them, written as users' folders are."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import cv2
import numpy as np

SIZE = WIDTH, HEIGHT = 320, 240
START, STEP = 1_700_000_000 * 10**9, 10**8
CLASSES = ("rock", "crater", "lander")
HARD = 0.15  # the share of rocks that the detector misses
SPRITE = 48


@dataclass(frozen=True)
class Sight:
    """The rocks in one frame. `errors` are the detector's on each edge, and last as long as the rock is in view."""

    xyxy: np.ndarray
    ease: np.ndarray
    errors: np.ndarray
    classes: np.ndarray
    progress: float = 0.0
    """Along the drive, from 0 to 1."""

    def only(self, chosen):
        return Sight(self.xyxy[chosen], self.ease[chosen], self.errors[chosen], self.classes[chosen], self.progress)

    def missing(self, chosen):
        return replace(self, ease=np.where(chosen, -1, self.ease))

    @property
    def sides(self):
        return self.xyxy[:, 2:] - self.xyxy[:, :2]


@dataclass(frozen=True)
class Camera:
    """One side. `fault` changes what it sees, or returns None for a frame that it loses."""

    label_error: float = 0.0
    labelled_share: float = 1.0
    labelled_every: int = 1
    taken_every: int = 1
    box_error: float = 0.06
    flicker: float = 0.02
    false_detections: float = 0.3
    shift: float = 0.0
    azimuth: float = 30.0
    exposure: float = 1.0
    blur: float = 0.5
    noise: float = 2.0
    fault: Callable = lambda sight, rng: sight
    develop: Callable = lambda picture, sight: picture


def scatter(rng, count, length=WIDTH):
    """Rocks, with the detector's errors for each of the two sides."""
    centres = rng.uniform((20, 20), (length - 20, HEIGHT - 20), (count, 2))
    halves = rng.uniform(5, 13, (count, 1)) * rng.uniform(0.8, 1.2, (count, 2))
    ease = (rng.random(count) + halves.mean(axis=1) / 40 - 0.22).clip(0, 1)
    classes = rng.choice(len(CLASSES), count, p=(0.92, 0.04, 0.04))
    return Sight(np.hstack([centres - halves, centres + halves]), ease, rng.normal(0, 1, (count, 2, 4)), classes)


def unrelated(rng, frames):
    return [scatter(rng, rng.integers(8, 16)) for _ in range(frames)]


def few_rocks(rng, frames):
    return [scatter(rng, rng.integers(1, 5)) for _ in range(frames)]


def driving(rng, frames, speeds=None):
    travelled = np.cumsum(np.full(frames, 40.0) if speeds is None else speeds)
    field = scatter(rng, int(travelled[-1] + WIDTH) // 25, travelled[-1] + WIDTH)
    moved = (replace(field, xyxy=field.xyxy - (distance, 0, distance, 0)) for distance in travelled)
    return [sight.only((sight.xyxy[:, 0] > 2) & (sight.xyxy[:, 2] < WIDTH - 2)) for sight in moved]


def stopping(rng, frames):
    """It stands still for two fifths of the time, in four stops."""
    return driving(rng, frames, np.where(np.arange(frames) * 4 / frames % 1 < 0.6, 80.0, 0.0))


def revisiting(views):
    def route(rng, frames):
        sights = unrelated(rng, views)
        return [sights[number % views] for number in range(frames)]

    return route


def write_drive(root, seed, frames, real=None, sim=None, route=unrelated, second_labels=0):
    """The two folders. With `second_labels`, `root/second` has that many frames from another labeller."""
    rng, cameras = np.random.default_rng(seed), {"real": real or Camera(), "sim": sim or Camera()}
    for folder in ("real", "sim"):
        for part in ("images", "labels", "predictions"):
            (root / folder / part).mkdir(parents=True)
    (root / "second").mkdir()
    for number, seen in enumerate(route(rng, frames)):
        name = START + number * STEP
        for side, (folder, camera) in enumerate(cameras.items()):
            sight = camera.fault(replace(seen, errors=seen.errors[:, side], progress=number / frames), rng)
            if sight is None or number % camera.taken_every:
                continue
            sight = _in_view(sight, camera, rng)
            cv2.imwrite(str(root / folder / f"images/{name}.bmp"), _photograph(sight, camera, rng))
            (root / folder / f"predictions/{name}.txt").write_text(_yolo(*_detect(sight, camera, rng), " 0.9"))
            if number % camera.labelled_every == 0:
                (root / folder / f"labels/{name}.txt").write_text(_yolo(*_label(sight, camera, rng)))
            if folder == "real" and second_labels and number % (frames // second_labels) == 0:
                (root / f"second/{name}.txt").write_text(_yolo(*_label(sight, camera, rng)))
    return root / "real", root / "sim"


def with_error(xyxy, error, rng):
    """Each edge is off by a standard deviation of `error`, as a share of the box."""
    return xyxy + rng.normal(0, error, xyxy.shape) * np.tile(xyxy[:, 2:] - xyxy[:, :2], 2)


def _in_view(sight, camera, rng):
    zoom, offset = 1 + rng.normal(0, camera.shift / 600), camera.shift * rng.normal((1, -0.6), 0.2)
    middle = np.tile(SIZE, 2) / 2
    moved = replace(sight, xyxy=(sight.xyxy - middle) * zoom + middle + np.tile(offset, 2))
    centres = (moved.xyxy[:, :2] + moved.xyxy[:, 2:]) / 2
    return moved.only(((centres > 0) & (centres < SIZE)).all(axis=1))


def _label(sight, camera, rng):
    labelled = sight.only(rng.random(len(sight.ease)) < camera.labelled_share)
    return with_error(labelled.xyxy, camera.label_error, rng), labelled.classes


def _detect(sight, camera, rng):
    found = sight.only(sight.ease + rng.normal(0, camera.flicker, len(sight.ease)) > HARD)
    boxes = with_error(found.xyxy + camera.box_error * found.errors * np.tile(found.sides, 2), 0.01, rng)
    ghosts = scatter(rng, rng.poisson(camera.false_detections))
    return np.vstack([boxes, ghosts.xyxy]), np.append(found.classes, np.zeros(len(ghosts.ease), int))


def _photograph(sight, camera, rng):
    picture = np.full((HEIGHT + 200, WIDTH + 200), 100, np.float32)
    for (x0, y0, _, _), sides in zip(sight.xyxy + 100, sight.sides, strict=True):
        (left, top), (width, height) = np.rint((x0, y0) - sides / 2).astype(int), np.rint(2 * sides).astype(int)
        picture[top : top + height, left : left + width] *= cv2.resize(_sprite(camera.azimuth), (width, height))
    picture = cv2.GaussianBlur(picture[100:-100, 100:-100] * camera.exposure, (0, 0), camera.blur)
    noise = np.roll(_noise(), rng.integers(WIDTH * HEIGHT))
    return (camera.develop(picture, sight) + camera.noise * noise).clip(0, 255).astype(np.uint8)


@cache
def _noise():
    return np.random.default_rng(0).normal(0, 1, (HEIGHT, WIDTH)).astype(np.float32)


@cache
def _sprite(azimuth):
    """A lit ball and its shadow, in twice its box, as a factor on the ground's brightness."""
    x, y = np.meshgrid(*[np.linspace(-2, 2, SPRITE)] * 2)
    along, across = np.cos(np.radians(azimuth)), np.sin(np.radians(azimuth))
    ground = np.where(np.hypot(x + 0.8 * along, y + 0.8 * across) < 1, 0.25, 1.0)
    return np.where(np.hypot(x, y) < 1, (1.1 + 0.8 * (x * along + y * across)), ground).astype(np.float32)


def _yolo(xyxy, classes, suffix=""):
    x0, y0, x1, y1 = (xyxy.clip(0, SIZE * 2) / (SIZE * 2)).T
    rows = zip(classes, (x0 + x1) / 2, (y0 + y1) / 2, x1 - x0, y1 - y0, strict=True)
    return "".join(f"{CLASSES[c]} {x:.6f} {y:.6f} {w:.6f} {h:.6f}{suffix}\n" for c, x, y, w, h in rows if min(w, h) > 0)
