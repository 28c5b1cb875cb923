"""Frames with known answers, and a plain calculation of the metric to hold results against."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
import pytest
from scipy.stats import wasserstein_distance

SIZE = (320, 240)
START, STEP = 1_700_000_000 * 10**9, 10**8


@dataclass(frozen=True)
class Half:
    image: np.ndarray
    truth: np.ndarray | None
    detections: np.ndarray | None = None


@dataclass(frozen=True)
class Frame:
    """Row k of both sides' truth is one rock."""

    stamp: int
    real: Half
    sim: Half

    def changed(self, side, **changes):
        return replace(self, **{side: replace(getattr(self, side), **changes)})


def make_frames(count, seed=0, rocks=8, jitter=(2.0, 1.0), shift=(9, -6)):
    """Unrelated views, with pictures `shift` apart. Detections are the truth, moved by each side's `jitter`."""
    rng, made = np.random.default_rng(seed), []
    for index in range(count):
        cells = rng.permutation(24)[:rocks]
        centres = np.column_stack([cells % 6, cells // 6]) * 44 + (48, 54) + rng.uniform(-10, 10, (rocks, 2))
        halves = rng.uniform(5, 12, (rocks, 2))
        sides = []
        for moved, spread in zip((0, shift), jitter, strict=True):
            truth = np.hstack([centres + moved - halves, centres + moved + halves])
            found = (truth + np.tile(rng.normal(0, spread, (rocks, 2)), 2))[rng.random(rocks) > 0.05 * spread]
            sides.append(
                Half(np.kron(rng.integers(0, 256, (12, 16), np.uint8), np.ones((20, 20), np.uint8)), truth, found)
            )
        real, sim = sides
        made.append(Frame(START + index * STEP, real, replace(sim, image=np.roll(real.image, shift, axis=(1, 0)))))
    return made


def drive_frames(count, speeds=None):
    """One field of rocks sliding by, `speeds` pixels a frame, with identical sides."""
    rng = np.random.default_rng(0)
    travelled = np.cumsum(speeds if speeds is not None else np.full(count, 4.0))
    centres = rng.uniform((0, 30), (travelled[-1] + 320, 210), (int(travelled[-1] + 320) // 25, 2))
    halves, made = rng.uniform(5, 12, centres.shape), []
    for index, distance in enumerate(travelled):
        boxes = np.hstack([centres - halves, centres + halves]) - (distance, 0, distance, 0)
        boxes = boxes[(boxes[:, 0] > 2) & (boxes[:, 2] < 318)]
        half = Half(np.full(SIZE[::-1], index % 256, np.uint8), boxes, boxes + 1)
        made.append(Frame(START + index * STEP, half, half))
    return made


def render_frames(count, real_effects, width=480, height=300):
    """A new lunar world every fourth frame, seen alike by both sides but for `real_effects`."""
    from ros2_ipd.camera.sensor import apply_effects
    from ros2_ipd.render import Sun
    from ros2_ipd.render.demo import rover_camera
    from ros2_ipd.render.photograph import photograph
    from ros2_ipd.render.scene_file import load_scene
    from ros2_ipd.settings.rendering import Effects

    made = []
    for index in range(count):
        if index % 4 == 0:
            scene = load_scene(f"lunar:{2000 + index}")
        image, boxes = photograph(scene, rover_camera(11 * index, width, height), Sun(), Effects(), index)
        truth = boxes.xyxy[(boxes.xyxy[:, 2:] - boxes.xyxy[:, :2]).min(axis=1) > width / 70]
        made.append(
            Frame(START + index * STEP, Half(apply_effects(image, real_effects, index), truth), Half(image, truth))
        )
    return made


def yolo_text(boxes, size, name="0", suffix=""):
    rows = [((x0 + x1) / 2, (y0 + y1) / 2, x1 - x0, y1 - y0) for x0, y0, x1, y1 in np.divide(boxes, size * 2)]
    return "".join(f"{name} {' '.join(f'{value:.9f}' for value in row)}{suffix}\n" for row in rows)


def yolo_boxes(file, size):
    """The reverse of `yolo_text`."""
    centre, sides = np.hsplit(np.loadtxt(file)[:, 1:5] * (size * 2), 2)
    return np.hstack([centre - sides / 2, centre + sides / 2])


def write_folders(root, frames, name=lambda index, _: f"frame{index}"):
    for index, frame in enumerate(frames):
        for side in ("real", "sim"):
            half, stem = getattr(frame, side), name(index, frame)
            for kind, boxes, suffix in (
                ("images", None, ""),
                ("labels", half.truth, ""),
                ("predictions", half.detections, " 0.9"),
            ):
                (root / side / kind).mkdir(parents=True, exist_ok=True)
                if boxes is not None:
                    (root / side / kind / f"{stem}.txt").write_text(
                        yolo_text(boxes, half.image.shape[1::-1], suffix=suffix)
                    )
            (root / side / "images" / f"{stem}.png").write_bytes(cv2.imencode(".png", half.image)[1])
    return root / "real", root / "sim"


def iou(a, b):
    shared = max(0, min(a[2], b[2]) - max(a[0], b[0])) * max(0, min(a[3], b[3]) - max(a[1], b[1]))
    return shared / ((a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - shared)


def expected(frames):
    """The figures by their definitions, using nothing of the package."""
    real, sim = (
        np.array(
            [max((iou(box, found) for found in half.detections), default=0) for half in halves for box in half.truth]
        )
        for halves in ([frame.real for frame in frames], [frame.sim for frame in frames])
    )
    return {
        "ipd": wasserstein_distance(real, sim),
        "paired_ipd": np.abs(real - sim).mean(),
        "bias": (sim - real).mean(),
        "mean_iou_real": real.mean(),
        "mean_iou_sim": sim.mean(),
        "pairs": len(real),
        "frames": len(frames),
    }


def assert_scores(result, frames, skipped=None):
    wanted = expected(frames)
    assert {name: result[name] for name in wanted} == pytest.approx(wanted, abs=1e-4)
    assert result["skipped"] == (skipped or {})


def assert_same(result, other):
    for name in (
        "pairs",
        "frames",
        "unpaired_real",
        "unpaired_sim",
        "false_real",
        "false_sim",
        "skipped",
        "blocks",
        "verdict",
    ):
        assert result[name] == other[name], name
    for name in ("ipd", "paired_ipd", "bias", "noise_floor", "ipd_interval", "bias_interval", "mean_iou_real"):
        assert result[name] == pytest.approx(other[name], abs=1e-4), name


def assert_same_tables(run, other):
    for name in ("pairs.csv", "rocks.csv", "frames.csv"):
        assert (run / name).read_text() == (other / name).read_text(), name
